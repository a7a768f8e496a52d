#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

namespace inlay::detail {

// As memcpy, and returns the end of the copy. Most elements are so short that the call would cost
// more than the copy, so those take two moves that overlap. (GCC 12's std::ranges::copy of a
// string_view is a plain loop, and slower at any size.)
[[gnu::always_inline]] inline char* copy_bytes(char* out, std::string_view bytes) {
  const char* const in = bytes.data();
  const std::size_t size = bytes.size();
  if (size > 16) {
    std::memcpy(out, in, size);
  } else if (size >= 8) {
    std::memcpy(out, in, 8);
    std::memcpy(out + size - 8, in + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, in, 4);
    std::memcpy(out + size - 4, in + size - 4, 4);
  } else if (size > 0) {
    out[0] = in[0];
    out[size / 2] = in[size / 2];
    out[size - 1] = in[size - 1];
  }
  return out + size;
}

}  // namespace inlay::detail
