#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace inlay::detail {

// An unsigned number of 48 bits, in six bytes with no alignment.
class PackedWord {
 public:
  static constexpr std::uint64_t kMax = (std::uint64_t{1} << 48) - 1;

  PackedWord() = default;
  explicit PackedWord(std::uint64_t value) { std::memcpy(bytes_.data(), &value, bytes_.size()); }

  std::uint64_t value() const {
    static_assert(std::endian::native == std::endian::little);
    std::uint32_t low = 0;
    std::uint16_t high = 0;
    std::memcpy(&low, bytes_.data(), sizeof low);
    std::memcpy(&high, bytes_.data() + sizeof low, sizeof high);
    return low | std::uint64_t{high} << 32;
  }

 private:
  std::array<char, 6> bytes_;
};

// Linux gives a process addresses above 48 bits only if it asks for them, and the Heap refuses any.
class PackedPointer {
 public:
  PackedPointer() = default;
  PackedPointer(const void* pointer) : word_(reinterpret_cast<std::uintptr_t>(pointer)) {}

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* get() const { return reinterpret_cast<void*>(word_.value()); }

 private:
  PackedWord word_;
};

}  // namespace inlay::detail
