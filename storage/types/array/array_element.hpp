#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "storage/keyspace/heap.hpp"

namespace inlay::detail {

// An element of an array in one word: its offset in its slice, and 48 bits for its value. Those
// hold an integer of 46 bits, a text of up to five bytes, or the address of a block on the heap. A
// copy shares that block, so the array calls `free` on exactly one of them. Used under the command
// lock.
class ArrayElement {
 public:
  // Room for a value that lies in the word.
  using Scratch = std::array<char, 16>;

  ArrayElement(Heap& heap, std::uint16_t offset, std::string_view value);
  void free(Heap& heap) const noexcept;

  std::uint16_t offset() const { return static_cast<std::uint16_t>(word_ >> kValueBits); }
  std::string_view value(Scratch& scratch) const;
  // Whether the word holds the value as a number. A longer integer is held as text.
  bool is_integer() const;
  std::int64_t integer() const;
  // Of its block, if it has one.
  std::size_t heap_bytes() const;

 private:
  static constexpr int kValueBits = 48;

  // Null if it has none. It holds the value as a packed string.
  char* block() const;

  std::uint64_t word_;
};

}  // namespace inlay::detail
