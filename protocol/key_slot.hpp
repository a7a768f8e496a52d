#pragma once

// Which of a cluster's hash slots a key belongs to.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inlay::detail {

inline constexpr std::uint16_t kSlotCount = 16384;

// The part of a key that is hashed: what is within its first braces, or else the whole key.
constexpr std::string_view hash_tag(std::string_view key) {
  const std::size_t open = key.find('{');
  if (open == std::string_view::npos) return key;
  const std::size_t close = key.find('}', open);
  if (close == std::string_view::npos || close == open + 1) return key;
  return key.substr(open + 1, close - open - 1);
}

// For CRC-16/XMODEM.
inline constexpr auto kCrc16Table = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

constexpr std::uint16_t key_slot(std::string_view key) {
  std::uint16_t crc = 0;
  for (const unsigned char byte : hash_tag(key)) {
    crc = static_cast<std::uint16_t>(crc << 8 ^ kCrc16Table[crc >> 8 ^ byte]);
  }
  return crc % kSlotCount;
}

}  // namespace inlay::detail
