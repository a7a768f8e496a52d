#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "storage/keyspace/heap.hpp"

namespace inlay::detail {

enum class ListEnd : bool { front, back };

// A run of a list's items in one block, with free room on either side so that both ends grow in
// place. Used under the command lock.
//
// Each item has a one-byte code: its length, or kLong if the length is spelled out before and after
// its bytes. One byte, the XOR of the two codes, stands between neighbours (beyond either end the
// code is 0). Knowing one item's code gives the other's, so a single byte serves both directions.
class ListChunk {
 public:
  // The boundary before an item, or after the last one.
  struct Position {
    std::uint32_t offset;
    std::uint8_t code;  // Of the item that follows.
  };

  // A block of at least `size` bytes. Of its free room, `front_room` lies before the first item.
  static ListChunk* create(Heap& heap, std::size_t size, std::size_t front_room);
  void destroy(Heap& heap) noexcept { heap.free(this, size_); }

  // The bytes that an item takes, and the size of a block that holds items of so many bytes.
  static std::size_t footprint(std::string_view item) {
    return item.size() + (item.size() < kLong ? 1 : kLongOverhead);
  }
  static std::size_t size_for(std::size_t item_bytes) { return sizeof(ListChunk) + item_bytes + 1; }

  std::size_t count() const { return count_; }
  std::size_t size() const { return size_; }
  std::size_t item_bytes() const { return end_ - begin_; }
  std::size_t room(ListEnd side) const {
    return side == ListEnd::front ? begin_ : size_ - size_for(end_);
  }

  Position begin() const { return {begin_, byte(begin_)}; }
  Position end() const { return {end_, 0}; }
  bool is_begin(Position at) const { return at.offset == begin_; }
  bool is_end(Position at) const { return at.offset == end_; }
  Position seek(std::size_t index) const;

  std::string_view item(Position at) const {
    const char* start = data() + at.offset + 1;
    if (at.code != kLong) [[likely]] {
      return {start, at.code};
    }
    return {start + sizeof(Length), length(at.offset + 1)};
  }
  Position after(Position at) const {
    const std::uint32_t offset =
        at.offset + (at.code != kLong ? at.code + 1U : length(at.offset + 1) + kLongOverhead);
    return {offset, code_across(offset, at.code)};
  }
  Position before(Position at) const {
    const std::uint8_t code = code_across(at.offset, at.code);
    return {at.offset -
                (code != kLong ? code + 1U : length(at.offset - sizeof(Length)) + kLongOverhead),
            code};
  }

  // Takes the room from `side`, which must have enough.
  void insert(Position at, std::string_view item, ListEnd side) noexcept;
  // Adds `count` items of another chunk at the back, which must have the room.
  void append(const ListChunk& source, Position from, Position to, std::size_t count) noexcept;
  // Removes `count` items and returns the position of the one that followed them.
  Position erase(Position from, Position to, std::size_t count) noexcept;
  // `item` is as long as the one that it replaces.
  void overwrite(Position at, std::string_view item) noexcept;

  ListChunk* previous = nullptr;
  ListChunk* next = nullptr;

 private:
  using Length = std::uint32_t;
  static constexpr std::uint8_t kLong = 255;
  static constexpr std::uint32_t kLongOverhead = 1 + 2 * sizeof(Length);

  ListChunk(std::uint32_t size, std::uint32_t start) : size_(size), begin_(start), end_(start) {}

  const char* data() const { return reinterpret_cast<const char*>(this + 1); }
  char* data() { return reinterpret_cast<char*>(this + 1); }
  std::uint8_t byte(std::size_t offset) const { return static_cast<std::uint8_t>(data()[offset]); }
  std::uint8_t code_across(std::size_t offset, std::uint8_t code) const {
    return byte(offset) ^ code;
  }
  void join(std::size_t offset, std::uint8_t left, std::uint8_t right) {
    data()[offset] = static_cast<char>(left ^ right);
  }
  Length length(std::size_t offset) const {
    Length result = 0;
    std::memcpy(&result, data() + offset, sizeof result);
    return result;
  }

  std::uint32_t size_;
  std::uint32_t begin_;  // The offsets of the first and the last boundary.
  std::uint32_t end_;
  std::uint32_t count_ = 0;
};

}  // namespace inlay::detail
