// The stream's row, with its RDB form.

#include <optional>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/stream/stream.hpp"
#include "storage/types/stream/stream_reader.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::stream_1, RdbTag::stream_2, RdbTag::stream_3, RdbTag::stream_4,
                            RdbTag::stream_5};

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

// The oldest layout that holds all of the stream.
RdbLayout layout(const Collection& value) {
  const auto& stream = value.as<Stream>();
  if (stream.released_count() > 0) return {RdbTag::stream_5, RdbVersion::with_arrays_and_nacks};
  if (stream.producers() != nullptr) return {RdbTag::stream_4, RdbVersion::with_idempotent_streams};
  return {RdbTag::stream_3, RdbVersion::with_streams};
}

// The older layouts lack only what the commands of their time do not show.
std::optional<RdbTag> older_tag(const Collection& value, RdbVersion version) {
  if (layout(value).tag != RdbTag::stream_3) return std::nullopt;
  return version < RdbVersion::plain ? RdbTag::stream_1 : RdbTag::stream_2;
}

// Writes a stream: a block, a pending entry, a consumer or a producer at a time.
class StreamWriter {
 public:
  StreamWriter(const Stream& stream, RdbTag tag, RdbTarget target)
      : stream_(&stream), tag_(tag), target_(target) {}

  // Writes the next part. False, with nothing written, once there is none.
  bool step(RdbWriter& out) {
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
        group_ == stream_->groups().end() ? write_idempotence(out) : write_group(out);
        break;
      case Part::pending: write_pending(out); break;
      case Part::consumer: write_consumer(out); break;
      case Part::consumer_pending: write_consumer_pending(out); break;
      case Part::released: write_released(out); break;
      case Part::producer: write_producer(out); break;
      case Part::end: return false;
    }
    return true;
  }

 private:
  enum class Part : std::uint8_t {
    start,
    block,
    group,
    pending,
    consumer,
    consumer_pending,
    released,
    producer,
    end
  };

  void write_block(RdbWriter& out, StreamRange range) const {
    ListpackWriter pack(target_.is_before_8);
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

  void write_history(RdbWriter& out) {
    out.length(stream_->size());
    write_id(out, stream_->last_id());
    if (tag_ >= RdbTag::stream_2) {
      write_id(out, stream_->first_id());
      write_id(out, stream_->max_deleted_id());
      out.length(stream_->entries_added());
    }
    out.length(stream_->groups().size());
    group_ = stream_->groups().begin();
    part_ = Part::group;
  }

  void write_group(RdbWriter& out) {
    const auto& [name, group] = *group_;
    out.string(name);
    write_id(out, group.last_id);
    if (tag_ >= RdbTag::stream_2) {
      out.length(static_cast<std::uint64_t>(group.entries_read.value_or(kRdbNone)));
    }
    out.length(group.pending().size());
    pending_ = group.pending().begin();
    part_ = Part::pending;
  }

  void write_pending(RdbWriter& out) {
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

  void write_consumer(RdbWriter& out) {
    if (consumer_ == group_->second.consumers().end()) {
      if (tag_ == RdbTag::stream_5) out.length(group_->second.released_count());
      released_ = group_->second.pending_by_time().begin();
      released_left_ = group_->second.released_count();
      part_ = Part::released;
      return;
    }
    const StreamConsumer& consumer = consumer_->second;
    out.string(consumer.name());
    out.time(consumer.seen_time);
    if (tag_ >= RdbTag::stream_3) out.time(consumer.active_time.value_or(from_unix_ms(kRdbNone)));
    out.length(consumer.pending().size());
    owned_ = consumer.pending().begin();
    part_ = Part::consumer_pending;
  }

  void write_consumer_pending(RdbWriter& out) {
    if (owned_ == consumer_->second.pending().end()) {
      ++consumer_;
      part_ = Part::consumer;
      return;
    }
    out.raw(sortable_bytes(*owned_++));
  }

  void write_released(RdbWriter& out) {
    if (released_left_ == 0) {
      ++group_;
      part_ = Part::group;
      return;
    }
    --released_left_;
    out.raw(sortable_bytes((released_++)->second));
  }

  void write_idempotence(RdbWriter& out) {
    part_ = tag_ <= RdbTag::stream_3 ? Part::end : Part::producer;
    if (part_ == Part::end) return;
    const StreamProducers* producers = stream_->producers();
    const auto limits = stream_->idempotence_limits();
    out.length(static_cast<std::uint64_t>(limits.duration.count()));
    out.length(limits.size);
    out.length(producers != nullptr ? producers->all().size() : 0);
    if (producers != nullptr) producer_ = producers->all().begin();
  }

  void write_producer(RdbWriter& out) {
    const StreamProducers* producers = stream_->producers();
    if (producers == nullptr || producer_ == producers->all().end()) {
      out.length(producers != nullptr ? producers->added : 0);
      out.length(producers != nullptr ? producers->duplicates : 0);
      part_ = Part::end;
      return;
    }
    const auto& [pid, producer] = *producer_++;
    out.string(pid);
    out.length(producer.messages.size());
    for (const StreamProducers::Message& message : producer.messages) {
      out.string(message.iid);
      write_id(out, message.entry);
    }
  }

  const Stream* stream_;
  RdbTag tag_;
  RdbTarget target_;
  Part part_ = Part::start;
  std::optional<StreamId> next_id_ = StreamId{};
  Stream::Groups::const_iterator group_;
  StreamGroup::Pending::const_iterator pending_;
  StreamGroup::Consumers::const_iterator consumer_;
  StreamSet<StreamId>::const_iterator owned_;
  StreamGroup::PendingByTime::const_iterator released_;
  std::size_t released_left_ = 0;
  StreamProducers::Producers::const_iterator producer_;
};

bool save(const Collection& value, ValueOutput& to) {
  // The bytes of a stream that cost about as much as an element of anything else.
  constexpr std::size_t kBytesPerElement = 16;
  if (to.is_start) to.state.emplace<StreamWriter>(value.as<Stream>(), to.tag, to.target);
  const std::size_t before = to.out.size();
  const bool more = std::any_cast<StreamWriter&>(to.state).step(to.out);
  to.allowance.elements -= static_cast<std::int64_t>((to.out.size() - before) / kBytesPerElement);
  return more;
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  const auto& stream = value.as<Stream>();
  Digest result;
  result << stream.last_id().ms << stream.last_id().seq;
  for (Stream::Reader reader = stream.read(); reader.next();) {
    result << reader.id().ms << reader.id().seq;
    for (const std::string_view text : reader.fields()) result << text;
  }
  for (const auto& [name, group] : stream.groups()) {
    result << std::string_view(name) << group.last_id.ms << group.last_id.seq
           << std::uint64_t{group.pending().size()};
  }
  return result.value();
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> parts;
  for (Stream::Reader reader = value.as<Stream>().read(); reader.next();) {
    std::string& part = parts.emplace_back(StreamIdText(reader.id()).view());
    for (const std::string_view text : reader.fields()) part += ' ' + quote_arg(text);
  }
  for (const auto& [name, group] : value.as<Stream>().groups()) {
    parts.push_back("group " + quote_arg(name) + " with " + std::to_string(group.pending().size()) +
                    " pending");
  }
  return parts;
}

}  // namespace

constinit const ValueType kStreamType = {
    .name = "stream",
    .code = TypeCode{5},
    .event_class = EventClass::stream,
    .may_be_empty = true,
    .rdb_tags = kTags,
    .load = load_stream,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
    .older_tag = older_tag,
};

}  // namespace inlay::detail
