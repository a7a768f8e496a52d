#pragma once

#include <cstddef>
#include <iterator>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/types/list/list_chunk.hpp"
#include "storage/types/list/list_directory.hpp"

namespace inlay::detail {

extern const ValueType kListType;

// A sequence of byte strings, kept as a chain of packed chunks: pushing and popping take constant
// time at both ends. A failed allocation leaves the items as they were. Views and iterators last
// until the list changes, and no argument may point into the list itself. Used under the command
// lock.
class List final : public CollectionOf<List, kListType> {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = std::string_view;

    Iterator() = default;

    std::string_view operator*() const { return chunk_->item(at_); }
    Iterator& operator++() {
      at_ = chunk_->after(at_);
      if (chunk_->is_end(at_)) *this = first_of(chunk_->next);
      return *this;
    }
    // From an item, never from `end()`. Before the first comes the last.
    Iterator& operator--() {
      if (chunk_->is_begin(at_)) *this = {chunk_->previous, chunk_->previous->end()};
      at_ = chunk_->before(at_);
      return *this;
    }
    bool operator==(const Iterator& other) const {
      return chunk_ == other.chunk_ && at_.offset == other.at_.offset;
    }

   private:
    friend class List;
    Iterator(ListChunk* chunk, ListChunk::Position at) : chunk_(chunk), at_(at) {}
    static Iterator first_of(ListChunk* chunk) {
      return chunk != nullptr ? Iterator(chunk, chunk->begin()) : Iterator();
    }

    ListChunk* chunk_ = nullptr;
    ListChunk::Position at_{};
  };

  explicit List(Heap& heap) : CollectionOf(heap) {}
  ~List() override;

  Iterator begin() const { return Iterator::first_of(head_); }
  Iterator end() const { return {}; }
  // Null if the list is empty. The others follow by `next`.
  const ListChunk* first_chunk() const { return head_; }
  // Every index is below `size()`; `insert` also takes `size()`.
  Iterator at(std::size_t index) const;
  // The list is not empty.
  std::string_view peek(ListEnd side) const;

  void push(ListEnd side, std::string_view item, const PackLimits& limits);
  // `count` is at most `size()`.
  void pop(ListEnd side, std::size_t count = 1) noexcept;
  void insert(std::size_t index, std::string_view item, const PackLimits& limits);
  void replace(std::size_t index, std::string_view item, const PackLimits& limits);
  // Removes up to `most` items equal to `item`, those nearest to `side` first. Returns how many.
  std::size_t remove(std::string_view item, ListEnd side, std::size_t most,
                     const PackLimits& limits) noexcept;

  std::size_t size() const override { return size_; }
  std::string_view encoding() const override;
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t elements) noexcept override;

 private:
  struct ChunkLimits;
  using Place = ListDirectory::Place;

  ListChunk* outermost(ListEnd side) const {
    return side == ListEnd::front || head_ == nullptr ? head_ : head_->previous;
  }
  ListChunk* predecessor(const ListChunk* chunk) const {
    return chunk == head_ ? nullptr : chunk->previous;
  }
  Place locate(std::size_t index) const;
  void count_walk(std::size_t steps) const noexcept;
  void clear_directory() noexcept {
    if (directory_ != nullptr) directory_->clear();
  }
  void link_after(ListChunk* previous, ListChunk* chunk) noexcept;
  [[gnu::noinline]] void drop(ListChunk* chunk) noexcept;

  [[gnu::noinline]] ListChunk* make_room(ListEnd side, std::size_t bytes,
                                         const ChunkLimits& limits);
  ListChunk* relocate(ListChunk* chunk, std::size_t size, std::size_t front_room);
  ListChunk* grow(ListChunk* chunk, ListEnd side, std::size_t bytes, const ChunkLimits& limits);
  void split(ListChunk* chunk, std::size_t index);
  [[gnu::noinline]] ListChunk* tighten(ListChunk* chunk) noexcept;
  ListChunk* merge_next(ListChunk* chunk, const ChunkLimits& limits) noexcept;
  ListChunk* settle(ListChunk* chunk, ListEnd side, const ChunkLimits& limits) noexcept;

  // No chunk is empty. The first one's `previous` is the last one, whose `next` is null.
  ListChunk* head_ = nullptr;
  std::size_t size_ = 0;
  // On the heap, from the first long walk until the list is down to one chunk.
  mutable ListDirectory* directory_ = nullptr;
};

}  // namespace inlay::detail
