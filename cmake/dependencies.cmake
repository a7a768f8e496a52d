find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(INLAY_LUA REQUIRED IMPORTED_TARGET lua5.1)
pkg_check_modules(INLAY_LZF REQUIRED IMPORTED_TARGET liblzf)

# Used as headers alone.
find_path(INLAY_ASIO_INCLUDE asio.hpp REQUIRED)
find_path(INLAY_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(INLAY_RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(INLAY_XXHASH_INCLUDE xxhash.h REQUIRED)
