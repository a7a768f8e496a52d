#pragma once

// The numbers of the RDB format. docs/formats.md tells what follows each of them.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "storage/keyspace/value_type.hpp"

namespace inlay::detail {

inline constexpr std::string_view kRedisMagic = "REDIS";
inline constexpr std::string_view kValkeyMagic = "VALKEY";
inline constexpr std::size_t kRdbHeaderSize = 9;  // The magic, then the version in decimal.

constexpr bool is_readable(RdbVersion version) {
  return version <= RdbVersion::newest_redis || version == RdbVersion::valkey_9;
}

// The first byte of a record: the layout of a key's value, or what else the record is.
enum class RdbTag : std::uint8_t {
  string = 0,
  list = 1,
  set = 2,
  zset_text_scores = 3,
  hash = 4,
  zset = 5,
  module_prerelease = 6,
  module = 7,
  hash_zipmap = 9,
  list_ziplist = 10,
  set_intset = 11,
  zset_ziplist = 12,
  hash_ziplist = 13,
  list_of_ziplists = 14,
  stream_1 = 15,
  hash_listpack = 16,
  zset_listpack = 17,
  list_of_listpacks = 18,
  stream_2 = 19,
  set_listpack = 20,
  stream_3 = 21,
  hash_valkey_deadlines = 22,  // In Redis's files, a layout that no release wrote.
  hash_deadlines = 24,
  hash_listpack_deadlines = 25,
  stream_4 = 26,
  stream_5 = 27,
  array = 28,

  key_metadata = 243,  // In Valkey's files, a slot migration that is under way.
  slot_sizes = 244,
  function = 245,
  function_prerelease = 246,
  module_state = 247,
  idle_time = 248,
  frequency = 249,
  aux = 250,
  table_sizes = 251,
  deadline_ms = 252,
  deadline_seconds = 253,
  select = 254,
  end = 255,
};

// The first byte of a length, or of a string, from 0x80 up. Below that its top bits choose between
// a length of 6 bits and one of 14.
enum class RdbPrefix : std::uint8_t {
  length_32 = 0x80,
  length_64 = 0x81,
  integer_8 = 0xc0,
  integer_16 = 0xc1,
  integer_32 = 0xc2,
  compressed = 0xc3,
};

// A module type's ID is nine of these letters, in six bits each, then ten bits of version.
inline constexpr std::string_view kModuleLetters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
inline constexpr std::size_t kModuleNameSize = 9;
inline constexpr int kModuleVersionBits = 10;
// The length that ends a module type's value.
inline constexpr std::uint64_t kModuleValueEnd = 0;

// In place of the checksum, when `rdbchecksum` is off.
inline constexpr std::uint64_t kNoChecksum = 0;
// In place of a time or a count that there is not.
inline constexpr std::int64_t kRdbNone = -1;

static_assert(std::endian::native == std::endian::little);

// Of up to eight bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

inline std::int64_t signed_little_endian(std::string_view bytes) {
  const std::size_t spare = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(little_endian(bytes) << spare) >> spare;
}

inline std::uint64_t big_endian(std::string_view bytes) {
  return __builtin_bswap64(little_endian(bytes)) >> (64 - 8 * bytes.size());
}

}  // namespace inlay::detail
