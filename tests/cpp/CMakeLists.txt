find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(sampan_tests ${sources})
target_compile_options(sampan_tests PRIVATE -O0) # Test bodies are slow to optimise and quick to run.
target_link_libraries(sampan_tests PRIVATE sampan headers::protozero GTest::gmock GTest::gtest_main)
add_test(NAME sampan_tests COMMAND sampan_tests)
