#include "storage/types/stream/stream_producers.hpp"

#include <algorithm>
#include <iterator>

namespace inlay::detail {
namespace {

constexpr std::size_t kProducerBytes = kTreeNodeSize<StreamProducers::Producers>;
constexpr std::size_t kMessageBytes = 2 * sizeof(void*) + sizeof(StreamProducers::Message) +
                                      kTreeNodeSize<decltype(StreamProducers::Producer::by_iid)>;

}  // namespace

void StreamProducers::set_limits(IdempotenceLimits limits) noexcept {
  if (std::exchange(limits_, limits) == limits) return;
  std::size_t everything = SIZE_MAX;
  free_incrementally(everything);
}

bool StreamProducers::has_expired(const Message& message, UnixTime now) const {
  const std::int64_t horizon = to_unix_ms(now - limits_.duration);
  return horizon >= 0 && message.entry.ms <= static_cast<std::uint64_t>(horizon);
}

std::optional<StreamId> StreamProducers::find(std::string_view pid, std::string_view iid,
                                              UnixTime now) const {
  const auto producer = producers_.find(pid);
  if (producer == producers_.end()) return std::nullopt;
  const auto found = producer->second.by_iid.find(iid);
  if (found == producer->second.by_iid.end() || has_expired(*found->second, now)) {
    return std::nullopt;
  }
  return found->second->entry;
}

StreamProducers::Counts StreamProducers::count(UnixTime now) const {
  Counts counts;
  for (const auto& [pid, producer] : producers_) {
    std::size_t live = producer.messages.size();
    for (auto oldest = producer.messages.begin(); live > 0 && has_expired(*oldest, now); ++oldest) {
      --live;
    }
    counts.producers += live > 0 ? 1 : 0;
    counts.ids += live;
  }
  return counts;
}

void StreamProducers::remember(std::string_view pid, std::string_view iid, StreamId entry) {
  // The nodes are made apart, so that nothing can fail once a producer has been added.
  Producer fresh(heap());
  fresh.messages.push_back({StreamBytes(iid, heap()), entry});
  fresh.by_iid.emplace(fresh.messages.front().iid, fresh.messages.begin());
  auto place = producers_.find(pid);
  if (place == producers_.end()) {
    place = producers_.try_emplace(StreamBytes(pid, heap()), heap()).first;
    bytes_ += kProducerBytes + pid.size();
  }

  Producer& producer = place->second;
  producer.messages.splice(producer.messages.end(), fresh.messages);
  bytes_ += kMessageBytes + iid.size();
  if (const auto old = producer.by_iid.find(iid); old != producer.by_iid.end()) {
    erase(place, old->second);
  }
  producer.by_iid.merge(fresh.by_iid);
  if (producer.messages.size() > limits_.size) erase(place, producer.messages.begin());
}

void StreamProducers::forget(std::string_view pid, std::string_view iid) noexcept {
  const auto producer = producers_.find(pid);
  if (producer == producers_.end()) return;
  const auto found = producer->second.by_iid.find(iid);
  if (found != producer->second.by_iid.end()) erase(producer, found->second);
}

void StreamProducers::erase(Producers::iterator producer, Messages::iterator message) noexcept {
  bytes_ -= kMessageBytes + message->iid.size();
  producer->second.by_iid.erase(message->iid);
  producer->second.messages.erase(message);
  if (!producer->second.messages.empty()) return;
  if (next_swept_ == producer) ++next_swept_;
  bytes_ -= kProducerBytes + producer->first.size();
  producers_.erase(producer);
}

void StreamProducers::sweep(UnixTime now) noexcept {
  constexpr int kSteps = 4;
  for (int step = 0; step < kSteps && !producers_.empty(); ++step) {
    if (next_swept_ == producers_.end()) next_swept_ = producers_.begin();
    const auto oldest = next_swept_->second.messages.begin();
    if (has_expired(*oldest, now)) {
      erase(next_swept_, oldest);
    } else {
      ++next_swept_;
    }
  }
}

void StreamProducers::copy_from(const StreamProducers& other) {
  limits_ = other.limits_;
  added = other.added;
  duplicates = other.duplicates;
  for (const auto& [pid, producer] : other.producers_) {
    for (const Message& message : producer.messages) remember(pid, message.iid, message.entry);
  }
}

bool StreamProducers::free_incrementally(std::size_t& budget) noexcept {
  for (; budget > 0 && !producers_.empty(); --budget) {
    erase(producers_.begin(), producers_.begin()->second.messages.begin());
  }
  return producers_.empty();
}

}  // namespace inlay::detail
