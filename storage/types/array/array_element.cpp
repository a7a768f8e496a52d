#include "storage/types/array/array_element.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "protocol/number.hpp"
#include "storage/keyspace/packed_word.hpp"
#include "storage/types/varint.hpp"

namespace inlay::detail {
namespace {

// The two lowest bits, which are zero in a block's address.
enum class Form : std::uint8_t { block, integer, short_text };
constexpr int kFormBits = 2;
constexpr std::int64_t kIntegerLimit = std::int64_t{1} << 45;
// A short text's size shares the lowest byte with the form, and its bytes follow.
constexpr std::size_t kShortTextSize = 5;

Form form_of(std::uint64_t word) { return static_cast<Form>(word % (1U << kFormBits)); }

std::uint64_t with_form(std::uint64_t bits, Form form) {
  return bits << kFormBits | static_cast<std::uint64_t>(form);
}

std::uint64_t value_bits(Heap& heap, std::string_view value) {
  if (const auto n = parse_integer(value); n && *n >= -kIntegerLimit && *n < kIntegerLimit) {
    return with_form(static_cast<std::uint64_t>(*n + kIntegerLimit), Form::integer);
  }
  if (value.size() <= kShortTextSize) {
    std::uint64_t bytes = 0;
    std::ranges::copy(value, reinterpret_cast<char*>(&bytes));
    return bytes << 8 | with_form(value.size(), Form::short_text);
  }
  char* block = static_cast<char*>(heap.allocate(packed_size(value)));
  write_packed(block, value);
  return reinterpret_cast<std::uintptr_t>(block);
}

}  // namespace

ArrayElement::ArrayElement(Heap& heap, std::uint16_t offset, std::string_view value)
    : word_(std::uint64_t{offset} << kValueBits | value_bits(heap, value)) {}

char* ArrayElement::block() const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return form_of(word_) == Form::block ? reinterpret_cast<char*>(word_ & PackedWord::kMax)
                                       : nullptr;
}

void ArrayElement::free(Heap& heap) const noexcept {
  if (char* own = block()) heap.free(own, packed_size(read_packed(own)));
}

std::size_t ArrayElement::heap_bytes() const {
  const char* own = block();
  return own != nullptr ? Heap::good_size(packed_size(read_packed(own))) : 0;
}

bool ArrayElement::is_integer() const { return form_of(word_) == Form::integer; }

std::int64_t ArrayElement::integer() const {
  return static_cast<std::int64_t>((word_ & PackedWord::kMax) >> kFormBits) - kIntegerLimit;
}

std::string_view ArrayElement::value(Scratch& scratch) const {
  if (const char* own = block()) return read_packed(own);
  const std::uint64_t bits = word_ & PackedWord::kMax;
  if (is_integer()) {
    return {scratch.data(),
            std::to_chars(scratch.data(), scratch.data() + scratch.size(), integer()).ptr};
  }
  std::memcpy(scratch.data(), &bits, sizeof bits);
  return {scratch.data() + 1, (bits & 0xff) >> kFormBits};
}

}  // namespace inlay::detail
