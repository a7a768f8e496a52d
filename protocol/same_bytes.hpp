#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

namespace inlay::detail {

// As `a == b`. Most keys are so short that the call of memcmp would cost more than the comparison,
// so those take two comparisons that overlap.
[[gnu::always_inline]] inline bool same_bytes(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  const auto same_ends = [&](std::size_t width) {
    return std::memcmp(a.data(), b.data(), width) == 0 &&
           std::memcmp(a.data() + size - width, b.data() + size - width, width) == 0;
  };
  if (size < 4 || size > 32) return a == b;
  return size > 16 ? same_ends(16) : size >= 8 ? same_ends(8) : same_ends(4);
}

}  // namespace inlay::detail
