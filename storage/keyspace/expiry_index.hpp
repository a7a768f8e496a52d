#pragma once

#include <algorithm>
#include <cstddef>

#include "storage/keyspace/entry.hpp"
#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/packed_word.hpp"

namespace inlay::detail {

// A database's entries with timers, earliest first: a four-way heap in which each entry knows its
// position. Deadlines mostly arrive in rising order, which costs one comparison. Used under the
// command lock.
class ExpiryIndex {
 public:
  class Timer {
   public:
    // A time after the year 10000 counts as one that the clock never reaches.
    static UnixTime clamp(UnixTime due) {
      return from_unix_ms(std::clamp<std::int64_t>(to_unix_ms(due), 0, PackedWord::kMax));
    }
    // `due` has been clamped.
    Timer(UnixTime due, Entry& entry)
        : due_(static_cast<std::uint64_t>(to_unix_ms(due))), entry_(&entry) {}

    UnixTime due() const { return from_unix_ms(static_cast<std::int64_t>(due_.value())); }
    Entry* entry() const { return static_cast<Entry*>(entry_.get()); }

   private:
    PackedWord due_;
    PackedPointer entry_;
  };

  explicit ExpiryIndex(Heap& heap) : heap_(heap) {}
  ExpiryIndex(const ExpiryIndex&) = delete;
  ExpiryIndex& operator=(const ExpiryIndex&) = delete;
  ~ExpiryIndex() { clear(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Position 0 is the earliest; the rest are in no useful order.
  const Timer& operator[](std::size_t position) const { return timers_[position]; }
  std::size_t memory_usage() const { return capacity_ * sizeof(Timer); }

  // Makes the room that the next `add` needs.
  void reserve_one() {
    if (size_ == capacity_) grow();
  }
  void add(Entry& entry, UnixTime due) noexcept { settle(size_++, due, entry); }
  // `successor` takes the place of `entry`, and may be the same.
  void update(const Entry& entry, Entry& successor, UnixTime due) noexcept {
    settle(entry.timer_position(), due, successor);
  }
  void remove(const Entry& entry) noexcept;
  void clear() noexcept;
  // Gives back room after many removals. Undoes `reserve_one`.
  void shrink() noexcept;

 private:
  void grow();
  void set_capacity(std::size_t capacity);
  void settle(std::size_t position, UnixTime due, Entry& entry) noexcept;

  Heap& heap_;
  Timer* timers_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace inlay::detail
