#include "storage/keyspace/database.hpp"

#include <algorithm>

#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {
namespace {

constexpr UnixTime kNeverDue = UnixTime::max();

Deadline earlier(Deadline a, Deadline b) { return a && b ? std::min(*a, *b) : a ? a : b; }

// When an entry with this value and deadline next needs attention.
Deadline due_time(const Entry& entry, Deadline deadline) {
  return entry.is_string() ? deadline : earlier(deadline, entry.collection().next_deadline());
}

}  // namespace

Database::Database(Keyspace& keyspace)
    : keyspace_(keyspace), heap_(keyspace.heap()), table_(heap_), timers_(heap_) {}

void Database::save_before_change(Entry& entry) noexcept {
  if (entry.epoch() == keyspace_.epoch()) [[likely]] {
    return;
  }
  if (SnapshotHook* hook = keyspace_.snapshot_hook()) hook->before_change(*this, entry);
  entry.set_epoch(keyspace_.epoch());
}

void Database::save_before_removal(Entry& entry) noexcept {
  if (entry.epoch() == keyspace_.epoch()) [[likely]] {
    return;
  }
  if (SnapshotHook* hook = keyspace_.snapshot_hook()) hook->before_removal(*this, entry);
}

// Does all that can fail in replacing the slot's entry. `supersede` must follow.
Entry* Database::link_blank(Slot& slot, std::size_t value_size, bool timer) {
  if (timer) timers_.reserve_one();
  Entry* entry = Entry::make(heap_, slot.key, value_size, timer);
  entry->set_epoch(keyspace_.epoch());
  if (slot.entry != nullptr) {
    entry->set_usage(slot.entry->usage());
    table_.replace(slot.entry, entry, slot.hash);
    return entry;
  }
  try {
    table_.insert(entry, slot.hash);
  } catch (...) {
    destroy(entry);
    throw;
  }
  return entry;
}

void Database::supersede(Slot& slot, Entry* entry, Deadline deadline, Deadline due) noexcept {
  Entry* old = std::exchange(slot.entry, entry);
  if (old != nullptr) save_before_removal(*old);
  retime(old, *entry, deadline, due);
  count_feature(*entry);
  if (old != nullptr) destroy(old);
}

void Database::retime(const Entry* old, Entry& entry, Deadline deadline, Deadline due) noexcept {
  const bool had_timer = old != nullptr && old->has_timer();
  if (had_timer && old->deadline()) --deadline_count_;
  if (!due) {
    if (had_timer) timers_.remove(*old);
    return;
  }
  if (deadline) ++deadline_count_;
  Entry::store(entry.timer(), deadline);
  had_timer ? timers_.update(*old, entry, *due) : timers_.add(entry, *due);
  keyspace_.note_timer(*due);
}

std::span<char> Database::put_for_overwrite(Slot& slot, std::size_t size, Deadline deadline) {
  Entry* old = slot.entry;
  const bool is_long = size > Entry::kMaxShortString;
  // A long string that a snapshot still needs is handed over to it rather than copied.
  if (old != nullptr && old->is_string() && old->string().size() == size &&
      old->has_timer() == deadline.has_value() && (!is_long || old->epoch() == keyspace_.epoch())) {
    save_before_change(*old);
    old->edited_ = false;
    if (deadline) retime(old, *old, deadline, deadline);
  } else if (is_long) {
    Entry::LongString* block = make_long_string(size);
    block->size = size;
    put_long_string(slot, block, deadline);
  } else {
    supersede(slot, link_blank(slot, size, deadline.has_value()), deadline, deadline);
  }
  return {const_cast<char*>(slot.entry->string().data()), size};
}

Entry::LongString* Database::make_long_string(std::size_t capacity) {
  const std::size_t size = Heap::good_size(sizeof(Entry::LongString) + capacity);
  return new (heap_.allocate(size)) Entry::LongString{0, size - sizeof(Entry::LongString)};
}

void Database::put_long_string(Slot& slot, Entry::LongString* text, Deadline deadline) {
  Entry* entry = nullptr;
  try {
    entry = link_blank(slot, sizeof(void*), deadline.has_value());
  } catch (...) {
    heap_.free(text, sizeof(*text) + text->capacity);
    throw;
  }
  entry->point_to(text, ValueType::string);
  supersede(slot, entry, deadline, deadline);
}

void Database::put(Slot& slot, Owned<> collection, Deadline deadline) {
  const Deadline due = earlier(deadline, collection->next_deadline());
  Entry* entry = link_blank(slot, sizeof(void*), due.has_value());
  const ValueType type = collection->type();
  entry->point_to(collection.release(), type);
  supersede(slot, entry, deadline, due);
}

void Database::move(Slot& slot, Database& from, Slot& source) {
  from.save_before_change(*source.entry);
  const Deadline deadline = source.entry->deadline();
  const Deadline due = due_time(*source.entry, deadline);
  Entry* entry = link_blank(slot, source.entry->value_size_, due.has_value());
  entry->adopt_value(*source.entry);
  entry->set_usage(source.entry->usage());
  supersede(slot, entry, deadline, due);
  from.erase(source);
}

std::span<char> Database::edit_string(Slot& slot, std::size_t size) {
  Entry* old = slot.entry;
  if (old != nullptr) save_before_change(*old);
  const std::string_view text = old != nullptr ? old->string() : std::string_view();
  size = std::max(size, text.size());

  if (old != nullptr && old->indirect_) {
    auto* block = Entry::load<Entry::LongString*>(old->value());
    if (size > block->capacity) {
      // The slack makes a run of small appends linear.
      const std::size_t bytes = Heap::good_size(sizeof(*block) + size + text.size() / 8);
      block = static_cast<Entry::LongString*>(
          heap_.reallocate(block, sizeof(*block) + block->capacity, bytes));
      block->capacity = bytes - sizeof(*block);
      old->point_to(block, ValueType::string);
    }
    std::fill(block->bytes() + block->size, block->bytes() + size, '\0');
    block->size = size;
  } else if (old == nullptr || size > text.size()) {
    const Deadline deadline = old != nullptr ? old->deadline() : Deadline();
    const auto fill = [&](char* out) {
      std::fill(std::ranges::copy(text, out).out, out + size, 0);
    };
    if (size > Entry::kMaxShortString) {
      Entry::LongString* block = make_long_string(size);
      block->size = size;
      fill(block->bytes());
      put_long_string(slot, block, deadline);
    } else {
      Entry* entry = link_blank(slot, size, deadline.has_value());
      fill(entry->value());
      supersede(slot, entry, deadline, deadline);
    }
  }
  slot.entry->edited_ = true;
  return {const_cast<char*>(slot.entry->string().data()), size};
}

Collection& Database::edit_collection(const Slot& slot) {
  save_before_change(*slot.entry);
  return *Entry::load<Collection*>(slot.entry->value());
}

void Database::reserve_timer(Slot& slot) {
  Entry& old = *slot.entry;
  if (old.has_timer()) return;
  save_before_change(old);
  Entry* entry = link_blank(slot, old.value_size_, true);
  entry->adopt_value(old);
  supersede(slot, entry, std::nullopt, kNeverDue);
}

void Database::refresh_timer(Slot& slot) noexcept {
  try {
    set_deadline(slot, slot.entry->deadline());
  } catch (const std::bad_alloc&) {
    // There is no memory for an entry without a timer, so this one keeps an idle timer.
    if (slot.entry->has_timer()) retime(slot.entry, *slot.entry, std::nullopt, kNeverDue);
  }
}

void Database::set_deadline(Slot& slot, Deadline deadline) {
  Entry& old = *slot.entry;
  save_before_change(old);
  const Deadline due = due_time(old, deadline);
  count_feature(old);
  if (old.has_timer() == due.has_value()) return retime(&old, old, deadline, due);
  Entry* entry = link_blank(slot, old.value_size_, due.has_value());
  entry->adopt_value(old);
  supersede(slot, entry, deadline, due);
}

void Database::erase(Slot& slot) noexcept {
  Entry* entry = std::exchange(slot.entry, nullptr);
  save_before_removal(*entry);
  if (entry->has_timer()) {
    retime(entry, *entry, std::nullopt, std::nullopt);
    timers_.shrink();
  }
  table_.erase(entry, slot.hash);
  destroy(entry);
}

void Database::count_feature(Entry& entry) noexcept {
  if (entry.is_string()) return;
  uncount_feature(entry);
  const Feature feature = entry.type() == ValueType::stream    ? Feature::stream
                          : entry.collection().next_deadline() ? Feature::element_deadlines
                                                               : Feature::none;
  entry.feature_ = static_cast<std::uint8_t>(feature);
  if (feature != Feature::none) ++feature_counts_[entry.feature_];
}

void Database::uncount_feature(const Entry& entry) noexcept {
  if (entry.feature_ != 0) --feature_counts_[entry.feature_];
}

void Database::destroy(Entry* entry) noexcept {
  uncount_feature(*entry);
  if (!entry->is_string()) {
    keyspace_.discard(entry->take_collection());
  } else if (entry->indirect_) {
    auto* text = Entry::load<Entry::LongString*>(entry->value());
    heap_.free(text, sizeof(*text) + text->capacity);
  }
  heap_.free(entry, entry->block_size());
}

void Database::reseed() {
  table_.reseed();
  table_.for_each([&](Entry* entry) {
    if (!entry->is_string()) edit_collection({.entry = entry}).reseed();
  });
}

bool Database::dismantle(std::size_t elements) noexcept {
  timers_.clear();
  std::size_t done = 0;
  const auto dispose = [&](Entry* entry) {
    done += 1 + Keyspace::elements_freed_with(*entry);
    destroy(entry);
  };
  for (; done < elements; ++done) {
    if (table_.drain(dispose, 1)) return true;
  }
  return false;
}

}  // namespace inlay::detail
