# What find_package(inlay) reads. The component `gtest` also finds GoogleTest, for inlay::gtest.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
if(NOT TARGET fmt::fmt)
  find_dependency(fmt)
endif()
set(inlay_TLS @INLAY_TLS@)
if(inlay_TLS)
  find_dependency(OpenSSL 3)
endif()
find_dependency(PkgConfig)
pkg_check_modules(INLAY_LZF QUIET IMPORTED_TARGET liblzf)
if(NOT INLAY_LZF_FOUND)
  set(inlay_FOUND FALSE)
  set(inlay_NOT_FOUND_MESSAGE "Inlay needs liblzf (in Debian, liblzf-dev).")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/inlay-targets.cmake)

foreach(inlay_component IN LISTS inlay_FIND_COMPONENTS)
  if(inlay_component STREQUAL "gtest" AND NOT TARGET GTest::gmock)
    find_package(GTest QUIET)
  endif()
  if(TARGET inlay::${inlay_component}
     AND (TARGET GTest::gmock OR NOT inlay_component STREQUAL "gtest"))
    set(inlay_${inlay_component}_FOUND TRUE)
  elseif(inlay_FIND_REQUIRED_${inlay_component})
    set(inlay_FOUND FALSE)
    set(inlay_NOT_FOUND_MESSAGE "No component '${inlay_component}'. There are inlay, c, server, \
and gtest, which needs GoogleTest and GoogleMock.")
  endif()
endforeach()
