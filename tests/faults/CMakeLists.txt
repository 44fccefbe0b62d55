add_executable(ensemble_owner ensemble_owner.cpp)
target_link_libraries(ensemble_owner PRIVATE hustings::testkit)

hustings_test(testkit SOURCES testkit_test.cpp LIBRARIES hustings_test_support)
target_compile_definitions(testkit_test PRIVATE ENSEMBLE_OWNER="$<TARGET_FILE:ensemble_owner>")
add_dependencies(testkit_test ensemble_owner)
