cmake_minimum_required(VERSION 3.22)
project(inlay VERSION 0.1.0 DESCRIPTION "A Redis-compatible server inside your process" LANGUAGES CXX)

option(INLAY_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(INLAY_WERROR "Treat compiler warnings as errors" OFF)

include(CMakeDependentOption)
cmake_dependent_option(INLAY_LTO "Optimise across the library's files" ON
  "CMAKE_CXX_COMPILER_ID STREQUAL GNU;CMAKE_BUILD_TYPE STREQUAL Release" OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(protocol)
add_subdirectory(storage)
add_subdirectory(lua)
add_subdirectory(client)
add_subdirectory(server)

include(cmake/library.cmake)

if(INLAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
