# Programs that use Inlay from outside, as scripts/check-package builds them: from the installed
# package, or with INLAY_URL from a git repository, or with INLAY_FOLDER from a copy of the source.
cmake_minimum_required(VERSION 3.22)
project(inlay_hosts C CXX)
enable_testing()

if(INLAY_URL)
  include(FetchContent)
  FetchContent_Declare(inlay GIT_REPOSITORY ${INLAY_URL} GIT_TAG ${INLAY_COMMIT})
  FetchContent_MakeAvailable(inlay)
elseif(INLAY_FOLDER)
  add_subdirectory(${INLAY_FOLDER} _deps/inlay-build)
  add_subdirectory(with_gtest)
else()
  find_package(inlay 0.1 REQUIRED)
endif()

function(add_host name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_host(own_asio own_asio.cpp inlay::inlay)

find_library(LUA54_shared lua5.4 REQUIRED)
find_library(LUA54_static liblua5.4.a REQUIRED)
add_library(own_lua OBJECT own_lua.cpp)
target_link_libraries(own_lua PRIVATE inlay::inlay)
foreach(form shared static)
  add_host(${form}_lua_first $<TARGET_OBJECTS:own_lua> ${LUA54_${form}} inlay::inlay)
  add_host(${form}_lua_last $<TARGET_OBJECTS:own_lua> inlay::inlay ${LUA54_${form}})
endforeach()

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE inlay::inlay)
add_host(plugin_host plugin_host.c plugin inlay::c ${LUA54_shared})
