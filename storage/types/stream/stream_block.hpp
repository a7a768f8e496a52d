#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/heap.hpp"
#include "storage/types/stream/stream_id.hpp"

namespace inlay::detail {

// An entry's names and values, alternating: at least one pair.
using StreamFields = std::span<const std::string_view>;

using StreamBytes = std::basic_string<char, std::char_traits<char>, HeapAllocator<char>>;

// A run of stream entries in one buffer, readable in both directions. IDs are stored relative to
// the first, and entries with the first one's field names do not repeat them.
//
// Approximate trimming removes whole blocks, so users can see where blocks end. A block therefore
// fills up when Redis's would: it counts erased entries, and bytes as Redis would lay them out.
// A failed allocation changes nothing. Used under the command lock.
class StreamBlock {
 public:
  // An entry's place in the buffer, valid until the block changes.
  using Position = std::size_t;

  StreamBlock(Heap& heap, StreamId id, StreamFields fields);
  StreamBlock(Heap& heap, const StreamBlock& other);

  std::size_t size() const { return size_; }
  std::size_t buffer_size() const { return bytes_.capacity(); }
  // The last ID appended, even if it has been erased since.
  StreamId last_id() const { return last_id_; }

  // A limit of zero is no limit.
  bool has_room(StreamFields fields, std::size_t max_entries, std::size_t max_bytes) const;
  void append(StreamId id, StreamFields fields);
  // Returns the position of the following entry.
  Position erase(Position position) noexcept;
  void shrink_to_fit() { bytes_.shrink_to_fit(); }

  Position begin() const { return begin_; }
  Position end() const { return bytes_.size(); }
  Position after(Position position) const;
  Position before(Position position) const;
  // The first entry whose ID is at least `id`.
  Position lower_bound(StreamId id) const;

  StreamId id_at(Position position) const;
  // Of the last entry present; there must be one.
  StreamId top_id() const { return id_at(before(end())); }
  void read_fields(Position position, std::vector<std::string_view>& fields) const;

 private:
  bool has_shared_names(StreamFields fields) const;

  StreamBytes bytes_;  // The shared names, a gap left by entries erased at the front, the entries.
  StreamId base_id_;
  StreamId last_id_;
  Position begin_ = 0;
  std::size_t size_ = 0;
  std::size_t appended_ = 0;
  std::size_t nominal_bytes_ = 0;  // In Redis's layout, less its two counters.
};

}  // namespace inlay::detail
