#pragma once

// A string's bytes as a set of bits, numbered from the high bit of the first byte. Bits past the
// end read as zero. These are views: they own nothing, allocate nothing, and any thread may use
// them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace inlay::detail {

// The instructions that bulk operations use. A processor that runs one runs those before it.
enum class BitKernel : std::uint8_t { portable, popcnt, avx2, avx512 };

BitKernel best_bit_kernel();

// From `begin` up to but not including `end`.
struct BitRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// The size of the shortest string that holds `bits` bits.
constexpr std::size_t bytes_for_bits(std::uint64_t bits) { return (bits + 7) / 8; }

class BitView {
 public:
  explicit BitView(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t size() const { return std::uint64_t{bytes_.size()} * 8; }
  bool test(std::uint64_t bit) const { return (byte(bit / 8) & (0x80U >> (bit % 8))) != 0; }
  // The `width` bits from `offset`, 1 to 64 of them, as a number whose high bit comes first.
  std::uint64_t field(std::uint64_t offset, unsigned width) const;

  // For both, the range lies within `size()`.
  std::uint64_t count(BitRange range, BitKernel kernel = best_bit_kernel()) const;
  std::optional<std::uint64_t> find(bool value, BitRange range,
                                    BitKernel kernel = best_bit_kernel()) const;

 private:
  unsigned byte(std::uint64_t index) const {
    return index < bytes_.size() ? static_cast<std::uint8_t>(bytes_[index]) : 0;
  }

  std::string_view bytes_;
};

enum class BitOperation : std::uint8_t {
  all,             // AND
  any,             // OR
  odd,             // XOR
  none,            // NOT
  first_only,      // DIFF: in the first and in none of the rest.
  rest_only,       // DIFF1: in some of the rest and not in the first.
  first_and_rest,  // ANDOR: in the first and in some of the rest.
  exactly_one,     // ONE
};

// Every bit that is written lies within the bytes.
class BitSpan {
 public:
  explicit BitSpan(std::span<char> bytes) : bytes_(bytes) {}

  BitView view() const { return BitView({bytes_.data(), bytes_.size()}); }

  // Returns what the bit was.
  bool set(std::uint64_t bit, bool value) {
    const bool old = view().test(bit);
    if (old != value) bytes_[bit / 8] = static_cast<char>(bytes_[bit / 8] ^ (0x80 >> (bit % 8)));
    return old;
  }
  // Takes the low `width` bits of `value`.
  void set_field(std::uint64_t offset, unsigned width, std::uint64_t value);

  // Overwrites every byte. There is at least one source; any of them may be these very bytes.
  void combine(BitOperation operation, std::span<const std::string_view> sources,
               BitKernel kernel = best_bit_kernel());

 private:
  std::span<char> bytes_;
};

}  // namespace inlay::detail
