#pragma once

// A varint is a number in groups of seven bits, one to a byte, lowest first. A packed string is its
// length as a varint, then its bytes. The functions that write return the end of what they wrote.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inlay::detail {

constexpr std::size_t varint_size(std::uint64_t value) {
  std::size_t size = 1;
  while ((value >>= 7) != 0) ++size;
  return size;
}

inline char* put_varint(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// `step` is 1, or -1 for a number that was written backwards.
inline std::uint64_t take_varint(const char*& in, int step = 1) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*in);
    in += step;
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

constexpr std::size_t packed_size(std::string_view text) {
  return varint_size(text.size()) + text.size();
}

inline char* write_packed(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), put_varint(out, text.size()));
}

// The next record starts at the `end_of` the result.
inline std::string_view read_packed(const char* in) {
  const std::size_t size = take_varint(in);
  return {in, size};
}

inline const char* end_of(std::string_view text) { return text.data() + text.size(); }

}  // namespace inlay::detail
