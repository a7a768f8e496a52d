#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/types/stream/stream_group.hpp"

namespace inlay::detail {

// For how long a stream remembers an idempotent ID, and how many of them for each producer.
struct IdempotenceLimits {
  static constexpr std::int64_t kMaxSeconds = 86400;
  static constexpr std::int64_t kMaxSize = 10000;

  static IdempotenceLimits of(const PackLimits& settings) {
    return {std::chrono::seconds(settings.stream_idmp_seconds),
            static_cast<std::size_t>(settings.stream_idmp_size)};
  }
  bool operator==(const IdempotenceLimits&) const = default;

  std::chrono::seconds duration;
  std::size_t size;
};

// What makes XADD IDMP idempotent: for each producer, the entry that each of its latest idempotent
// IDs got. An ID expires by the time in its entry's ID. It is freed later, a few with each call of
// `sweep`. A failed allocation changes nothing. Used under the command lock.
class StreamProducers {
 public:
  struct Message {
    StreamBytes iid;
    StreamId entry;
  };
  using Messages = std::list<Message, HeapAllocator<Message>>;
  struct Producer {
    explicit Producer(Heap& heap) : messages(heap), by_iid(heap) {}

    Messages messages;  // The oldest first.
    StreamMap<std::string_view, Messages::iterator> by_iid;
  };
  using Producers = StreamMap<StreamBytes, Producer>;
  struct Counts {
    std::size_t producers = 0;
    std::size_t ids = 0;
  };

  explicit StreamProducers(Heap& heap) : producers_(heap) {}
  StreamProducers(const StreamProducers&) = delete;
  StreamProducers& operator=(const StreamProducers&) = delete;
  ~StreamProducers() = default;

  Heap& heap() const { return producers_.get_allocator().heap(); }
  IdempotenceLimits limits() const { return limits_; }
  // If they are not the present ones, all IDs are forgotten.
  void set_limits(IdempotenceLimits limits) noexcept;

  // These two leave out what has expired.
  std::optional<StreamId> find(std::string_view pid, std::string_view iid, UnixTime now) const;
  Counts count(UnixTime now) const;
  const Producers& all() const { return producers_; }

  // Replaces any record of that ID. A producer that has too many then loses its oldest.
  void remember(std::string_view pid, std::string_view iid, StreamId entry);
  void forget(std::string_view pid, std::string_view iid) noexcept;
  // Frees a few expired IDs: more than one call of `remember` adds.
  void sweep(UnixTime now) noexcept;

  void copy_from(const StreamProducers& other);
  std::size_t memory_usage() const { return sizeof(StreamProducers) + bytes_; }
  // Takes each ID that it frees from `budget`. True when none is left.
  bool free_incrementally(std::size_t& budget) noexcept;

  std::uint64_t added = 0;       // Entries that were added with an idempotent ID.
  std::uint64_t duplicates = 0;  // Those that were not added, since they were repeats.

 private:
  bool has_expired(const Message& message, UnixTime now) const;
  // The producer goes with its last message.
  void erase(Producers::iterator producer, Messages::iterator message) noexcept;

  IdempotenceLimits limits_ = IdempotenceLimits::of({});
  Producers producers_;
  Producers::iterator next_swept_ = producers_.end();
  std::size_t bytes_ = 0;
};

}  // namespace inlay::detail
