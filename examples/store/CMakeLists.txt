cmake_minimum_required(VERSION 3.22)
project(store CXX)

find_package(inlay REQUIRED)
add_executable(store main.cpp)
target_link_libraries(store PRIVATE inlay::inlay)

enable_testing()
add_test(NAME store COMMAND store WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
