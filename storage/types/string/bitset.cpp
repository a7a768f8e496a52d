#include "storage/types/string/bitset.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Each bulk loop is written once, on the compiler's portable vectors, and inlined into a function
// per instruction set. The choice between those is an ordinary branch: an ifunc would be resolved
// before a sanitizer's runtime has started.

namespace inlay::detail {
namespace {

using Sources = std::span<const std::string_view>;
using Vector = std::uint64_t __attribute__((vector_size(32)));

constexpr std::size_t kStripeBytes = 2 * sizeof(Vector);
// Hardware prefetchers stop at the end of a page.
constexpr std::size_t kPrefetchDistance = 2048;

// A cache line's worth of bits.
struct Stripe {
  Vector low;
  Vector high;

  [[gnu::always_inline]] Stripe operator~() const { return {~low, ~high}; }
  [[gnu::always_inline]] Stripe operator&(const Stripe& b) const {
    return {low & b.low, high & b.high};
  }
  [[gnu::always_inline]] Stripe operator|(const Stripe& b) const {
    return {low | b.low, high | b.high};
  }
  [[gnu::always_inline]] Stripe operator^(const Stripe& b) const {
    return {low ^ b.low, high ^ b.high};
  }
};

[[gnu::always_inline]] inline void prefetch(std::string_view bytes, std::size_t offset) {
  if (offset + kPrefetchDistance < bytes.size()) {
    __builtin_prefetch(bytes.data() + offset + kPrefetchDistance);
  }
}

// Zeros stand in for bytes past the end.
[[gnu::always_inline]] inline Stripe load(std::string_view bytes, std::size_t offset) {
  std::array<char, kStripeBytes> padded;
  const char* from = padded.data();
  if (offset + kStripeBytes <= bytes.size()) [[likely]] {
    prefetch(bytes, offset);
    from = bytes.data() + offset;
  } else {
    padded.fill(0);
    if (offset < bytes.size()) bytes.copy(padded.data(), kStripeBytes, offset);
  }
  Vector low;
  Vector high;
  std::memcpy(&low, from, sizeof(Vector));
  std::memcpy(&high, from + sizeof(Vector), sizeof(Vector));
  return {low, high};
}

template <BitOperation kOperation, class Range>
[[gnu::always_inline]] inline Stripe combine_stripe(const Range& sources, std::size_t offset) {
  using enum BitOperation;
  const Stripe first = load(sources[0], offset);
  Stripe folded = first;
  Stripe rest{};
  Stripe repeated{};
  for (std::size_t i = 1; i < sources.size(); ++i) {
    const Stripe next = load(sources[i], offset);
    repeated = repeated | (folded & next);
    folded = kOperation == all ? folded & next : folded ^ next;
    rest = rest | next;
  }
  switch (kOperation) {
    case all:
    case odd: break;
    case any: return first | rest;
    case none: return ~(first | rest);
    case first_only: return first & ~rest;
    case rest_only: return rest & ~first;
    case first_and_rest: return first & rest;
    case exactly_one: return folded & ~repeated;
  }
  return folded;
}

template <BitOperation kOperation, class Range>
[[gnu::always_inline]] inline void combine_range(const Range sources, std::span<char> out) {
  std::size_t offset = 0;
  for (; offset + kStripeBytes <= out.size(); offset += kStripeBytes) {
    const auto [low, high] = combine_stripe<kOperation>(sources, offset);
    prefetch({out.data(), out.size()}, offset);
    std::memcpy(out.data() + offset, &low, sizeof(Vector));
    std::memcpy(out.data() + offset + sizeof(Vector), &high, sizeof(Vector));
  }
  if (offset == out.size()) return;
  const Stripe last = combine_stripe<kOperation>(sources, offset);
  std::memcpy(out.data() + offset, &last, out.size() - offset);
}

// Two sources, the usual number, stay in registers.
template <BitOperation kOperation>
[[gnu::always_inline]] inline void combine_as(Sources sources, std::span<char> out) {
  if (sources.size() != 2) return combine_range<kOperation>(sources, out);
  combine_range<kOperation>(std::array{sources[0], sources[1]}, out);
}

[[gnu::always_inline]] inline void combine_bytes(BitOperation operation, Sources sources,
                                                 std::span<char> out) {
  using enum BitOperation;
  switch (operation) {
    case all: return combine_as<all>(sources, out);
    case any: return combine_as<any>(sources, out);
    case odd: return combine_as<odd>(sources, out);
    case none: return combine_as<none>(sources, out);
    case first_only: return combine_as<first_only>(sources, out);
    case rest_only: return combine_as<rest_only>(sources, out);
    case first_and_rest: return combine_as<first_and_rest>(sources, out);
    case exactly_one: return combine_as<exactly_one>(sources, out);
  }
}

// How many bytes at the start equal `filler`, which is all zeros or all ones.
[[gnu::always_inline]] inline std::size_t skip_bytes(std::string_view bytes, char filler) {
  const Vector pattern = Vector{} + (filler == 0 ? 0 : ~std::uint64_t{0});
  std::size_t offset = 0;
  for (; offset + kStripeBytes <= bytes.size(); offset += kStripeBytes) {
    const Stripe stripe = load(bytes, offset);
    const Vector differing = (stripe.low ^ pattern) | (stripe.high ^ pattern);
    if ((differing[0] | differing[1] | differing[2] | differing[3]) != 0) break;
  }
  return std::min(bytes.find_first_not_of(filler, offset), bytes.size());
}

[[gnu::always_inline]] inline std::uint64_t count_bytes(std::string_view bytes) {
  std::uint64_t total = 0;
  for (std::size_t offset = 0; offset < bytes.size(); offset += kStripeBytes) {
    const Stripe stripe = load(bytes, offset);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      total += __builtin_popcountll(stripe.low[i]) + __builtin_popcountll(stripe.high[i]);
    }
  }
  return total;
}

struct Kernels {
  std::uint64_t (*count)(std::string_view bytes);
  std::size_t (*skip)(std::string_view bytes, char filler);
  void (*combine)(BitOperation operation, Sources sources, std::span<char> out);
};

#if defined(__x86_64__)

[[gnu::target("popcnt")]] std::uint64_t count_bytes_popcnt(std::string_view bytes) {
  return count_bytes(bytes);
}

// The number of set bits in each word, by looking up each half of a byte.
[[gnu::target("avx2")]] __m256i count_each_word(__m256i bits) {
  const __m256i table =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const __m256i half = _mm256_set1_epi8(0x0f);
  const __m256i counts =
      _mm256_add_epi8(_mm256_shuffle_epi8(table, bits & half),
                      _mm256_shuffle_epi8(table, _mm256_srli_epi16(bits, 4) & half));
  return _mm256_sad_epu8(counts, _mm256_setzero_si256());
}

// Adds each bit of `a` and `b` to that of `digits`, and returns the carries.
[[gnu::target("avx2")]] __m256i add_bits(__m256i& digits, __m256i a, __m256i b) {
  const __m256i odd = a ^ b;
  const __m256i carries = (a & b) | (digits & odd);
  digits ^= odd;
  return carries;
}

[[gnu::target("avx2")]] __m256i add_stripe(__m256i& digits, std::string_view bytes,
                                           std::size_t offset) {
  prefetch(bytes, offset);
  const auto* stripe = reinterpret_cast<const __m256i*>(bytes.data() + offset);
  return add_bits(digits, _mm256_loadu_si256(stripe), _mm256_loadu_si256(stripe + 1));
}

// Memory is the limit, and one core reads it faster from several places at once.
constexpr std::size_t kParts = 4;
std::size_t part_size(std::string_view bytes) {
  return bytes.size() / (kParts * kStripeBytes) * kStripeBytes;
}

// Each place in a vector has a binary counter, so only one vector in eight has to be counted.
[[gnu::target("avx2,popcnt")]] std::uint64_t count_bytes_avx2(std::string_view bytes) {
  static_assert(kParts == 4);
  const std::size_t part = part_size(bytes);
  __m256i ones{}, twos{}, fours{}, eights{};
  for (std::size_t at = 0; at < part; at += kStripeBytes) {
    const __m256i first =
        add_bits(twos, add_stripe(ones, bytes, at), add_stripe(ones, bytes, at + part));
    const __m256i second = add_bits(twos, add_stripe(ones, bytes, at + 2 * part),
                                    add_stripe(ones, bytes, at + 3 * part));
    eights += count_each_word(add_bits(fours, first, second));
  }
  const __m256i totals = (eights << 3) + (count_each_word(fours) << 2) +
                         (count_each_word(twos) << 1) + count_each_word(ones);
  return totals[0] + totals[1] + totals[2] + totals[3] + count_bytes(bytes.substr(kParts * part));
}

[[gnu::target("avx512f,avx512vpopcntdq,popcnt")]] std::uint64_t count_bytes_avx512(
    std::string_view bytes) {
  const std::size_t part_bytes = part_size(bytes);
  __m512i totals = _mm512_setzero_si512();
  for (std::size_t in_part = 0; in_part < part_bytes; in_part += kStripeBytes) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kParts; ++part) {
      const std::size_t offset = part * part_bytes + in_part;
      prefetch(bytes, offset);
      totals += _mm512_popcnt_epi64(_mm512_loadu_si512(bytes.data() + offset));
    }
  }
  std::uint64_t total = count_bytes(bytes.substr(kParts * part_bytes));
  for (int i = 0; i < 8; ++i) total += totals[i];
  return total;
}

[[gnu::target("avx2")]] std::size_t skip_bytes_avx2(std::string_view bytes, char filler) {
  return skip_bytes(bytes, filler);
}

[[gnu::target("avx2")]] void combine_bytes_avx2(BitOperation operation, Sources sources,
                                                std::span<char> out) {
  combine_bytes(operation, sources, out);
}

#endif

Kernels kernels([[maybe_unused]] BitKernel kernel) {
#if defined(__x86_64__)
  if (kernel == BitKernel::avx512) return {count_bytes_avx512, skip_bytes_avx2, combine_bytes_avx2};
  if (kernel == BitKernel::avx2) return {count_bytes_avx2, skip_bytes_avx2, combine_bytes_avx2};
  if (kernel == BitKernel::popcnt) return {count_bytes_popcnt, skip_bytes, combine_bytes};
#endif
  return {count_bytes, skip_bytes, combine_bytes};
}

// The bits of the byte at `index` that lie in the range, which touches that byte.
unsigned mask_in(BitRange range, std::uint64_t index) {
  const unsigned from = index == range.begin / 8 ? 0xffU >> (range.begin % 8) : 0xffU;
  const unsigned beyond = index == range.end / 8 ? 0xffU >> (range.end % 8) : 0;
  return from & ~beyond;
}

// Calls `visit(index, mask, shift)` for each byte of a field, from the first; the field's bits in
// that byte are `mask`, the lowest of them at `shift`.
template <class Visit>
void for_each_field_byte(std::uint64_t offset, unsigned width, Visit visit) {
  const BitRange range{offset, offset + width};
  for (std::uint64_t index = offset / 8; index < bytes_for_bits(range.end); ++index) {
    const unsigned mask = mask_in(range, index);
    visit(index, mask, std::countr_zero(mask));
  }
}

}  // namespace

BitKernel best_bit_kernel() {
#if defined(__x86_64__)
  // A host may get here from a static initializer, before the runtime has probed the processor.
  static const BitKernel best = [] {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("popcnt")) return BitKernel::portable;
    if (!__builtin_cpu_supports("avx2")) return BitKernel::popcnt;
    return __builtin_cpu_supports("avx512vpopcntdq") ? BitKernel::avx512 : BitKernel::avx2;
  }();
  return best;
#else
  return BitKernel::portable;
#endif
}

std::uint64_t BitView::field(std::uint64_t offset, unsigned width) const {
  std::uint64_t value = 0;
  for_each_field_byte(offset, width, [&](std::uint64_t index, unsigned mask, int shift) {
    value = (value << std::bit_width(mask >> shift)) | ((byte(index) & mask) >> shift);
  });
  return value;
}

std::uint64_t BitView::count(BitRange range, BitKernel kernel) const {
  if (range.begin >= range.end) return 0;
  const std::uint64_t first = range.begin / 8;
  const std::uint64_t last = (range.end - 1) / 8;
  const auto at_edge = [&](std::uint64_t index) {
    return std::popcount(byte(index) & mask_in(range, index));
  };
  if (first == last) return at_edge(first);
  return at_edge(first) + kernels(kernel).count(bytes_.substr(first + 1, last - first - 1)) +
         at_edge(last);
}

std::optional<std::uint64_t> BitView::find(bool value, BitRange range, BitKernel kernel) const {
  if (range.begin >= range.end) return std::nullopt;
  const std::uint64_t last = (range.end - 1) / 8;
  const unsigned filler = value ? 0 : 0xff;
  const auto matches = [&](std::uint64_t index) {
    return static_cast<std::uint8_t>((byte(index) ^ filler) & mask_in(range, index));
  };

  std::uint64_t index = range.begin / 8;
  if (matches(index) == 0 && index < last) {
    ++index;
    index += kernels(kernel).skip(bytes_.substr(index, last - index), static_cast<char>(filler));
  }
  if (matches(index) == 0) return std::nullopt;
  return index * 8 + std::countl_zero(matches(index));
}

void BitSpan::set_field(std::uint64_t offset, unsigned width, std::uint64_t value) {
  unsigned remaining = width;
  for_each_field_byte(offset, width, [&](std::uint64_t index, unsigned mask, int shift) {
    remaining -= std::bit_width(mask >> shift);
    const auto kept = static_cast<std::uint8_t>(bytes_[index]) & ~mask;
    bytes_[index] = static_cast<char>(kept | (((value >> remaining) << shift) & mask));
  });
}

void BitSpan::combine(BitOperation operation, Sources sources, BitKernel kernel) {
  kernels(kernel).combine(operation, sources, bytes_);
}

}  // namespace inlay::detail
