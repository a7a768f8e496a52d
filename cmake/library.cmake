# libinlay.a, made from the components, and the targets that go with it.

set(components ${inlay_components})

# Lua and the code that calls it become one object, in which Lua's symbols are local: a host may
# then link any Lua of its own. With INLAY_LTO that object holds every component, optimised
# together once, so that a host needs no link-time optimisation.
if(INLAY_LTO)
  set(merged_components ${components})
  # GCC 12 crashes on this link when it is split into partitions.
  set(merge_options -fPIC -flto -flto-partition=one -flinker-output=nolto-rel)
else()
  set(merged_components inlay_lua)
  set(merge_options)
endif()
list(REMOVE_ITEM components ${merged_components})
list(TRANSFORM merged_components REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE merged_objects)
list(TRANSFORM components REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE other_objects)

set(folder ${PROJECT_BINARY_DIR}/merged/$<CONFIG>)
add_custom_command(OUTPUT ${folder}/lua.a
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
  # See lua/standard_streams.cpp.
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym stdin=lua_stdin --redefine-sym stdout=lua_stdout
          --redefine-sym stderr=lua_stderr ${INLAY_LUA_ARCHIVE} ${folder}/lua.a
  DEPENDS ${INLAY_LUA_ARCHIVE} VERBATIM)
add_custom_target(inlay_lua_archive DEPENDS ${folder}/lua.a)
add_custom_command(OUTPUT ${folder}/inlay.o
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib ${merge_options} -o ${folder}/inlay.o
          ${merged_objects} ${folder}/lua.a
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=lua* ${folder}/inlay.o
  DEPENDS ${merged_components} ${merged_objects} inlay_lua_archive ${folder}/lua.a
  COMMENT "Merging the library with Lua"
  COMMAND_EXPAND_LISTS VERBATIM)

if(APPLE)
  # There is no objcopy for Mach-O, so there Lua is an ordinary dependency.
  add_library(inlay STATIC ${merged_objects} ${other_objects})
  target_link_libraries(inlay PRIVATE ${INLAY_LUA_ARCHIVE})
else()
  add_library(inlay STATIC ${folder}/inlay.o ${other_objects})
endif()
add_library(inlay::inlay ALIAS inlay)
set_target_properties(inlay PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(inlay PUBLIC cxx_std_20)
target_include_directories(inlay PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set(libraries fmt::fmt Threads::Threads PkgConfig::INLAY_LZF m)
if(INLAY_TLS)
  list(APPEND libraries OpenSSL::SSL OpenSSL::Crypto)
endif()
target_link_libraries(inlay PRIVATE ${libraries})

add_executable(inlay-server ${PROJECT_SOURCE_DIR}/server/main.cpp)
add_executable(inlay::server ALIAS inlay-server)
inlay_configure(inlay-server)
set_target_properties(inlay-server PROPERTIES EXPORT_NAME server)
if(INLAY_LTO)
  # A link of its own can use every core, and leaves out what only the library needs.
  target_sources(inlay-server PRIVATE ${merged_objects})
  add_dependencies(inlay-server inlay_lua_archive)
  target_compile_options(inlay-server PRIVATE -flto)
  target_link_options(inlay-server PRIVATE -flto=auto)
  target_link_libraries(inlay-server PRIVATE ${folder}/lua.a ${libraries})
else()
  target_link_libraries(inlay-server PRIVATE inlay)
endif()

add_library(inlay_gtest INTERFACE)
add_library(inlay::gtest ALIAS inlay_gtest)
set_target_properties(inlay_gtest PROPERTIES EXPORT_NAME gtest)
target_link_libraries(inlay_gtest INTERFACE inlay $<INSTALL_INTERFACE:GTest::gmock>)

# Left until the whole project has been read, since it may bring a GoogleTest of its own. Where
# there is none, only a target that links inlay::gtest fails.
function(inlay_link_gtest)
  if(NOT TARGET GTest::gmock)
    find_package(GTest QUIET)
  endif()
  target_link_libraries(inlay_gtest INTERFACE $<BUILD_INTERFACE:GTest::gmock>)
endfunction()
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL inlay_link_gtest)
