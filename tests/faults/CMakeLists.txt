add_executable(ensemble_owner ensemble_owner.cpp)
target_link_libraries(ensemble_owner PRIVATE hustings::testkit)

hustings_test(testkit SOURCES testkit_test.cpp LIBRARIES hustings_test_support)
target_compile_definitions(testkit_test PRIVATE ENSEMBLE_OWNER="$<TARGET_FILE:ensemble_owner>")
add_dependencies(testkit_test ensemble_owner)

add_executable(fault_contender contender.cpp)
target_link_libraries(fault_contender PRIVATE hustings::hustings)

add_library(fleet STATIC fleet.cpp)
target_link_libraries(fleet PUBLIC hustings_test_support)
target_compile_definitions(fleet PRIVATE FAULT_CONTENDER="$<TARGET_FILE:fault_contender>")
add_dependencies(fleet fault_contender)

hustings_test(overlap SOURCES overlap_test.cpp LIBRARIES fleet hustings_test_peers)
hustings_test(ensemble SOURCES ensemble_test.cpp LIBRARIES fleet)
hustings_test(crash_guard SOURCES crash_guard_test.cpp LIBRARIES fleet)

# Run by scripts/soak.
add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE fleet hustings::hustings fmt::fmt)
