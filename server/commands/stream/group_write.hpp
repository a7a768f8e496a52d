#pragma once

#include <string_view>

#include "server/core/call.hpp"
#include "storage/types/stream/stream.hpp"

namespace inlay::detail {

// A consumer's change to its group, as it reads or claims. What it is handed depends on the time,
// so each change is logged as it is made, in a command that replays to the same state on Redis too.
// Used under the command lock.
class GroupWrite {
 public:
  // The stream and the group exist. The consumer is created if need be, and counts as seen.
  GroupWrite(Call& call, std::string_view key, std::string_view group, std::string_view consumer);

  const Stream& stream() const { return stream_; }
  const StreamGroup& group() const { return group_; }
  const StreamConsumer& consumer() const { return *consumer_; }

  // Makes an entry that exists pending for this consumer, whoever had it.
  void deliver(StreamId id, UnixTime time, std::uint64_t count);
  // Hands out up to `limit` entries that the group has not read, and returns how many.
  std::size_t deliver_new(std::size_t limit, bool needs_ack);
  // Delivers again one of this consumer's own entries, which does not make it active.
  void repeat(StreamId id);
  // Drops a pending entry that is no longer in the stream.
  void drop(StreamId id);
  void move_to(StreamId last_id);
  void wake_waiters() { write_.wake_waiters(); }

 private:
  void set_pending(StreamId id, UnixTime time, std::uint64_t count);
  void log_position();
  void count_change();

  Call& call_;
  Write<Stream> write_;
  Stream& stream_;
  std::string_view group_name_;
  StreamGroup& group_;
  StreamConsumer* consumer_;
  bool counted_ = false;
};

}  // namespace inlay::detail
