#pragma once

// Unsigned integers of any width and byte order. Bytes beyond the eighth are zero, or ignored.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inlay::lua {

inline void write_unsigned(char* bytes, std::size_t size, std::uint64_t value, std::endian order) {
  for (std::size_t i = 0; i < size; ++i, value >>= 8) {
    bytes[order == std::endian::little ? i : size - 1 - i] = static_cast<char>(value);
  }
}

inline std::uint64_t read_unsigned(std::string_view bytes, std::endian order) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char byte = bytes[order == std::endian::big ? i : bytes.size() - 1 - i];
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

inline std::int64_t read_signed(std::string_view bytes, std::endian order) {
  const std::size_t unused = bytes.empty() || bytes.size() >= 8 ? 0 : 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(read_unsigned(bytes, order) << unused) >> unused;
}

// A float or a double, by its size.
inline double read_real(std::string_view bytes, std::endian order) {
  const std::uint64_t bits = read_unsigned(bytes, order);
  return bytes.size() == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                       : std::bit_cast<double>(bits);
}

inline std::uint64_t real_bits(double value, std::size_t size) {
  return size == sizeof(float) ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                               : std::bit_cast<std::uint64_t>(value);
}

}  // namespace inlay::lua
