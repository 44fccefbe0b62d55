add_library(hustings_test_support STATIC clean_state.cpp recorder.cpp server.cpp usage.cpp)
target_include_directories(hustings_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(hustings_test_support PUBLIC hustings::testkit GTest::gtest)
