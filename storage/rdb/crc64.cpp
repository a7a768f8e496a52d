#include "storage/rdb/crc64.hpp"

#include <array>
#include <cstddef>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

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

#if defined(__x86_64__)

// x to that power, modulo the polynomial.
constexpr std::uint64_t power_of_x(int exponent) {
  std::uint64_t value = std::uint64_t{1} << 63;
  for (; exponent > 0; --exponent) value = (value >> 1) ^ ((value & 1) * kReflectedPolynomial);
  return value;
}

// Takes all the whole strides, of which there is at least one. Each is multiplied forward onto the
// next, which leaves the remainder as it is. A product of reflected numbers has one more factor x.
[[gnu::target("pclmul")]] std::uint64_t fold_strides(std::uint64_t crc, std::string_view& bytes) {
  constexpr auto kForFirstWord = static_cast<std::int64_t>(power_of_x(128 + 64 - 1));
  constexpr auto kForSecondWord = static_cast<std::int64_t>(power_of_x(128 - 1));
  const __m128i factors = _mm_set_epi64x(kForSecondWord, kForFirstWord);
  __m128i carried = _mm_cvtsi64_si128(static_cast<std::int64_t>(crc));
  __m128i sum = carried;
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    sum = carried ^ _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data()));
    carried = _mm_clmulepi64_si128(sum, factors, 0x00) ^ _mm_clmulepi64_si128(sum, factors, 0x11);
  }
  return effect_of_word(static_cast<std::uint64_t>(sum[0]), 8) ^
         effect_of_word(static_cast<std::uint64_t>(sum[1]), 0);
}

#endif

}  // namespace

std::uint64_t crc64(std::uint64_t crc, std::string_view bytes) {
#if defined(__x86_64__)
  if (bytes.size() >= 4 * kStride && __builtin_cpu_supports("pclmul")) {
    crc = fold_strides(crc, bytes);
  }
#endif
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
