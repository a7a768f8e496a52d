find_package(Threads REQUIRED)
if(NOT TARGET fmt::fmt)
  find_package(fmt REQUIRED)
endif()
# From fmt 12.2 on, <fmt/core.h> has `format` only on request.
if(NOT fmt_VERSION OR fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(INLAY_LZF REQUIRED IMPORTED_TARGET liblzf)
if(INLAY_TLS)
  find_package(OpenSSL 3 REQUIRED)
endif()

# Lua is folded into the library from its static archive.
pkg_check_modules(INLAY_LUA REQUIRED IMPORTED_TARGET lua5.1)
find_library(INLAY_LUA_ARCHIVE liblua5.1.a HINTS ${INLAY_LUA_LIBRARY_DIRS} REQUIRED)

# Used as headers alone.
find_path(INLAY_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(INLAY_RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(INLAY_XXHASH_INCLUDE xxhash.h REQUIRED)
