#include "storage/types/stream/stream_reader.hpp"

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "storage/rdb/packed.hpp"
#include "storage/types/stream/stream.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kSortableIdSize = 16;

StreamId sortable_id(std::string_view bytes) {
  return {big_endian(bytes.substr(0, 8)), big_endian(bytes.substr(8))};
}

class StreamReader {
 public:
  StreamReader(RdbReader& in, RdbTag layout, Stream* stream)
      : in_(in), layout_(layout), stream_(stream) {}

  void read(const PackLimits& settings) {
    if (stream_ != nullptr) stream_->adopt_settings(settings);
    for (std::uint64_t blocks = in_.count(); blocks > 0; --blocks) read_block();
    read_history();
    for (std::uint64_t groups = in_.count(); groups > 0; --groups) read_group();
    if (layout_ >= RdbTag::stream_4) read_idempotence();
  }

 private:
  // The pending entries that no consumer has claimed yet.
  using Unclaimed = std::map<StreamId, StreamDelivery>;

  void require(bool condition, std::string_view cause) const {
    if (!condition) in_.damaged(cause);
  }
  void require_in_block(bool condition) const { require(condition, "a malformed stream block"); }

  StreamId read_id() {
    const std::uint64_t ms = in_.length();
    return {ms, in_.length()};
  }

  void read_block() {
    const std::string_view key = in_.string();
    require_in_block(key.size() == kSortableIdSize);
    const StreamId base = sortable_id(key);

    PackedReader pack(in_, Packing::listpack);
    const std::int64_t declared_live = pack.next_integer();
    const std::int64_t declared_deleted = pack.next_integer();
    names_.clear();
    const std::int64_t name_count = pack.next_integer();
    for (std::int64_t i = 0; i < name_count; ++i) names_.emplace_back(pack.next().text());
    require_in_block(name_count > 0 && pack.next_integer() == 0);

    std::int64_t live = 0;
    std::int64_t deleted = 0;
    bool names_are_shared = false;
    while (!pack.done()) {
      const std::int64_t flags = pack.next_integer();
      const bool shares = (flags & kStreamEntrySharesFields) != 0;
      const StreamId id{base.ms + static_cast<std::uint64_t>(pack.next_integer()),
                        base.seq + static_cast<std::uint64_t>(pack.next_integer())};
      read_fields(pack, shares);
      if ((flags & kStreamEntryDeleted) != 0) {
        ++deleted;
        continue;
      }
      // Our blocks share the names of their first entry. Without a block that starts with the
      // shared names, each entry would get a copy of them, in far more memory than the input has.
      append(id, live++ == 0 || (shares && !names_are_shared));
      names_are_shared |= shares;
    }
    require_in_block(live == declared_live && deleted == declared_deleted);
  }

  void read_fields(PackedReader& pack, bool shares) {
    const std::int64_t pairs = shares ? std::ssize(names_) : pack.next_integer();
    elements_.clear();
    fields_.clear();
    for (std::int64_t i = 0; i < pairs; ++i) {
      fields_.push_back(shares ? std::string_view(names_[i])
                               : elements_.emplace_back(pack.next()).text());
      fields_.push_back(elements_.emplace_back(pack.next()).text());
    }
    require_in_block(pairs > 0 && pack.next_integer() == stream_entry_elements(pairs, shares));
  }

  void append(StreamId id, bool starts_block) {
    require(id > top_id_, "stream entries out of order");
    std::size_t bytes = 0;
    for (const std::string_view field : fields_) bytes += field.size();
    if (bytes > Stream::kMaxEntryBytes) in_.unsupported("a stream entry of over 1 GiB");
    if (stream_ != nullptr) stream_->append(id, fields_, starts_block);
    top_id_ = id;
    ++size_;
  }

  void read_history() {
    require(in_.length() == size_, "a stream whose length is not that of its entries");
    const StreamId last_id = read_id();
    StreamId max_deleted_id;
    std::uint64_t entries_added = size_;
    if (layout_ >= RdbTag::stream_2) {
      read_id();  // The first entry's, which the entries have told.
      max_deleted_id = read_id();
      entries_added = in_.length();
    }
    require(last_id >= top_id_ && entries_added >= size_, "a stream with an impossible history");
    if (stream_ != nullptr) stream_->set_history(last_id, entries_added, max_deleted_id);
  }

  void read_group() {
    StreamGroup* group = nullptr;
    if (const std::string_view name = in_.string(); stream_ != nullptr) {
      group = stream_->add_group(name);
      require(group != nullptr, "a duplicate consumer group");
    }
    const StreamId last_id = read_id();
    const bool counted = layout_ >= RdbTag::stream_2;
    const auto entries_read = counted ? static_cast<std::int64_t>(in_.length()) : kRdbNone;
    if (group != nullptr) {
      group->last_id = last_id;
      // Redis's count turns negative when it overflows, and then tells nothing.
      if (entries_read >= 0) group->entries_read = entries_read;
      if (!counted) group->entries_read = stream_->entries_up_to(last_id);
    }

    Unclaimed unclaimed;
    for (std::uint64_t left = in_.count(); left > 0; --left) {
      const StreamId id = sortable_id(in_.raw(kSortableIdSize));
      const StreamDelivery delivery{.time = read_past_time(), .count = in_.length()};
      require(group == nullptr || unclaimed.emplace(id, delivery).second,
              "a duplicate pending entry");
    }
    for (std::uint64_t left = in_.count(); left > 0; --left) read_consumer(group, unclaimed);
    // Those that XNACK has released, which no consumer has.
    if (layout_ >= RdbTag::stream_5) read_owned(in_.count(), group, nullptr, unclaimed);
    require(unclaimed.empty(), "a pending entry without a consumer");
  }

  void read_consumer(StreamGroup* group, Unclaimed& unclaimed) {
    const std::string name(in_.string());
    const UnixTime seen = read_past_time();
    const UnixTime active = layout_ >= RdbTag::stream_3 ? read_past_time() : seen;
    StreamConsumer* consumer = nullptr;
    if (group != nullptr) {
      consumer = group->add_consumer(name, seen);
      require(consumer != nullptr, "a duplicate consumer");
      if (to_unix_ms(active) != kRdbNone) consumer->active_time = active;
    }
    read_owned(in_.count(), group, consumer, unclaimed);
  }

  void read_owned(std::uint64_t count, StreamGroup* group, StreamConsumer* consumer,
                  Unclaimed& unclaimed) {
    for (; count > 0; --count) {
      const StreamId id = sortable_id(in_.raw(kSortableIdSize));
      if (group == nullptr) continue;
      const auto pending = unclaimed.extract(id);
      require(!pending.empty(), "a consumer's entry that is not pending, or is another's");
      pending.mapped().consumer = consumer;
      group->set_pending(id, pending.mapped());
    }
  }

  // Idle times are worked out from these, and must not overflow.
  UnixTime read_past_time() {
    const UnixTime time = in_.time();
    require(to_unix_ms(time) >= kRdbNone, "a consumer group with a negative time");
    return time;
  }

  void read_idempotence() {
    const std::uint64_t seconds = in_.length();
    const std::uint64_t size = in_.length();
    require(seconds >= 1 && seconds <= IdempotenceLimits::kMaxSeconds && size >= 1 &&
                size <= IdempotenceLimits::kMaxSize,
            "a stream with impossible limits on idempotent IDs");
    const IdempotenceLimits limits{std::chrono::seconds(seconds), size};
    // Redis writes this part for every stream. One that does not use it stays without.
    if (stream_ != nullptr && (stream_->producers() || limits != IdempotenceLimits::of({}))) {
      stream_->ensure_producers().set_limits(limits);
    }
    for (std::uint64_t producers = in_.count(); producers > 0; --producers) {
      const std::string pid(in_.string());
      for (std::uint64_t messages = in_.count(); messages > 0; --messages) {
        const std::string iid(in_.string());
        const StreamId entry = read_id();
        if (stream_ != nullptr) stream_->ensure_producers().remember(pid, iid, entry);
      }
    }
    const std::uint64_t added = in_.length();
    const std::uint64_t duplicates = in_.length();
    if (stream_ == nullptr || (added == 0 && duplicates == 0)) return;
    stream_->ensure_producers().added = added;
    stream_->ensure_producers().duplicates = duplicates;
  }

  RdbReader& in_;
  RdbTag layout_;
  Stream* stream_;
  StreamId top_id_;
  std::uint64_t size_ = 0;
  std::vector<std::string> names_;      // Those that a block's entries may share.
  std::deque<PackedElement> elements_;  // Of one entry; `fields_` points into them.
  std::vector<std::string_view> fields_;
};

}  // namespace

void load_stream(ValueReader& from) {
  StreamReader(from.in(), from.layout(), from.open<Stream>()).read(from.limits());
}

}  // namespace inlay::detail
