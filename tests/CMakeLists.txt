find_package(GTest REQUIRED)

# hustings_test(NAME SOURCES ... [LIBRARIES ...]) builds NAME_test and runs it as one CTest test,
# so that its cases share a ZooKeeper server instead of each starting one.
function(hustings_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

foreach(directory support peers unit sim fuzz election faults recipes security)
  add_subdirectory(${directory})
endforeach()
if(HUSTINGS_COMMAND)
  add_subdirectory(command)
endif()
