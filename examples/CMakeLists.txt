# Builds every C++ example. Each is also a project of its own.
cmake_minimum_required(VERSION 3.22)
project(inlay_examples CXX)
enable_testing()

file(GLOB projects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file IN LISTS projects)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
