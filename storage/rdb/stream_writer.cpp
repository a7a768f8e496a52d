#include "storage/rdb/stream_writer.hpp"

#include <string>
#include <vector>

#include "storage/rdb/packed.hpp"

namespace inlay::detail {
namespace {

std::string sortable_bytes(StreamId id) {
  std::string bytes;
  append_big_endian(bytes, id.ms, 8);
  append_big_endian(bytes, id.seq, 8);
  return bytes;
}

void write_id(RdbWriter& out, StreamId id) {
  out.length(id.ms);
  out.length(id.seq);
}

bool has_names(StreamFields fields, const std::vector<std::string_view>& names) {
  if (fields.size() != 2 * names.size()) return false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (fields[2 * i] != names[i]) return false;
  }
  return true;
}

// Differences wrap around, as the sums do when they are read.
void add_entry(ListpackWriter& pack, StreamId id, StreamId base, StreamFields fields, bool shares) {
  const auto pairs = static_cast<std::int64_t>(fields.size() / 2);
  pack.add(shares ? kStreamEntrySharesFields : 0);
  pack.add(static_cast<std::int64_t>(id.ms - base.ms));
  pack.add(static_cast<std::int64_t>(id.seq - base.seq));
  if (!shares) pack.add(pairs);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    if (!shares) pack.add(fields[i]);
    pack.add(fields[i + 1]);
  }
  pack.add(stream_entry_elements(pairs, shares));
}

}  // namespace

bool StreamWriter::step(RdbWriter& out) {
  switch (part_) {
    case Part::start:
      out.length(stream_->block_count());
      part_ = Part::block;
      break;
    case Part::block:
      if (const auto range = next_id_ ? stream_->next_block(*next_id_) : std::nullopt) {
        write_block(out, *range);
        next_id_ = range->last.next();
      } else {
        write_history(out);
      }
      break;
    case Part::group:
      if (group_ == stream_->groups().end()) return false;
      write_group(out);
      break;
    case Part::pending: write_pending(out); break;
    case Part::consumer: write_consumer(out); break;
    case Part::consumer_pending: write_consumer_pending(out); break;
  }
  return true;
}

void StreamWriter::write_block(RdbWriter& out, StreamRange range) const {
  ListpackWriter pack;
  pack.add(static_cast<std::int64_t>(stream_->count(range, SIZE_MAX)));
  pack.add(std::int64_t{0});  // Deleted entries.

  std::vector<std::string_view> names;
  for (auto entry = stream_->read(range); entry.next();) {
    const StreamFields fields = entry.fields();
    if (names.empty()) {
      pack.add(static_cast<std::int64_t>(fields.size() / 2));
      for (std::size_t i = 0; i < fields.size(); i += 2) pack.add(names.emplace_back(fields[i]));
      pack.add(std::int64_t{0});
    }
    add_entry(pack, entry.id(), range.first, fields, has_names(fields, names));
  }
  out.string(sortable_bytes(range.first));
  out.string(pack.finish());
}

void StreamWriter::write_history(RdbWriter& out) {
  out.length(stream_->size());
  write_id(out, stream_->last_id());
  write_id(out, stream_->first_id());
  write_id(out, stream_->max_deleted_id());
  out.length(stream_->entries_added());
  out.length(stream_->groups().size());
  group_ = stream_->groups().begin();
  part_ = Part::group;
}

void StreamWriter::write_group(RdbWriter& out) {
  const auto& [name, group] = *group_;
  out.string(name);
  write_id(out, group.last_id);
  out.length(static_cast<std::uint64_t>(group.entries_read.value_or(kRdbNone)));
  out.length(group.pending().size());
  pending_ = group.pending().begin();
  part_ = Part::pending;
}

void StreamWriter::write_pending(RdbWriter& out) {
  const StreamGroup& group = group_->second;
  if (pending_ == group.pending().end()) {
    out.length(group.consumers().size());
    consumer_ = group.consumers().begin();
    part_ = Part::consumer;
    return;
  }
  const auto& [id, delivery] = *pending_++;
  out.raw(sortable_bytes(id));
  out.time(delivery.time);
  out.length(delivery.count);
}

void StreamWriter::write_consumer(RdbWriter& out) {
  if (consumer_ == group_->second.consumers().end()) {
    ++group_;
    part_ = Part::group;
    return;
  }
  const StreamConsumer& consumer = consumer_->second;
  out.string(consumer.name());
  out.time(consumer.seen_time);
  out.time(consumer.active_time.value_or(from_unix_ms(kRdbNone)));
  out.length(consumer.pending().size());
  owned_ = consumer.pending().begin();
  part_ = Part::consumer_pending;
}

void StreamWriter::write_consumer_pending(RdbWriter& out) {
  if (owned_ == consumer_->second.pending().end()) {
    ++consumer_;
    part_ = Part::consumer;
    return;
  }
  out.raw(sortable_bytes(*owned_++));
}

}  // namespace inlay::detail
