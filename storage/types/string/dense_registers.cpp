#include "storage/types/string/dense_registers.hpp"

#include <array>
#include <bit>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace inlay::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

// Each word holds eight registers: packed in its low six bytes, or spread to a byte each.
using TwoWords = std::uint64_t __attribute__((vector_size(16)));
using SixteenRegisters = std::uint8_t __attribute__((vector_size(16)));
constexpr std::size_t kPackedWordSize = 6;

constexpr std::size_t packed_offset(std::size_t index) { return index / 4 * 3; }

template <class Words>
[[gnu::always_inline]] inline void spread_words(Words& words) {
  words = (words & 0xffffff) | (words << 8 & 0x00ffffff00000000);
  words = (words & 0x00000fff00000fff) | (words << 4 & 0x0fff00000fff0000);
  words = (words & 0x003f003f003f003f) | (words << 2 & 0x3f003f003f003f00);
}

template <class Words>
[[gnu::always_inline]] inline void pack_words(Words& words) {
  words = (words & 0x003f003f003f003f) | (words >> 2 & 0x0fc00fc00fc00fc0);
  words = (words & 0x00000fff00000fff) | (words >> 4 & 0x00fff00000fff000);
  words = (words & 0xffffff) | (words >> 8 & 0xffffff000000);
}

#if defined(__x86_64__)

using FourWords = std::uint64_t __attribute__((vector_size(32)));

// These two move 16 bytes for every 12, so they leave the last registers out. They return how many
// they have done.

[[gnu::target("avx2")]] std::size_t merge_avx2(const char* packed,
                                               std::span<std::uint8_t> registers) {
  const __m256i to_words = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 2, 3, 4, 5, -1, -1, 6, 7, 8, 9, 10, 11, -1, -1));
  std::size_t index = 0;
  for (; index + 32 < registers.size(); index += 32, packed += packed_offset(32)) {
    const __m256i halves =
        _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + packed_offset(16)),
                            reinterpret_cast<const __m128i*>(packed));
    auto words = reinterpret_cast<FourWords>(_mm256_shuffle_epi8(halves, to_words));
    spread_words(words);
    auto* const ours = reinterpret_cast<__m256i*>(&registers[index]);
    _mm256_storeu_si256(
        ours, _mm256_max_epu8(_mm256_loadu_si256(ours), reinterpret_cast<__m256i>(words)));
  }
  return index;
}

[[gnu::target("avx2")]] std::size_t pack_avx2(std::span<const std::uint8_t> registers,
                                              char* packed) {
  const __m256i from_words = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, -1, -1, -1, -1));
  std::size_t index = 0;
  for (; index + 32 < registers.size(); index += 32, packed += packed_offset(32)) {
    FourWords words;
    std::memcpy(&words, &registers[index], sizeof words);
    pack_words(words);
    const __m256i halves = _mm256_shuffle_epi8(reinterpret_cast<__m256i>(words), from_words);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(packed), _mm256_castsi256_si128(halves));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(packed + packed_offset(16)),
                     _mm256_extracti128_si256(halves, 1));
  }
  return index;
}

#endif

}  // namespace

void merge_dense_registers(std::string_view packed, std::span<std::uint8_t> registers,
                           [[maybe_unused]] BitKernel kernel) {
  std::size_t index = 0;
#if defined(__x86_64__)
  if (kernel >= BitKernel::avx2) index = merge_avx2(packed.data(), registers);
#endif
  for (; index < registers.size(); index += 16) {
    // The two loads overlap, so that neither goes past these twelve bytes.
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    std::memcpy(&low, &packed[packed_offset(index)], sizeof low);
    std::memcpy(&high, &packed[packed_offset(index) + 4], sizeof high);
    TwoWords words{low, high >> 16};
    spread_words(words);
    const auto theirs = std::bit_cast<SixteenRegisters>(words);
    SixteenRegisters ours;
    std::memcpy(&ours, &registers[index], sizeof ours);
    ours = ours > theirs ? ours : theirs;
    std::memcpy(&registers[index], &ours, sizeof ours);
  }
}

void pack_dense_registers(std::span<const std::uint8_t> registers, std::span<char> packed,
                          [[maybe_unused]] BitKernel kernel) {
  std::size_t index = 0;
#if defined(__x86_64__)
  if (kernel >= BitKernel::avx2) index = pack_avx2(registers, packed.data());
#endif
  for (; index < registers.size(); index += 16) {
    TwoWords words;
    std::memcpy(&words, &registers[index], sizeof words);
    pack_words(words);
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(words);
    std::memcpy(&packed[packed_offset(index)], &low, kPackedWordSize);
    std::memcpy(&packed[packed_offset(index) + kPackedWordSize], &high, kPackedWordSize);
  }
}

}  // namespace inlay::detail
