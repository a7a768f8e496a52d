#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/types/stream/stream_block.hpp"
#include "storage/types/stream/stream_group.hpp"
#include "storage/types/stream/stream_id.hpp"
#include "storage/types/stream/stream_producers.hpp"

namespace inlay::detail {

extern const ValueType kStreamType;

// What deleting an entry does about the consumer groups that refer to it.
enum class StreamReferences : std::uint8_t {
  keep,     // It stays pending.
  remove,   // It is taken off every pending list.
  respect,  // It is deleted only once every group has read and acknowledged it.
};

struct StreamTrim {
  // The length to come down to, or the lowest ID to keep.
  std::variant<std::uint64_t, StreamId> goal;
  bool whole_blocks = false;
  std::uint64_t limit = 0;  // No block is begun that could take the total past it. Zero: no limit.
  StreamReferences references = StreamReferences::keep;
};

struct StreamTrimmed {
  std::size_t count = 0;
  StreamId up_to;  // No entry above this went, and none up to it that could go was kept.
};

// An append-only log of entries with rising IDs, in packed blocks, and its consumer groups. Unlike
// other collections it may be empty. Used under the command lock.
class Stream final : public CollectionOf<Stream, kStreamType> {
  using Blocks = StreamMap<StreamId, StreamBlock>;

 public:
  // The most bytes in one entry's names and values.
  static constexpr std::size_t kMaxEntryBytes = std::size_t{1} << 30;

  using Groups = StreamMap<StreamBytes, StreamGroup>;
  enum class Order : std::uint8_t { rising, falling };

  // Walks a range: `for (auto entry = stream.read(range); entry.next();)`. It is valid until an
  // entry is added or deleted; so are the views in `fields`, but the span lasts until the next
  // call.
  class Reader {
   public:
    bool next();
    StreamId id() const { return id_; }
    StreamFields fields();

   private:
    friend class Stream;
    Reader(const Blocks& blocks, StreamRange range, Order order);
    bool step_up();
    bool step_down();

    const Blocks* blocks_;
    Blocks::const_iterator block_;
    StreamBlock::Position boundary_ = 0;  // Between what has been read and what has not.
    StreamBlock::Position current_ = 0;
    StreamRange range_;
    Order order_;
    StreamId id_;
    std::vector<std::string_view> fields_;
  };

  explicit Stream(Heap& heap) : CollectionOf(heap), blocks_(heap), groups_(heap) {}

  std::size_t size() const override { return size_; }
  std::string_view encoding() const override { return "stream"; }
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  std::size_t free_effort() const override;
  bool free_incrementally(std::size_t elements) noexcept override;

  // `id` is above `last_id()`, and becomes it.
  void append(StreamId id, StreamFields fields, const PackLimits& limits);
  // The same for a loader, which knows where blocks begin. It sets the history afterwards.
  void append(StreamId id, StreamFields fields, bool starts_block);
  // Deletes one entry, whatever refers to it, and records it in `max_deleted_id`.
  bool erase(StreamId id) noexcept;
  StreamTrimmed trim(const StreamTrim& trim) noexcept;

  Reader read(StreamRange range = {}, Order order = Order::rising) const {
    return {blocks_, range, order};
  }
  std::size_t count(StreamRange range, std::size_t at_most) const;
  bool contains(StreamId id) const { return read({id, id}).next(); }
  // Of the first and the last entry present; 0-0 when there is none.
  StreamId first_id() const;
  StreamId top_id() const;

  // The blocks that hold entries, and the entries of the first such block that has any from `from`
  // on. To walk them all, go on from the ID after each range's last.
  std::size_t block_count() const;
  std::optional<StreamRange> next_block(StreamId from) const;

  // All the blocks, empty ones too.
  std::size_t index_size() const { return blocks_.size(); }

  // What the stream remembers of entries that may be gone. `last_id` is not below `top_id()`, nor
  // `entries_added` below `size()`.
  StreamId last_id() const { return last_id_; }
  std::uint64_t entries_added() const { return entries_added_; }
  StreamId max_deleted_id() const { return max_deleted_id_; }
  void set_history(StreamId last_id, std::uint64_t entries_added, StreamId max_deleted_id);

  // In the order of their names' bytes. A group's address is fixed.
  const Groups& groups() const { return groups_; }
  const StreamGroup* find_group(std::string_view name) const;
  StreamGroup* find_group(std::string_view name);
  // Null if the name is taken.
  StreamGroup* add_group(std::string_view name);
  bool erase_group(std::string_view name) noexcept;

  // The entries that XNACK has released, in all the groups.
  std::size_t released_count() const { return released_count_; }
  // Whether some group has yet to read `id`, or has it pending.
  bool is_referenced(StreamId id) const;
  // Takes `id` off every pending list. False if it was on none.
  bool remove_references(StreamId id) noexcept;

  // Moves a group past `id`, the next entry that it has not read.
  void advance(StreamGroup& group, StreamId id) const;
  // How many entries the group has yet to read, unless deletions hide that.
  std::optional<std::int64_t> lag(const StreamGroup& group) const;
  // How many of all the entries ever added lie up to `id`, if that can be told without counting.
  std::optional<std::int64_t> entries_up_to(StreamId id) const;

  // Null while the stream has the standard limits and has never been given an idempotent ID.
  const StreamProducers* producers() const { return producers_.get(); }
  StreamProducers& ensure_producers();
  IdempotenceLimits idempotence_limits() const {
    return producers_ ? producers_->limits() : IdempotenceLimits::of({});
  }
  // For a new stream, which takes its limits on idempotent IDs from the server's settings.
  void adopt_settings(const PackLimits& settings);

 private:
  struct DestroyProducers {
    void operator()(StreamProducers* producers) const noexcept;
  };

  Blocks::iterator erase_block(Blocks::iterator block) noexcept;
  void trim_entries(StreamBlock& block, const StreamTrim& trim, StreamId& up_to) noexcept;
  void remove_references(const StreamBlock& block, StreamId last) noexcept;
  bool has_holes_from(StreamId id) const;

  Blocks blocks_;  // By the ID that each began with. Trimming by ID can leave one empty.
  std::size_t released_count_ = 0;
  Groups groups_;
  std::unique_ptr<StreamProducers, DestroyProducers> producers_;
  std::size_t size_ = 0;
  std::size_t buffer_bytes_ = 0;
  StreamId last_id_;
  StreamId max_deleted_id_;
  std::uint64_t entries_added_ = 0;
};

}  // namespace inlay::detail
