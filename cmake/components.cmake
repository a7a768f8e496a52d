# Each folder of the library's sources is an object library: server/core is inlay_server_core. A new
# folder needs no entry here. scripts/check_layers.py says which may include which.
#
# With INLAY_UNITY a folder is compiled as one file, which is much quicker from cold. The names that
# are local to its files must therefore differ.

inlay_precompile(inlay_headers)
inlay_precompile(inlay_server_headers server/core/call.hpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  platform/*.cpp protocol/*.cpp storage/*.cpp lua/*.cpp client/*.cpp server/*.cpp)
list(REMOVE_ITEM sources server/main.cpp)
if(INLAY_TLS)
  list(FILTER sources EXCLUDE REGEX ^platform/no_tls/)
else()
  list(FILTER sources EXCLUDE REGEX ^platform/openssl/)
endif()
if(INLAY_PORTABLE_PLATFORM)
  list(FILTER sources EXCLUDE REGEX ^platform/linux/)
  if(NOT APPLE)
    # These stand in for macOS's libproc.
    list(APPEND sources platform/linux/process_status.cpp platform/linux/system_table.cpp)
  endif()
else()
  list(FILTER sources EXCLUDE REGEX ^platform/portable/)
endif()

set(inlay_components)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE / _ target inlay_${folder})
  if(NOT TARGET ${target})
    add_library(${target} OBJECT)
    inlay_configure(${target})
    inlay_optimise(${target})
    if(folder MATCHES "^server/")
      inlay_use_precompiled(${target} inlay_server_headers)
    else()
      inlay_use_precompiled(${target} inlay_headers)
    endif()
    list(APPEND inlay_components ${target})
  endif()
  target_sources(${target} PRIVATE ${source})
endforeach()

target_link_libraries(inlay_lua PRIVATE PkgConfig::INLAY_LUA)
target_link_libraries(inlay_storage_rdb PRIVATE PkgConfig::INLAY_LZF)
target_include_directories(inlay_storage_types_json SYSTEM PRIVATE ${INLAY_RAPIDJSON_INCLUDE})
if(INLAY_PORTABLE_PLATFORM)
  inlay_use_asio(inlay_platform_portable)
endif()
if(INLAY_TLS)
  target_link_libraries(inlay_platform_openssl PRIVATE OpenSSL::SSL)
endif()
set_property(SOURCE server/core/version.cpp PROPERTY
  COMPILE_DEFINITIONS INLAY_VERSION="${PROJECT_VERSION}")
