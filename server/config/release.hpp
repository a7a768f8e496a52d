#pragma once

#include <cstdint>
#include <string_view>

#include "storage/keyspace/value_type.hpp"

namespace inlay::detail {

// A series of Redis versions, as 100 times the major number plus the minor one. Those that are
// named are the ones that `redis-version` takes.
enum class Release : std::uint16_t {
  v6_2 = 602,
  v7_0 = 700,
  v7_2 = 702,
  v7_4 = 704,
  v8_0 = 800,
  v8_2 = 802,
  v8_4 = 804,
  v8_6 = 806,
  v8_8 = 808,
  newest = v8_8,
};

// Of a well-formed version, such as a command's `since`.
constexpr Release release_of(std::string_view version) {
  int numbers[2] = {};
  int part = 0;
  for (const char c : version) {
    if (c == '.' && ++part == 2) break;
    if (c != '.') numbers[part] = 10 * numbers[part] + (c - '0');
  }
  return static_cast<Release>(100 * numbers[0] + numbers[1]);
}

constexpr RdbTarget rdb_target(Release release) {
  const RdbVersion version = release < Release::v7_0   ? RdbVersion::redis_6
                             : release < Release::v7_2 ? RdbVersion::plain
                             : release < Release::v7_4 ? RdbVersion::with_streams
                             : release < Release::v8_6 ? RdbVersion::with_field_deadlines
                             : release < Release::v8_8 ? RdbVersion::with_idempotent_streams
                                                       : RdbVersion::newest_redis;
  return {.version = version, .is_before_8 = release < Release::v8_0};
}

}  // namespace inlay::detail
