#pragma once

// A small collection is saved as one packed string, so that LZF can find what its elements share.

#include <cstddef>
#include <string_view>

#include "storage/rdb/packed.hpp"

namespace inlay::detail {

// Versions of Redis disagree on how a listpack ends an element of 16,378 bytes. A value that takes
// less memory than this has no such element.
inline constexpr std::size_t kMostPackedMemory = 16'378;

[[gnu::always_inline]] inline void add_text_or_integer(ListpackWriter& pack,
                                                       std::string_view text) {
  if (text.empty() || text.front() > '9') return pack.add(text);
  const auto integer = parse_integer(text);
  integer ? pack.add(*integer) : pack.add(text);
}

}  // namespace inlay::detail
