#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/time.hpp"
#include "storage/types/stream/stream_block.hpp"
#include "storage/types/stream/stream_id.hpp"

namespace inlay::detail {

template <class Key, class Value>
using StreamMap = std::map<Key, Value, std::less<>, HeapAllocator<std::pair<const Key, Value>>>;
template <class Key>
using StreamSet = std::set<Key, std::less<>, HeapAllocator<Key>>;

// A named reader in a consumer group, which owns it and keeps its address fixed.
class StreamConsumer {
 public:
  StreamConsumer(Heap& heap, UnixTime seen) : seen_time(seen), pending_(heap) {}

  std::string_view name() const { return name_; }
  const StreamSet<StreamId>& pending() const { return pending_; }

  UnixTime seen_time;                   // Its last attempt to read or claim.
  std::optional<UnixTime> active_time;  // The last one that gave it entries.

 private:
  friend class StreamGroup;

  std::string_view name_;
  StreamSet<StreamId> pending_;
};

// An entry that was handed out and is not yet acknowledged. The entry itself may be gone.
struct StreamDelivery {
  // The count stops here. It is also what XNACK FATAL sets.
  static constexpr std::uint64_t kMaxCount = INT64_MAX;

  std::uint64_t next_count() const { return count == kMaxCount ? count : count + 1; }
  std::string_view consumer_name() const { return consumer != nullptr ? consumer->name() : ""; }

  StreamConsumer* consumer = nullptr;  // Null once XNACK has released it.
  UnixTime time;
  std::uint64_t count = 1;
};

// A consumer group: how far it has read, its consumers, and its pending entries, each of which
// belongs to at most one consumer. A failed allocation changes nothing. Used under the command
// lock.
class StreamGroup {
 public:
  using Consumers = StreamMap<StreamBytes, StreamConsumer>;
  // Released entries come first, at the lowest time. Among equal times, in the order of arrival.
  using PendingByTime = std::multimap<UnixTime, StreamId, std::less<>,
                                      HeapAllocator<std::pair<const UnixTime, StreamId>>>;
  struct Record : StreamDelivery {
    PendingByTime::iterator place;
  };
  using Pending = StreamMap<StreamId, Record>;

  // It keeps its part of `released_in_stream`, the count of released entries in all the groups.
  StreamGroup(Heap& heap, std::size_t& released_in_stream)
      : consumers_(heap), pending_(heap), by_time_(heap), released_in_stream_(released_in_stream) {}
  StreamGroup(const StreamGroup&) = delete;
  StreamGroup& operator=(const StreamGroup&) = delete;
  ~StreamGroup() { released_in_stream_ -= released_count_; }

  // In the order of their names' bytes.
  const Consumers& consumers() const { return consumers_; }
  const StreamConsumer* find_consumer(std::string_view name) const;
  StreamConsumer* find_consumer(std::string_view name);
  // Null if the name is taken.
  StreamConsumer* add_consumer(std::string_view name, UnixTime seen);
  // Its pending entries go with it.
  void erase_consumer(StreamConsumer& consumer) noexcept;

  const Pending& pending() const { return pending_; }
  const PendingByTime& pending_by_time() const { return by_time_; }
  std::size_t released_count() const { return released_count_; }
  const StreamDelivery* find_pending(StreamId id) const;
  // Adds or replaces the record for `id`. The consumer, if any, is one of this group's.
  void set_pending(StreamId id, const StreamDelivery& delivery);
  // False if `id` was not pending.
  bool acknowledge(StreamId id) noexcept;

  // Fills this new group with all that `other` holds.
  void copy_from(const StreamGroup& other);
  std::size_t memory_usage() const;
  // Frees pending entries, then consumers, taking each from `budget`. True when none is left.
  bool free_incrementally(std::size_t& budget) noexcept;

  StreamId last_id;  // The last entry delivered.
  // How many of all the entries ever added lie up to `last_id`, when that is known.
  std::optional<std::int64_t> entries_read;

 private:
  void add_pending(StreamId id, const StreamDelivery& delivery);
  void count_released(int change) noexcept {
    released_count_ += change;
    released_in_stream_ += change;
  }

  Consumers consumers_;
  Pending pending_;
  PendingByTime by_time_;
  std::size_t released_count_ = 0;
  std::size_t& released_in_stream_;
};

// What a node of a standard map or set takes, near enough for MEMORY USAGE.
template <class Tree>
constexpr std::size_t kTreeNodeSize = 4 * sizeof(void*) + sizeof(typename Tree::value_type);

}  // namespace inlay::detail
