#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <new>
#include <vector>

#include "storage/types/list/list_chunk.hpp"

namespace inlay::detail {

// Where each chunk of a long list begins, so that an index needs no walk along the chain. Positions
// count from the second chunk, so a push or a pop within the first or the last leaves them true.
// Any other change clears them. They are worked out again only once the walks since then have cost
// more than that does. Used under the command lock.
class ListDirectory {
 public:
  struct Place {
    ListChunk* chunk;
    std::size_t index;
  };

  explicit ListDirectory(Heap& heap) : marks_(heap) {}

  bool is_current() const { return !marks_.empty(); }
  // These two need it to be current.
  std::size_t chunk_bytes() const { return chunk_bytes_; }
  Place locate(ListChunk* head, std::size_t index) const {
    if (index < head->count()) return {head, index};
    index -= head->count();
    const Mark& mark = *std::prev(std::ranges::upper_bound(marks_, index, {}, &Mark::first));
    return {mark.chunk, index - mark.first};
  }

  void clear() noexcept {
    if (is_current()) chunk_count_ = marks_.size();
    marks_.clear();
  }
  // After a walk of so many steps along a list of at least two chunks.
  void count_walk(ListChunk* head, std::size_t steps) noexcept {
    steps_ += steps;
    if (steps_ <= 4 * chunk_count_) return;
    steps_ = 0;
    try {
      fill(head);
    } catch (const std::bad_alloc&) {
      marks_.clear();
    }
  }

  std::size_t memory_usage() const {
    const std::size_t bytes = marks_.capacity() * sizeof(Mark);
    return sizeof(ListDirectory) + (bytes > 0 ? Heap::good_size(bytes) : 0);
  }

 private:
  struct Mark {
    ListChunk* chunk;
    std::size_t first;
  };

  void fill(ListChunk* head) {
    chunk_bytes_ = head->size();
    std::size_t first = 0;
    for (ListChunk* chunk = head->next; chunk != nullptr; chunk = chunk->next) {
      marks_.push_back({chunk, first});
      first += chunk->count();
      chunk_bytes_ += chunk->size();
    }
  }

  std::vector<Mark, HeapAllocator<Mark>> marks_;
  std::size_t chunk_bytes_ = 0;
  std::size_t chunk_count_ = 0;  // When it was last current.
  std::size_t steps_ = 0;        // Walked since then.
};

}  // namespace inlay::detail
