#pragma once

// Redis's terms for how a key is kept, as OBJECT, DEBUG and INFO give them.

#include <cstdint>
#include <string_view>

#include "protocol/number.hpp"
#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/entry.hpp"

namespace inlay::detail {

inline std::string_view encoding_of(const Entry& entry) {
  constexpr std::size_t kLongestEmbedded = 44;
  if (!entry.is_string()) return entry.collection().encoding();
  if (entry.edited() || entry.string().size() > kLongestEmbedded) return "raw";
  return parse_integer(entry.string()) ? "int" : "embstr";
}

// Seconds, in 24 bits.
inline std::int64_t lru_clock(UnixTime time) { return to_unix_ms(time) / 1000 & 0xffffff; }

}  // namespace inlay::detail
