#pragma once

#include <cstdint>

#include "storage/rdb/value_reader.hpp"

namespace inlay::detail {

// The bits of an entry's flags in a stream's listpack.
inline constexpr std::int64_t kStreamEntryDeleted = 1;
inline constexpr std::int64_t kStreamEntrySharesFields = 2;

// The number that ends such an entry: how many elements it has before that one.
constexpr std::int64_t stream_entry_elements(std::int64_t pairs, bool shares_fields) {
  return 3 + (shares_fields ? pairs : 1 + 2 * pairs);
}

// Reads a stream in any of its five layouts.
void load_stream(ValueReader& from);

}  // namespace inlay::detail
