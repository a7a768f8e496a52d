#include "storage/types/list/list.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace inlay::detail {

// `list-max-listpack-size`: a count of items if positive, else a step on a scale of sizes.
struct List::ChunkLimits {
  // Just under a power of two, so that whole chunks fill a slab behind its header.
  static constexpr std::size_t kSizeUnit = 1920;

  explicit ChunkLimits(const PackLimits& limits) {
    if (limits.list_size >= 0) {
      items = static_cast<std::size_t>(std::max<std::int64_t>(limits.list_size, 1));
    } else {
      size = kSizeUnit << -std::max<std::int64_t>(limits.list_size, -5);
    }
  }

  bool allow(std::size_t count, std::size_t item_bytes) const {
    return count <= items && ListChunk::size_for(item_bytes) <= size;
  }
  bool allow_one_more(const ListChunk& chunk, std::size_t bytes) const {
    return allow(chunk.count() + 1, chunk.item_bytes() + bytes);
  }

  std::size_t items = SIZE_MAX;
  std::size_t size = 4 * kSizeUnit;
};

namespace {

// Below this, a chunk's free room is not worth a move.
constexpr std::size_t kNegligibleRoom = 256;

std::size_t spare(const ListChunk& chunk) {
  return chunk.room(ListEnd::front) + chunk.room(ListEnd::back);
}

bool is_sparse(const ListChunk& chunk) { return chunk.item_bytes() < chunk.size() / 2; }

ListChunk* create_exact(Heap& heap, std::size_t item_bytes) {
  return ListChunk::create(heap, Heap::good_size(ListChunk::size_for(item_bytes)), 0);
}

void append_all(ListChunk& target, const ListChunk& source) {
  target.append(source, source.begin(), source.end(), source.count());
}

std::size_t erase_equal(ListChunk& chunk, std::string_view item, ListEnd side, std::size_t most) {
  std::size_t erased = 0;
  if (side == ListEnd::front) {
    for (auto at = chunk.begin(); erased < most && !chunk.is_end(at);) {
      const bool equal = chunk.item(at) == item;
      at = equal ? chunk.erase(at, chunk.after(at), 1) : chunk.after(at);
      erased += equal ? 1 : 0;
    }
  } else {
    for (auto at = chunk.end(); erased < most && !chunk.is_begin(at);) {
      const auto candidate = chunk.before(at);
      const bool equal = chunk.item(candidate) == item;
      at = equal ? chunk.erase(candidate, at, 1) : candidate;
      erased += equal ? 1 : 0;
    }
  }
  return erased;
}

}  // namespace

List::~List() {
  while (head_ != nullptr) drop(head_);
}

List::Place List::locate(std::size_t index) const {
  if (directory_ != nullptr && directory_->is_current()) return directory_->locate(head_, index);
  ListChunk* chunk = head_;
  std::size_t steps = 0;
  if (index < size_ / 2) {
    for (; index >= chunk->count(); chunk = chunk->next, ++steps) index -= chunk->count();
  } else {
    std::size_t first = size_;
    for (; first > index; first -= chunk->count(), ++steps) chunk = chunk->previous;
    index -= first;
  }
  count_walk(steps);
  return {chunk, index};
}

void List::count_walk(std::size_t steps) const noexcept {
  constexpr std::size_t kLongWalk = 32;
  if (steps < kLongWalk) return;
  try {
    if (directory_ == nullptr) {
      directory_ = new (heap().allocate(sizeof(ListDirectory))) ListDirectory(heap());
    }
    directory_->count_walk(head_, steps);
  } catch (const std::bad_alloc&) {
    // The next one walks again.
  }
}

List::Iterator List::at(std::size_t index) const {
  const Place place = locate(index);
  return {place.chunk, place.chunk->seek(place.index)};
}

std::string_view List::peek(ListEnd side) const {
  const ListChunk& chunk = *outermost(side);
  return chunk.item(side == ListEnd::front ? chunk.begin() : chunk.before(chunk.end()));
}

// A null `previous` means the front.
void List::link_after(ListChunk* previous, ListChunk* chunk) noexcept {
  clear_directory();
  ListChunk* const last = head_ != nullptr ? head_->previous : chunk;
  ListChunk*& link = previous != nullptr ? previous->next : head_;
  chunk->next = link;
  chunk->previous = previous != nullptr ? previous : last;
  link = chunk;
  (chunk->next != nullptr ? chunk->next : head_)->previous = chunk;
}

void List::drop(ListChunk* chunk) noexcept {
  (chunk->next != nullptr ? chunk->next : head_)->previous = chunk->previous;
  (chunk == head_ ? head_ : chunk->previous->next) = chunk->next;
  chunk->destroy(heap());
  clear_directory();
  if (directory_ != nullptr && head_->next == nullptr) {
    std::destroy_at(directory_);
    heap().free(std::exchange(directory_, nullptr), sizeof(ListDirectory));
  }
}

ListChunk* List::relocate(ListChunk* chunk, std::size_t size, std::size_t front_room) {
  ListChunk* moved = ListChunk::create(heap(), size, front_room);
  append_all(*moved, *chunk);
  link_after(chunk, moved);
  drop(chunk);
  return moved;
}

// The far side keeps up to half of the new room, so pushes to alternate ends do not move it again.
ListChunk* List::grow(ListChunk* chunk, ListEnd side, std::size_t bytes,
                      const ChunkLimits& limits) {
  const std::size_t item_bytes = chunk->item_bytes() + bytes;
  const std::size_t size =
      Heap::good_size(std::min(ListChunk::size_for(item_bytes + item_bytes / 2), limits.size));
  const std::size_t extra = size - ListChunk::size_for(item_bytes);
  const ListEnd far_side = side == ListEnd::front ? ListEnd::back : ListEnd::front;
  const std::size_t far_room = std::min(chunk->room(far_side), extra / 2);
  return relocate(chunk, size, side == ListEnd::front ? bytes + extra - far_room : far_room);
}

ListChunk* List::tighten(ListChunk* chunk) noexcept {
  if (spare(*chunk) < std::max(kNegligibleRoom, chunk->size() / 8)) return chunk;
  const std::size_t size = Heap::good_size(ListChunk::size_for(chunk->item_bytes()));
  try {
    return size < chunk->size() ? relocate(chunk, size, 0) : chunk;
  } catch (const std::bad_alloc&) {
    return chunk;
  }
}

// Returns the chunk at `side`, with room there for an item of `bytes`.
ListChunk* List::make_room(ListEnd side, std::size_t bytes, const ChunkLimits& limits) {
  ListChunk* full = outermost(side);
  std::size_t size = ListChunk::size_for(bytes);
  if (full != nullptr) {
    // Sliding a nearly full chunk would buy only a few pushes.
    const bool crowded = full->size() >= limits.size && spare(*full) < limits.size / 8;
    if (!crowded && limits.allow_one_more(*full, bytes)) return grow(full, side, bytes, limits);
    full = tighten(full);
    // A list that has filled two chunks is likely to fill a third.
    if (crowded && head_->next != nullptr && bytes < limits.size / 8) size = limits.size;
  }
  size = Heap::good_size(size);
  const bool front = side == ListEnd::front;
  ListChunk* chunk = ListChunk::create(heap(), size, front ? size - ListChunk::size_for(0) : 0);
  link_after(front ? nullptr : full, chunk);
  return chunk;
}

void List::push(ListEnd side, std::string_view item, const PackLimits& limits) {
  const ChunkLimits chunk_limits(limits);
  const std::size_t bytes = ListChunk::footprint(item);
  ListChunk* chunk = outermost(side);
  if (chunk == nullptr || chunk->room(side) < bytes || chunk->count() >= chunk_limits.items) {
    chunk = make_room(side, bytes, chunk_limits);
  }
  chunk->insert(side == ListEnd::front ? chunk->begin() : chunk->end(), item, side);
  ++size_;
}

void List::pop(ListEnd side, std::size_t count) noexcept {
  size_ -= count;
  ListChunk* chunk = outermost(side);
  while (count > 0 && count >= chunk->count()) {
    count -= chunk->count();
    drop(chunk);
    chunk = outermost(side);
  }
  if (count == 0) return;
  if (side == ListEnd::front) {
    chunk->erase(chunk->begin(), chunk->seek(count), count);
  } else {
    chunk->erase(chunk->seek(chunk->count() - count), chunk->end(), count);
  }
  if (head_->next == nullptr && is_sparse(*chunk)) tighten(chunk);
}

// Moves the items from `index` on to a chunk of their own.
void List::split(ListChunk* chunk, std::size_t index) {
  const ListChunk::Position from = chunk->seek(index);
  const std::size_t count = chunk->count() - index;
  ListChunk* rest = create_exact(heap(), chunk->end().offset - from.offset);
  rest->append(*chunk, from, chunk->end(), count);
  chunk->erase(from, chunk->end(), count);
  link_after(chunk, rest);
}

void List::insert(std::size_t index, std::string_view item, const PackLimits& limits) {
  if (index == 0) return push(ListEnd::front, item, limits);
  if (index == size_) return push(ListEnd::back, item, limits);

  const ChunkLimits chunk_limits(limits);
  const std::size_t bytes = ListChunk::footprint(item);
  auto [chunk, offset] = locate(index);
  clear_directory();
  if (offset == 0 && chunk_limits.allow_one_more(*chunk->previous, bytes)) {
    chunk = chunk->previous;
    offset = chunk->count();
  }
  if (chunk_limits.allow_one_more(*chunk, bytes)) {
    const ListEnd side = chunk->room(ListEnd::front) >= bytes ? ListEnd::front : ListEnd::back;
    if (chunk->room(side) < bytes) chunk = grow(chunk, side, bytes, chunk_limits);
    chunk->insert(chunk->seek(offset), item, side);
    ++size_;
    return;
  }

  // The item gets a chunk to itself, and then it and the cut ends join what they can.
  ListChunk* left = offset == 0 ? chunk->previous : chunk;
  if (offset > 0) split(chunk, offset);
  ListChunk* middle = create_exact(heap(), bytes);
  middle->insert(middle->end(), item, ListEnd::back);
  link_after(left, middle);
  ++size_;
  merge_next(middle->next, chunk_limits);
  middle = merge_next(middle, chunk_limits);
  merge_next(tighten(settle(middle->previous, ListEnd::front, chunk_limits)), chunk_limits);
}

void List::replace(std::size_t index, std::string_view item, const PackLimits& limits) {
  const auto [chunk, offset] = locate(index);
  const ListChunk::Position place = chunk->seek(offset);
  if (chunk->item(place).size() == item.size()) return chunk->overwrite(place, item);
  // Where the chunk has room for both items, no other chunk's position changes.
  for (const ListEnd side : {ListEnd::back, ListEnd::front}) {
    if (chunk->room(side) < ListChunk::footprint(item)) continue;
    chunk->insert(place, item, side);
    const ListChunk::Position old = chunk->seek(offset + 1);
    chunk->erase(old, chunk->after(old), 1);
    if (is_sparse(*chunk)) settle(chunk, ListEnd::front, ChunkLimits(limits));
    return;
  }
  insert(index, item, limits);
  const Iterator old = at(index + 1);
  clear_directory();
  old.chunk_->erase(old.at_, old.chunk_->after(old.at_), 1);
  --size_;
  settle(old.chunk_, ListEnd::front, ChunkLimits(limits));
}

// Joins a chunk and the next if the result has room to spare. Returns what holds the chunk's items.
ListChunk* List::merge_next(ListChunk* chunk, const ChunkLimits& limits) noexcept {
  ListChunk* next = chunk->next;
  if (next == nullptr) return chunk;
  const std::size_t bytes = chunk->item_bytes() + next->item_bytes();
  if (!limits.allow(chunk->count() + next->count(), bytes + bytes / 4)) return chunk;
  try {
    if (chunk->room(ListEnd::back) < next->item_bytes()) {
      chunk = relocate(chunk, Heap::good_size(ListChunk::size_for(bytes)), 0);
    }
  } catch (const std::bad_alloc&) {
    return chunk;
  }
  append_all(*chunk, *next);
  drop(next);
  return chunk;
}

// Tidies a chunk that has lost items, touching no neighbour but the one towards `side`. Returns
// what holds its items, or null if it had none.
ListChunk* List::settle(ListChunk* chunk, ListEnd side, const ChunkLimits& limits) noexcept {
  if (chunk->count() == 0) {
    drop(chunk);
    return nullptr;
  }
  if (side == ListEnd::back) {
    chunk = merge_next(chunk, limits);
  } else if (ListChunk* previous = predecessor(chunk)) {
    const std::size_t count = previous->count();
    previous = merge_next(previous, limits);
    if (previous->count() > count) chunk = previous;
  }
  return is_sparse(*chunk) ? tighten(chunk) : chunk;
}

std::size_t List::remove(std::string_view item, ListEnd side, std::size_t most,
                         const PackLimits& limits) noexcept {
  const ChunkLimits chunk_limits(limits);
  std::size_t removed = 0;
  clear_directory();
  for (ListChunk* chunk = outermost(side); chunk != nullptr && removed < most;) {
    ListChunk* following = side == ListEnd::front ? chunk->next : predecessor(chunk);
    const std::size_t erased = erase_equal(*chunk, item, side, most - removed);
    if (erased > 0) settle(chunk, side, chunk_limits);
    removed += erased;
    chunk = following;
  }
  size_ -= removed;
  return removed;
}

std::string_view List::encoding() const {
  const bool small = head_ == nullptr || (head_->next == nullptr &&
                                          ChunkLimits(PackLimits{}).allow(0, head_->item_bytes()));
  return small ? "listpack" : "quicklist";
}

std::size_t List::memory_usage() const {
  std::size_t bytes = 0;
  if (directory_ != nullptr && directory_->is_current()) {
    bytes = directory_->chunk_bytes();
  } else {
    std::size_t steps = 0;
    for (const ListChunk* chunk = head_; chunk != nullptr; chunk = chunk->next, ++steps) {
      bytes += chunk->size();
    }
    count_walk(steps);
  }
  return sizeof(List) + bytes + (directory_ != nullptr ? directory_->memory_usage() : 0);
}

Owned<> List::clone() const {
  Owned<List> copy = make_collection<List>(heap());
  for (const ListChunk* chunk = head_; chunk != nullptr; chunk = chunk->next) {
    ListChunk* twin = create_exact(heap(), chunk->item_bytes());
    append_all(*twin, *chunk);
    copy->link_after(copy->outermost(ListEnd::back), twin);
  }
  copy->size_ = size_;
  return copy;
}

bool List::free_incrementally(std::size_t elements) noexcept {
  // A chunk goes in one step however many items it holds, at the cost of a few small blocks.
  constexpr std::size_t kChunkCost = 16;
  for (std::size_t done = 0; head_ != nullptr && done < elements; done += kChunkCost) drop(head_);
  return head_ == nullptr;
}

}  // namespace inlay::detail
