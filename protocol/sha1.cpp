#include "protocol/sha1.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace inlay::detail {
namespace {

constexpr std::size_t kBlockSize = 64;
using Words = std::array<std::uint32_t, 5>;

void absorb(Words& hash, const char* block) {
  static_assert(std::endian::native == std::endian::little);
  std::array<std::uint32_t, 16> recent;  // The last sixteen words of the schedule.
  std::memcpy(recent.data(), block, kBlockSize);

  auto [a, b, c, d, e] = hash;
  // Unrolled, every choice below is made by the compiler.
#pragma GCC unroll 80
  for (std::size_t i = 0; i < 80; ++i) {
    std::uint32_t& word = recent[i % 16];
    word = i < 16
               ? __builtin_bswap32(word)
               : std::rotl(
                     recent[(i - 3) % 16] ^ recent[(i - 8) % 16] ^ recent[(i - 14) % 16] ^ word, 1);
    const std::uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                                : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                                : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                                         : (b ^ c ^ d) + 0xca62c1d6;
    const std::uint32_t next = std::rotl(a, 5) + mixed + e + word;
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  hash = {hash[0] + a, hash[1] + b, hash[2] + c, hash[3] + d, hash[4] + e};
}

}  // namespace

Sha1 Sha1::of(std::string_view bytes) {
  Words hash{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  const std::uint64_t bit_count = std::uint64_t{bytes.size()} * 8;
  for (; bytes.size() >= kBlockSize; bytes.remove_prefix(kBlockSize)) absorb(hash, bytes.data());

  std::array<char, 2 * kBlockSize> tail{};
  std::copy(bytes.begin(), bytes.end(), tail.begin());
  tail[bytes.size()] = '\x80';
  const std::size_t end = bytes.size() + 9 <= kBlockSize ? kBlockSize : 2 * kBlockSize;
  for (std::size_t i = 0; i < 8; ++i) tail[end - 1 - i] = static_cast<char>(bit_count >> (8 * i));
  for (std::size_t at = 0; at < end; at += kBlockSize) absorb(hash, &tail[at]);

  Sha1 digest{};
  for (std::size_t i = 0; i < digest.digits.size(); ++i) {
    digest.digits[i] = "0123456789abcdef"[hash[i / 8] >> (28 - 4 * (i % 8)) & 15];
  }
  return digest;
}

}  // namespace inlay::detail
