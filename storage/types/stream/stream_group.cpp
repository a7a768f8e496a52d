#include "storage/types/stream/stream_group.hpp"

namespace inlay::detail {
namespace {

UnixTime sorting_time(const StreamDelivery& delivery) {
  return delivery.consumer != nullptr ? delivery.time : UnixTime::min();
}

}  // namespace

const StreamConsumer* StreamGroup::find_consumer(std::string_view name) const {
  const auto found = consumers_.find(name);
  return found == consumers_.end() ? nullptr : &found->second;
}

StreamConsumer* StreamGroup::find_consumer(std::string_view name) {
  return const_cast<StreamConsumer*>(std::as_const(*this).find_consumer(name));
}

StreamConsumer* StreamGroup::add_consumer(std::string_view name, UnixTime seen) {
  Heap& heap = consumers_.get_allocator().heap();
  const auto [place, added] = consumers_.try_emplace(StreamBytes(name, heap), heap, seen);
  if (!added) return nullptr;
  place->second.name_ = place->first;
  return &place->second;
}

void StreamGroup::erase_consumer(StreamConsumer& consumer) noexcept {
  while (!consumer.pending_.empty()) acknowledge(*consumer.pending_.begin());
  consumers_.erase(consumers_.find(consumer.name()));
}

const StreamDelivery* StreamGroup::find_pending(StreamId id) const {
  const auto found = pending_.find(id);
  return found == pending_.end() ? nullptr : &found->second;
}

void StreamGroup::set_pending(StreamId id, const StreamDelivery& delivery) {
  const bool is_newest = pending_.empty() || pending_.rbegin()->first < id;
  const auto found = is_newest ? pending_.end() : pending_.find(id);
  if (found == pending_.end()) return add_pending(id, delivery);

  // Only the claim of a released entry allocates. The other nodes move between the indexes.
  Record& current = found->second;
  if (current.consumer != delivery.consumer) {
    if (current.consumer == nullptr) {
      delivery.consumer->pending_.insert(id);
      count_released(-1);
    } else if (delivery.consumer == nullptr) {
      current.consumer->pending_.erase(id);
      count_released(1);
    } else {
      delivery.consumer->pending_.insert(current.consumer->pending_.extract(id));
    }
  }
  auto node = by_time_.extract(current.place);
  node.key() = sorting_time(delivery);
  current = {delivery, by_time_.insert(by_time_.end(), std::move(node))};
}

void StreamGroup::add_pending(StreamId id, const StreamDelivery& delivery) {
  const auto place = by_time_.emplace_hint(by_time_.end(), sorting_time(delivery), id);
  try {
    pending_.emplace_hint(pending_.end(), id, Record{delivery, place});
    if (delivery.consumer == nullptr) {
      count_released(1);
    } else {
      delivery.consumer->pending_.insert(delivery.consumer->pending_.end(), id);
    }
  } catch (...) {
    pending_.erase(id);
    by_time_.erase(place);
    throw;
  }
}

bool StreamGroup::acknowledge(StreamId id) noexcept {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return false;
  if (StreamConsumer* consumer = found->second.consumer) {
    consumer->pending_.erase(id);
  } else {
    count_released(-1);
  }
  by_time_.erase(found->second.place);
  pending_.erase(found);
  return true;
}

void StreamGroup::copy_from(const StreamGroup& other) {
  last_id = other.last_id;
  entries_read = other.entries_read;
  for (const auto& [name, original] : other.consumers_) {
    add_consumer(name, original.seen_time)->active_time = original.active_time;
  }
  for (const auto& [time, id] : other.by_time_) {
    const StreamDelivery& original = *other.find_pending(id);
    StreamConsumer* owner = original.consumer ? find_consumer(original.consumer_name()) : nullptr;
    add_pending(id, {owner, original.time, original.count});
  }
}

std::size_t StreamGroup::memory_usage() const {
  std::size_t bytes = pending_.size() * (kTreeNodeSize<Pending> + kTreeNodeSize<PendingByTime> +
                                         kTreeNodeSize<StreamSet<StreamId>>);
  for (const auto& [name, consumer] : consumers_) bytes += kTreeNodeSize<Consumers> + name.size();
  return bytes;
}

bool StreamGroup::free_incrementally(std::size_t& budget) noexcept {
  for (; budget > 0 && !pending_.empty(); --budget) acknowledge(pending_.begin()->first);
  for (; budget > 0 && !consumers_.empty(); --budget) consumers_.erase(consumers_.begin());
  return consumers_.empty();
}

}  // namespace inlay::detail
