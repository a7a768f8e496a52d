#include "storage/types/hash/field_table.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "storage/types/varint.hpp"

namespace inlay::detail {

// A flag, the packed name and the packed value. If the flag is set, the place of the field's timer
// follows, so only a field that has had a deadline pays for one.
class FieldTable::Node {
 public:
  static constexpr std::size_t kNoSlot = std::numeric_limits<std::size_t>::max();

  static std::size_t size_for(std::string_view name, std::string_view value, bool timed) {
    return sizeof(Node) + packed_size(name) + packed_size(value) + (timed ? sizeof kNoSlot : 0);
  }

  explicit Node(const HashField& field) : timed_(field.deadline.has_value()) {
    write_packed(write_packed(bytes(), field.name), field.value);
    if (timed_) set_slot(kNoSlot);
  }

  bool timed() const { return timed_; }
  std::string_view key() const { return read_packed(reinterpret_cast<const char*>(this + 1)); }
  std::string_view value() const { return read_packed(end_of(key())); }
  std::size_t size() const { return size_for(key(), value(), timed_); }

  // `text` is as long as the value.
  void overwrite(std::string_view text) { write_packed(bytes() + packed_size(key()), text); }

  std::size_t slot() const {
    std::size_t slot = kNoSlot;
    if (timed_) std::memcpy(&slot, end_of(value()), sizeof slot);
    return slot;
  }
  void set_slot(std::size_t slot) {
    std::memcpy(bytes() + (end_of(value()) - bytes()), &slot, sizeof slot);
  }

 private:
  char* bytes() { return reinterpret_cast<char*>(this + 1); }

  bool timed_;
};

FieldTable::FieldTable(Heap& heap) : heap_(heap), nodes_(heap), timers_(heap) {}

FieldTable::~FieldTable() { drain(SIZE_MAX); }

std::size_t FieldTable::memory_usage() const {
  return nodes_.memory_usage() + node_bytes_ + timers_.capacity() * sizeof(Timer);
}

HashField FieldTable::field_of(const Node* node) const {
  HashField field{node->key(), node->value(), std::nullopt};
  if (const std::size_t slot = node->slot(); slot != Node::kNoSlot) {
    field.deadline = timers_[slot].deadline;
  }
  return field;
}

std::optional<HashField> FieldTable::find(std::string_view name) const {
  const Node* node = nodes_.find(name);
  return node != nullptr ? std::optional(field_of(node)) : std::nullopt;
}

std::optional<HashField> FieldTable::soonest() const {
  return timers_.empty() ? std::nullopt : std::optional(field_of(timers_.front().node));
}

FieldTable::Node* FieldTable::create(const HashField& field) {
  const std::size_t size = Node::size_for(field.name, field.value, field.deadline.has_value());
  Node* node = new (heap_.allocate(size)) Node(field);
  node_bytes_ += Heap::good_size(size);
  return node;
}

void FieldTable::dispose(Node* node) noexcept {
  const std::size_t size = node->size();
  node_bytes_ -= Heap::good_size(size);
  heap_.free(node, size);
}

bool FieldTable::put(const HashField& field) {
  const KeyHash hash = nodes_.hash(field.name);
  Node* old = nodes_.find(field.name, hash);
  if (field.deadline) reserve_timer();
  if (old != nullptr && old->value().size() == field.value.size() &&
      (old->timed() || !field.deadline)) {
    old->overwrite(field.value);
    schedule(old, field.deadline);
    return false;
  }

  Node* node = create(field);
  if (old == nullptr) {
    try {
      nodes_.insert(node, hash);
    } catch (...) {
      dispose(node);
      throw;
    }
  }
  // The new timer comes first, since cancelling the old one may give up the room reserved for it.
  schedule(node, field.deadline);
  if (old == nullptr) return true;
  nodes_.replace(old, node, hash);
  schedule(old, std::nullopt);
  dispose(old);
  return false;
}

void FieldTable::set_deadline(std::string_view name, std::optional<UnixTime> deadline) {
  Node* node = nodes_.find(name);
  if (deadline && !node->timed()) {
    // The old block outlives the copy that is made from it.
    put({name, node->value(), deadline});
    return;
  }
  if (deadline) reserve_timer();
  schedule(node, deadline);
}

bool FieldTable::erase(std::string_view name) noexcept {
  const KeyHash hash = nodes_.hash(name);
  Node* node = nodes_.find(name, hash);
  if (node == nullptr) return false;
  nodes_.erase(node, hash);
  schedule(node, std::nullopt);
  dispose(node);
  return true;
}

void FieldTable::reserve_timer() {
  if (timers_.size() == timers_.capacity()) {
    timers_.reserve(std::max<std::size_t>(4, timers_.size() + timers_.size() / 2));
  }
}

// Adds, moves or cancels a node's timer. There must be room for a new one.
void FieldTable::schedule(Node* node, std::optional<UnixTime> deadline) noexcept {
  std::size_t slot = node->slot();
  if (deadline) {
    if (slot == Node::kNoSlot) {
      slot = timers_.size();
      timers_.emplace_back();
    }
    sift(slot, {*deadline, node});
  } else if (slot != Node::kNoSlot) {
    node->set_slot(Node::kNoSlot);
    const Timer last = timers_.back();
    timers_.pop_back();
    if (slot < timers_.size()) sift(slot, last);
    // This is only a request, which does nothing if memory is short.
    if (timers_.size() < timers_.capacity() / 8) timers_.shrink_to_fit();
  }
}

// Fills the vacant `slot`, putting `timer` wherever the order wants it.
void FieldTable::sift(std::size_t slot, Timer timer) noexcept {
  const auto fill_from = [&](std::size_t source) {
    timers_[slot] = timers_[source];
    timers_[slot].node->set_slot(slot);
    slot = source;
  };
  while (slot > 0 && timer.deadline < timers_[(slot - 1) / 2].deadline) fill_from((slot - 1) / 2);
  for (std::size_t child = 2 * slot + 1; child < timers_.size(); child = 2 * slot + 1) {
    const std::size_t sibling = child + 1;
    if (sibling < timers_.size() && timers_[sibling].deadline < timers_[child].deadline) ++child;
    if (timer.deadline <= timers_[child].deadline) break;
    fill_from(child);
  }
  timers_[slot] = timer;
  timer.node->set_slot(slot);
}

void FieldTable::for_each(const Visit& visit) const {
  nodes_.for_each([&](const Node* node) { visit(field_of(node)); });
}

std::uint64_t FieldTable::scan(std::uint64_t cursor, const Visit& visit) const {
  return nodes_.scan(cursor, [&](const Node* node) { visit(field_of(node)); });
}

void FieldTable::sample(Random& random, std::uint64_t count, Repeats repeats,
                        const Visit& visit) const {
  sample_nodes(nodes_, random, count, repeats, [&](const Node* node) { visit(field_of(node)); });
}

bool FieldTable::drain(std::size_t limit) noexcept {
  return nodes_.drain([this](Node* node) { dispose(node); }, limit);
}

}  // namespace inlay::detail
