cmake_minimum_required(VERSION 3.22)
project(embedding CXX)

find_package(inlay REQUIRED)
add_executable(embedding main.cpp)
target_link_libraries(embedding PRIVATE inlay::inlay)

enable_testing()
add_test(NAME embedding COMMAND embedding ${CMAKE_CURRENT_BINARY_DIR}/data)
