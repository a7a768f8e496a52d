cmake_minimum_required(VERSION 3.22)
project(inlay VERSION 0.1.0 DESCRIPTION "A Redis-compatible server inside your process" LANGUAGES CXX)

option(INLAY_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(INLAY_INSTALL "Install and package the library" ${PROJECT_IS_TOP_LEVEL})
option(INLAY_TLS "Build with TLS, which needs OpenSSL" ON)
option(INLAY_WERROR "Treat compiler warnings as errors" OFF)
option(INLAY_PCH "Precompile the common headers" OFF)
option(INLAY_UNITY "Compile each folder as one file" ON)
option(INLAY_BUILD_FUZZERS "Build the libFuzzer targets (needs the asan preset)" OFF)

include(CMakeDependentOption)
cmake_dependent_option(INLAY_PORTABLE_PLATFORM "Use only the system calls that macOS also has" OFF
  "CMAKE_SYSTEM_NAME STREQUAL Linux" ON)
cmake_dependent_option(INLAY_LTO "Optimise across the library's files" ON
  "CMAKE_CXX_COMPILER_ID STREQUAL GNU;CMAKE_BUILD_TYPE STREQUAL Release" OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/precompiled_headers.cmake)
include(cmake/components.cmake)
include(cmake/library.cmake)
add_subdirectory(bindings/c)

if(INLAY_INSTALL)
  include(cmake/install.cmake)
else()
  set_target_properties(inlay-server inlay_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(INLAY_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/debian.cmake)
endif()

if(INLAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(INLAY_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(bench)
  include(cmake/examples.cmake)
endif()

if(INLAY_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
