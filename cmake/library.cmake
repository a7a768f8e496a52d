get_property(objects GLOBAL PROPERTY INLAY_OBJECTS)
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
