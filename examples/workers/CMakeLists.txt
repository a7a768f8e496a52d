cmake_minimum_required(VERSION 3.22)
project(workers CXX)

find_package(inlay REQUIRED)
add_executable(workers main.cpp)
target_link_libraries(workers PRIVATE inlay::inlay)

enable_testing()
add_test(NAME workers COMMAND workers file:${CMAKE_CURRENT_BINARY_DIR}/data)
set_tests_properties(workers PROPERTIES PASS_REGULAR_EXPRESSION "20 of 20 images were resized")
