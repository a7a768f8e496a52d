#include "server/commands/stream/group_write.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {

GroupWrite::GroupWrite(Call& call, std::string_view key, std::string_view group,
                       std::string_view consumer)
    : call_(call),
      write_(call.write<Stream>(key)),
      stream_(*write_),
      group_name_(group),
      group_(*stream_.find_group(group)),
      consumer_(group_.find_consumer(consumer)) {
  call.log_nothing();
  if (consumer_ == nullptr) {
    consumer_ = group_.add_consumer(consumer, call.now());
    write_.changed_quietly();
    call.log_as({"XGROUP", "CREATECONSUMER", key, group, consumer});
    write_.notify(EventClass::stream, "xgroup-createconsumer");
  }
  consumer_->seen_time = call.now();
}

void GroupWrite::deliver(StreamId id, UnixTime time, std::uint64_t count) {
  set_pending(id, time, count);
  consumer_->active_time = call_.now();
  count_change();
}

std::size_t GroupWrite::deliver_new(std::size_t limit, bool needs_ack) {
  const auto first = group_.last_id.next();
  if (!first) return 0;
  std::size_t count = 0;
  try {
    for (auto entry = stream_.read({.first = *first}); count < limit && entry.next(); ++count) {
      if (needs_ack) deliver(entry.id(), call_.now(), 1);
      stream_.advance(group_, entry.id());
    }
  } catch (...) {
    log_position();
    throw;
  }
  if (count > 0) log_position();
  return count;
}

void GroupWrite::repeat(StreamId id) {
  set_pending(id, call_.now(), group_.find_pending(id)->next_count());
}

void GroupWrite::drop(StreamId id) {
  if (!group_.acknowledge(id)) return;
  count_change();
  call_.log_as({"XACK", write_.key(), group_name_, StreamIdText(id)});
}

void GroupWrite::move_to(StreamId last_id) {
  group_.last_id = last_id;
  log_position();
}

void GroupWrite::set_pending(StreamId id, UnixTime time, std::uint64_t count) {
  group_.set_pending(id, {consumer_, time, count});
  if (!call_.is_logging()) return;
  call_.log_as({"XCLAIM", write_.key(), group_name_, consumer_->name(), "0", StreamIdText(id),
                "TIME", NumberText(to_unix_ms(time)), "RETRYCOUNT",
                NumberText(static_cast<std::int64_t>(count)), "FORCE", "JUSTID"});
}

void GroupWrite::log_position() {
  count_change();
  if (!call_.is_logging()) return;
  constexpr std::int64_t kUnknown = -1;
  call_.log_as({"XGROUP", "SETID", write_.key(), group_name_, StreamIdText(group_.last_id),
                "ENTRIESREAD",
                NumberText(std::max(group_.entries_read.value_or(kUnknown), kUnknown))});
}

// However many entries it takes, a GroupWrite is one change towards the `save` rules.
void GroupWrite::count_change() {
  if (!std::exchange(counted_, true)) write_.changed_quietly();
}

}  // namespace inlay::detail
