#include "storage/types/stream/stream.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace inlay::detail {
namespace {

// The one block that can hold `id`, or the first if all begin after it.
template <class Blocks>
auto block_for(Blocks& blocks, StreamId id) {
  const auto following = blocks.upper_bound(id);
  return following == blocks.begin() ? following : std::prev(following);
}

// The counters are set by clients, so their arithmetic must be able to wrap.
std::int64_t difference(std::uint64_t from, std::uint64_t taken) {
  return static_cast<std::int64_t>(from - taken);
}

}  // namespace

Stream::Reader::Reader(const Blocks& blocks, StreamRange range, Order order)
    : blocks_(&blocks),
      block_(block_for(blocks, order == Order::rising ? range.first : range.last)),
      range_(range),
      order_(order) {
  if (block_ == blocks.end()) return;
  const auto boundary = order == Order::rising ? range.first : range.last.next();
  boundary_ = boundary ? block_->second.lower_bound(*boundary) : block_->second.end();
}

bool Stream::Reader::next() {
  if (block_ == blocks_->end()) return false;
  if (!(order_ == Order::rising ? step_up() : step_down())) return false;
  id_ = block_->second.id_at(current_);
  return range_.first <= id_ && id_ <= range_.last;
}

bool Stream::Reader::step_up() {
  while (boundary_ == block_->second.end()) {
    if (++block_ == blocks_->end()) return false;
    boundary_ = block_->second.begin();
  }
  current_ = std::exchange(boundary_, block_->second.after(boundary_));
  return true;
}

bool Stream::Reader::step_down() {
  while (boundary_ == block_->second.begin()) {
    if (block_ == blocks_->begin()) return false;
    boundary_ = (--block_)->second.end();
  }
  current_ = boundary_ = block_->second.before(boundary_);
  return true;
}

StreamFields Stream::Reader::fields() {
  block_->second.read_fields(current_, fields_);
  return fields_;
}

std::size_t Stream::memory_usage() const {
  std::size_t bytes = sizeof(Stream) + buffer_bytes_ + blocks_.size() * kTreeNodeSize<Blocks>;
  for (const auto& [name, group] : groups_) {
    bytes += kTreeNodeSize<Groups> + name.size() + group.memory_usage();
  }
  return bytes + (producers_ ? producers_->memory_usage() : 0);
}

Owned<> Stream::clone() const {
  auto copy = make_collection<Stream>(heap());
  for (const auto& [id, block] : blocks_) {
    const auto added = copy->blocks_.try_emplace(copy->blocks_.end(), id, heap(), block);
    copy->buffer_bytes_ += added->second.buffer_size();
  }
  copy->size_ = size_;
  copy->set_history(last_id_, entries_added_, max_deleted_id_);
  for (const auto& [name, group] : groups_) copy->add_group(name)->copy_from(group);
  if (producers_) copy->ensure_producers().copy_from(*producers_);
  return copy;
}

std::size_t Stream::free_effort() const {
  std::size_t effort = size();
  for (const auto& [name, group] : groups_) {
    effort += 1 + group.pending().size() + group.consumers().size();
  }
  return effort;
}

bool Stream::free_incrementally(std::size_t elements) noexcept {
  for (; elements > 0 && !blocks_.empty(); --elements) erase_block(blocks_.begin());
  while (elements > 0 && !groups_.empty() && groups_.begin()->second.free_incrementally(elements)) {
    groups_.erase(groups_.begin());
    if (elements > 0) --elements;
  }
  const bool has_producers = producers_ && !producers_->free_incrementally(elements);
  return blocks_.empty() && groups_.empty() && !has_producers;
}

void Stream::DestroyProducers::operator()(StreamProducers* producers) const noexcept {
  Heap& owner = producers->heap();
  std::destroy_at(producers);
  owner.free(producers, sizeof(StreamProducers));
}

StreamProducers& Stream::ensure_producers() {
  if (!producers_) producers_ = make_on_heap<StreamProducers, decltype(producers_)>(heap());
  return *producers_;
}

void Stream::adopt_settings(const PackLimits& settings) {
  const auto limits = IdempotenceLimits::of(settings);
  if (limits != IdempotenceLimits::of({})) ensure_producers().set_limits(limits);
}

void Stream::append(StreamId id, StreamFields fields, const PackLimits& limits) {
  const bool fits =
      !blocks_.empty() && blocks_.rbegin()->second.has_room(fields, limits.stream_node_entries,
                                                            limits.stream_node_bytes);
  append(id, fields, !fits);
}

void Stream::append(StreamId id, StreamFields fields, bool starts_block) {
  StreamBlock* last = blocks_.empty() ? nullptr : &blocks_.rbegin()->second;
  const std::size_t old_size = last ? last->buffer_size() : 0;
  if (last && !starts_block) {
    last->append(id, fields);
  } else {
    const auto added = blocks_.try_emplace(blocks_.end(), id, heap(), id, fields);
    buffer_bytes_ += added->second.buffer_size();
    if (last) last->shrink_to_fit();
  }
  if (last) buffer_bytes_ += last->buffer_size() - old_size;
  ++size_;
  ++entries_added_;
  last_id_ = id;
}

Stream::Blocks::iterator Stream::erase_block(Blocks::iterator block) noexcept {
  size_ -= block->second.size();
  buffer_bytes_ -= block->second.buffer_size();
  return blocks_.erase(block);
}

bool Stream::erase(StreamId id) noexcept {
  const auto found = block_for(blocks_, id);
  if (found == blocks_.end()) return false;
  StreamBlock& block = found->second;
  const StreamBlock::Position position = block.lower_bound(id);
  if (position == block.end() || block.id_at(position) != id) return false;

  block.erase(position);
  --size_;
  if (block.size() == 0) erase_block(found);
  max_deleted_id_ = std::max(max_deleted_id_, id);
  return true;
}

StreamTrimmed Stream::trim(const StreamTrim& trim) noexcept {
  StreamId up_to;
  const std::size_t old_size = size_;
  const auto* max_length = std::get_if<std::uint64_t>(&trim.goal);
  const auto* min_id = std::get_if<StreamId>(&trim.goal);
  const bool keeps_references = trim.references == StreamReferences::keep;

  for (auto place = blocks_.begin(); place != blocks_.end();) {
    StreamBlock& block = place->second;
    if (max_length && size_ <= *max_length) break;
    if (trim.limit != 0 && old_size - size_ + block.size() > trim.limit) break;

    const bool all_due =
        max_length ? size_ - block.size() >= *max_length : block.last_id() < *min_id;
    if (!all_due) {
      if (!trim.whole_blocks || !keeps_references) trim_entries(block, trim, up_to);
      break;
    }
    if (!keeps_references) {
      trim_entries(block, trim, up_to);
    } else if (block.size() > 0) {
      up_to = block.top_id();
    }
    place = keeps_references || block.size() == 0 ? erase_block(place) : std::next(place);
  }
  return {old_size - size_, up_to};
}

void Stream::trim_entries(StreamBlock& block, const StreamTrim& trim, StreamId& up_to) noexcept {
  const auto* max_length = std::get_if<std::uint64_t>(&trim.goal);
  const auto* min_id = std::get_if<StreamId>(&trim.goal);
  const auto is_done = [&](std::size_t length, StreamId id) {
    return max_length ? length <= *max_length : id >= *min_id;
  };
  if (trim.references == StreamReferences::remove) {
    std::optional<StreamId> last;
    std::size_t length = size_;
    for (auto at = block.begin(); at != block.end() && !is_done(length--, block.id_at(at));
         at = block.after(at)) {
      last = block.id_at(at);
    }
    if (last) remove_references(block, *last);
  }
  for (auto position = block.begin(); position != block.end();) {
    const StreamId id = block.id_at(position);
    if (is_done(size_, id)) return;
    if (trim.references == StreamReferences::respect && is_referenced(id)) {
      position = block.after(position);
      continue;
    }
    up_to = id;
    position = block.erase(position);
    --size_;
  }
}

std::size_t Stream::count(StreamRange range, std::size_t at_most) const {
  std::size_t found = 0;
  for (Reader entry = read(range); found < at_most && entry.next();) ++found;
  return found;
}

StreamId Stream::first_id() const {
  Reader entry = read();
  return entry.next() ? entry.id() : StreamId{};
}

StreamId Stream::top_id() const {
  Reader entry = read({}, Order::falling);
  return entry.next() ? entry.id() : StreamId{};
}

std::size_t Stream::block_count() const {
  return std::ranges::count_if(blocks_, [](const auto& item) { return item.second.size() > 0; });
}

std::optional<StreamRange> Stream::next_block(StreamId from) const {
  Reader entry = read({.first = from});
  if (!entry.next()) return std::nullopt;
  return StreamRange{entry.id(), entry.block_->second.top_id()};
}

void Stream::set_history(StreamId last_id, std::uint64_t entries_added, StreamId max_deleted_id) {
  // New entries must not sort before the block that they go into.
  while (!blocks_.empty() && blocks_.rbegin()->first > last_id)
    erase_block(std::prev(blocks_.end()));
  last_id_ = last_id;
  entries_added_ = entries_added;
  max_deleted_id_ = max_deleted_id;
}

const StreamGroup* Stream::find_group(std::string_view name) const {
  const auto found = groups_.find(name);
  return found == groups_.end() ? nullptr : &found->second;
}

StreamGroup* Stream::find_group(std::string_view name) {
  return const_cast<StreamGroup*>(std::as_const(*this).find_group(name));
}

StreamGroup* Stream::add_group(std::string_view name) {
  const auto [place, added] =
      groups_.try_emplace(StreamBytes(name, heap()), heap(), released_count_);
  return added ? &place->second : nullptr;
}

bool Stream::erase_group(std::string_view name) noexcept {
  const auto found = groups_.find(name);
  if (found == groups_.end()) return false;
  groups_.erase(found);
  return true;
}

bool Stream::is_referenced(StreamId id) const {
  return std::ranges::any_of(groups_, [id](const auto& item) {
    return item.second.last_id < id || item.second.pending().contains(id);
  });
}

bool Stream::remove_references(StreamId id) noexcept {
  bool removed = false;
  for (auto& [name, group] : groups_) removed |= group.acknowledge(id);
  return removed;
}

// For the block's entries up to `last`. Those that were deleted earlier stay pending.
void Stream::remove_references(const StreamBlock& block, StreamId last) noexcept {
  const StreamId first = block.id_at(block.begin());
  for (auto& [name, group] : groups_) {
    StreamBlock::Position position = block.begin();
    auto pending = group.pending().lower_bound(first);
    while (pending != group.pending().end() && pending->first <= last) {
      const StreamId id = (pending++)->first;
      while (block.id_at(position) < id) position = block.after(position);
      if (block.id_at(position) == id) group.acknowledge(id);
    }
  }
}

bool Stream::has_holes_from(StreamId id) const {
  return size_ > 0 && !max_deleted_id_.is_zero() && id <= max_deleted_id_;
}

void Stream::advance(StreamGroup& group, StreamId id) const {
  if (group.entries_read && group.last_id >= first_id() && !has_holes_from(group.last_id)) {
    group.entries_read =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(*group.entries_read) + 1);
  } else if (entries_added_ > 0) {
    group.entries_read = entries_up_to(id);
  }
  group.last_id = id;
}

std::optional<std::int64_t> Stream::lag(const StreamGroup& group) const {
  if (entries_added_ == 0 || size_ == 0) return 0;
  const StreamId first = first_id();
  if (group.last_id < first && max_deleted_id_ < first) return size_;
  const auto done = group.entries_read && !has_holes_from(group.last_id)
                        ? group.entries_read
                        : entries_up_to(group.last_id);
  if (!done) return std::nullopt;
  return difference(entries_added_, *done);
}

std::optional<std::int64_t> Stream::entries_up_to(StreamId id) const {
  if (entries_added_ == 0) return 0;
  if (size_ == 0 && id <= last_id_) return entries_added_;
  if (!id.is_zero() && id < max_deleted_id_) return std::nullopt;
  if (id == last_id_) return entries_added_;
  if (id > last_id_) return std::nullopt;

  const StreamId first = first_id();
  if (max_deleted_id_ >= first || id > first) return std::nullopt;
  return difference(entries_added_, id == first ? size_ - 1 : size_);
}

}  // namespace inlay::detail
