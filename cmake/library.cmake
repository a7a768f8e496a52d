get_property(objects GLOBAL PROPERTY INLAY_OBJECTS)
get_property(components GLOBAL PROPERTY INLAY_COMPONENTS)

if(INLAY_LTO)
  # The components are optimised together once, into an ordinary object, so that a program that
  # links the library needs no link-time optimisation of its own.
  set(whole ${PROJECT_BINARY_DIR}/inlay.o)
  add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -fPIC -flto=auto -flinker-output=nolto-rel
            -o ${whole} ${objects}
    DEPENDS ${components} ${objects}
    COMMENT "Optimising the library as a whole"
    COMMAND_EXPAND_LISTS)
  set(objects ${whole})
endif()

add_library(inlay STATIC ${objects})
add_library(inlay::inlay ALIAS inlay)
set_target_properties(inlay PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(inlay PUBLIC cxx_std_20)
target_include_directories(inlay PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(inlay PRIVATE
  fmt::fmt Threads::Threads PkgConfig::INLAY_LUA PkgConfig::INLAY_LZF)

add_executable(inlay-server ${PROJECT_SOURCE_DIR}/server/main.cpp)
inlay_configure(inlay-server)
target_link_libraries(inlay-server PRIVATE inlay)
