#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>

#include "protocol/copy_bytes.hpp"
#include "storage/keyspace/heap.hpp"
#include "storage/types/sorted_set/score_order.hpp"

namespace inlay::detail {

// A large sorted set's member, with its score, in one block of a heap. Used under the command lock.
//
// One word holds the member's length and all but the lowest byte of the score. That byte follows
// the member, in a "wide" record. It is zero in every whole number below 2^45, so the common pair
// of a counter or a timestamp and an id of 16, 32 or 40 bytes takes no padding.
class ScoreRecord {
 public:
  static ScoreRecord* create(Heap& heap, ScoredMember value) {
    const std::size_t size = value.member.size();
    const bool wide = low_byte(value.score) != 0 || size % sizeof(ScoreRecord) != 0;
    auto* record = new (heap.allocate(block_size(size, wide)))
        ScoreRecord(std::min(size, kLong) | (wide ? kWide : 0));
    if (size >= kLong) std::memcpy(record->bytes(), &size, sizeof size);
    copy_bytes(record->bytes() + prefix_size(size), value.member);
    record->set_score(value.score);
    return record;
  }
  void destroy(Heap& heap) noexcept { heap.free(this, block_size()); }

  std::size_t block_size() const { return block_size(key().size(), is_wide()); }

  std::string_view key() const {
    std::size_t size = word_ & kLong;
    if (size == kLong) std::memcpy(&size, bytes(), sizeof size);
    return {bytes() + prefix_size(size), size};
  }

  double score() const {
    const auto low = static_cast<std::uint8_t>(is_wide() ? bytes()[low_byte_offset()] : 0);
    return std::bit_cast<double>((word_ & ~kLowByte) | low);
  }

  bool can_hold(double score) const { return is_wide() || low_byte(score) == 0; }
  void set_score(double score) {
    word_ = (std::bit_cast<std::uint64_t>(score) & ~kLowByte) | (word_ & kLowByte);
    if (is_wide()) bytes()[low_byte_offset()] = low_byte(score);
  }

 private:
  static constexpr std::uint64_t kLowByte = 0xff;
  static constexpr std::uint64_t kWide = 0x80;
  static constexpr std::size_t kLong = 0x7f;  // As a length: the real one precedes the member.

  explicit ScoreRecord(std::uint64_t word) : word_(word) {}

  static char low_byte(double score) {
    return static_cast<char>(std::bit_cast<std::uint64_t>(score));
  }
  static std::size_t prefix_size(std::size_t size) { return size < kLong ? 0 : sizeof size; }
  static std::size_t block_size(std::size_t size, bool wide) {
    return sizeof(ScoreRecord) + prefix_size(size) + size + (wide ? 1 : 0);
  }

  bool is_wide() const { return (word_ & kWide) != 0; }
  std::size_t low_byte_offset() const { return prefix_size(key().size()) + key().size(); }
  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }

  std::uint64_t word_;
};

}  // namespace inlay::detail
