cmake_minimum_required(VERSION 3.22)
project(quick_start CXX)

find_package(inlay REQUIRED)
add_executable(quick_start main.cpp)
target_link_libraries(quick_start PRIVATE inlay::inlay)

enable_testing()
add_test(NAME quick_start COMMAND quick_start)
set_tests_properties(quick_start PROPERTIES PASS_REGULAR_EXPRESSION "hello, world")
