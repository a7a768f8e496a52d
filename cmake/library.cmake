get_property(objects GLOBAL PROPERTY INLAY_OBJECTS)
add_library(inlay INTERFACE)
add_library(inlay::inlay ALIAS inlay)
add_dependencies(inlay inlay_protocol inlay_storage inlay_lua inlay_client inlay_server)
target_compile_features(inlay INTERFACE cxx_std_20)
target_include_directories(inlay INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(inlay INTERFACE ${objects}
  fmt::fmt Threads::Threads PkgConfig::INLAY_LUA PkgConfig::INLAY_LZF)

add_executable(inlay-server ${PROJECT_SOURCE_DIR}/server/main.cpp)
inlay_configure(inlay-server)
target_link_libraries(inlay-server PRIVATE inlay)
