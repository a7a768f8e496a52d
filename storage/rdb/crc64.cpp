#include "storage/rdb/crc64.hpp"

#include <array>
#include <cstddef>

#include "storage/rdb/format.hpp"

namespace inlay::detail {
namespace {

constexpr std::uint64_t kReflectedPolynomial = 0x95ac9329ac4bc9b5;
constexpr std::size_t kStride = 16;

// Row n holds the effect of a byte that has n more bytes after it, so the bytes of one stride are
// looked up independently of each other.
constexpr auto kTables = [] {
  std::array<std::array<std::uint64_t, 256>, kStride> tables{};
  for (std::size_t byte = 0; byte < 256; ++byte) {
    std::uint64_t crc = byte;
    for (auto& row : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kReflectedPolynomial);
      row[byte] = crc;
    }
  }
  return tables;
}();

std::uint64_t effect_of_word(std::uint64_t word, std::size_t bytes_after) {
  std::uint64_t effect = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < 8; ++i)
    effect ^= kTables[bytes_after + 7 - i][(word >> 8 * i) & 0xff];
  return effect;
}

}  // namespace

std::uint64_t crc64(std::uint64_t crc, std::string_view bytes) {
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    crc = effect_of_word(little_endian({bytes.data() + 8, 8}), 0) ^
          effect_of_word(little_endian({bytes.data(), 8}) ^ crc, 8);
  }
  for (const char byte : bytes) {
    crc = kTables[0][(crc ^ static_cast<std::uint8_t>(byte)) & 0xff] ^ (crc >> 8);
  }
  return crc;
}

}  // namespace inlay::detail
