# GoogleTest is found after Inlay, and in another folder.
find_package(GTest REQUIRED)
add_executable(with_gtest main.cpp)
target_link_libraries(with_gtest PRIVATE inlay::gtest GTest::gtest_main)
add_test(NAME with_gtest COMMAND with_gtest)
