#include "storage/keyspace/database.hpp"

#include <algorithm>

#include "protocol/copy_bytes.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {
namespace {

constexpr UnixTime kNeverDue = UnixTime::max();
constexpr std::array kSavedVersions = {RdbVersion::plain, RdbVersion::with_streams,
                                       RdbVersion::with_field_deadlines, RdbVersion::newest_redis};

Deadline earlier(Deadline a, Deadline b) { return a && b ? std::min(*a, *b) : a ? a : b; }

// When an entry with this value and deadline next needs attention.
Deadline due_time(const Entry& entry, Deadline deadline) {
  return entry.is_string() ? deadline : earlier(deadline, entry.collection().next_deadline());
}

}  // namespace

Database::Database(Keyspace& keyspace)
    : keyspace_(keyspace),
      heap_(keyspace.heap()),
      table_(heap_),
      timers_(heap_),
      element_timers_(heap_) {}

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
Entry* Database::link_blank(Slot& slot, std::size_t value_size, Deadline deadline, Deadline due) {
  if (due) timers_for(deadline).reserve_one();
  Entry* entry = Entry::make(heap_, slot.key, value_size, due.has_value());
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
  count_version(*entry);
  if (old != nullptr) destroy(old);
}

// The index for `deadline` must have room, unless `old` is in it.
void Database::retime(const Entry* old, Entry& entry, Deadline deadline, Deadline due) noexcept {
  ExpiryIndex* from = old != nullptr && old->has_timer() ? &timers_for(old->deadline()) : nullptr;
  ExpiryIndex* to = due ? &timers_for(deadline) : nullptr;
  if (from != nullptr && from != to) {
    from->remove(*old);
    from->shrink();
  }
  if (to == nullptr) return;
  Entry::store(entry.timer(), deadline);
  if (from == to) {
    to->update(*old, entry, *due);
  } else {
    to->add(entry, *due);
    keyspace_.count_deadlines(1);
  }
  has_timed_elements_ |= due != deadline;
  keyspace_.note_timer(*due);
}

std::span<char> Database::put_for_overwrite(Slot& slot, std::size_t size, Deadline deadline) {
  Entry* old = slot.entry;
  const bool is_long = size > Entry::kMaxShortString;
  // A long string that a snapshot still needs is handed over to it rather than copied.
  if (old != nullptr && old->is_string() && old->string().size() == size &&
      old->has_timer() == deadline.has_value() &&
      (!is_long || (old->epoch() == keyspace_.epoch() && !old->has_shared_string()))) {
    save_before_change(*old);
    old->edited_ = false;
    if (deadline) retime(old, *old, deadline, deadline);
  } else if (is_long) {
    put_long_string(slot, size, deadline);
  } else {
    supersede(slot, link_blank(slot, size, deadline, deadline), deadline, deadline);
  }
  return {const_cast<char*>(slot.entry->string().data()), size};
}

void Database::put_long_string(Slot& slot, std::size_t size, Deadline deadline) {
  link_long_string(slot, LongString::make(heap_, size), deadline);
}

void Database::link_long_string(Slot& slot, OwnedBlock text, Deadline deadline) {
  Entry* entry = link_blank(slot, sizeof(void*), deadline, deadline);
  entry->point_to(text.release(), TypeCode::string);
  supersede(slot, entry, deadline, deadline);
}

void Database::unshare_string(Entry& entry) {
  OwnedBlock copy = LongString::make(heap_, entry.string().size());
  copy_bytes(copy->data(), entry.string());
  keyspace_.discard(entry.take_long_string(heap_));
  entry.point_to(copy.release(), TypeCode::string);
}

void Database::put(Slot& slot, Owned<> collection, Deadline deadline) {
  const Deadline due = earlier(deadline, collection->next_deadline());
  Entry* entry = link_blank(slot, sizeof(void*), deadline, due);
  if (collection->next_deadline()) keyspace_.count_deadlines(collection->size());
  const TypeCode code = collection->type().code;
  entry->point_to(collection.release(), code);
  supersede(slot, entry, deadline, due);
}

void Database::move(Slot& slot, Database& from, Slot& source) {
  from.save_before_change(*source.entry);
  const Deadline deadline = source.entry->deadline();
  const Deadline due = due_time(*source.entry, deadline);
  Entry* entry = link_blank(slot, source.entry->value_size_, deadline, due);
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
    if (old->has_shared_string()) unshare_string(*old);
    old->point_to(LongString::extend(heap_, old->long_string(), size), TypeCode::string);
  } else if (old == nullptr || size > text.size()) {
    const Deadline deadline = old != nullptr ? old->deadline() : Deadline();
    const auto fill = [&](char* out) { std::fill(copy_bytes(out, text), out + size, 0); };
    if (size > Entry::kMaxShortString) {
      OwnedBlock block = LongString::make(heap_, size);
      fill(block->data());
      link_long_string(slot, std::move(block), deadline);
    } else {
      Entry* entry = link_blank(slot, size, deadline, deadline);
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
  Entry* entry = link_blank(slot, old.value_size_, std::nullopt, kNeverDue);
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
  count_version(old);
  if (old.has_timer() == due.has_value()) {
    if (old.deadline().has_value() != deadline.has_value()) timers_for(deadline).reserve_one();
    return retime(&old, old, deadline, due);
  }
  Entry* entry = link_blank(slot, old.value_size_, deadline, due);
  entry->adopt_value(old);
  supersede(slot, entry, deadline, due);
}

void Database::erase(Slot& slot) noexcept {
  Entry* entry = std::exchange(slot.entry, nullptr);
  save_before_removal(*entry);
  if (entry->has_timer()) retime(entry, *entry, std::nullopt, std::nullopt);
  table_.erase(entry, slot.hash);
  destroy(entry);
}

void Database::count_version(Entry& entry) noexcept {
  if (entry.is_string()) return;
  uncount_version(entry);
  const RdbVersion version = entry.type().layout(entry.collection()).version;
  entry.version_ = std::ranges::lower_bound(kSavedVersions, version) - kSavedVersions.begin();
  if (entry.version_ != 0) ++version_counts_[entry.version_];
}

void Database::uncount_version(const Entry& entry) noexcept {
  if (entry.version_ != 0) --version_counts_[entry.version_];
}

RdbVersion Database::lowest_rdb_version() const {
  std::size_t index = kSavedVersions.size() - 1;
  while (index > 0 && version_counts_[index] == 0) --index;
  return kSavedVersions[index];
}

void Database::destroy(Entry* entry) noexcept {
  uncount_version(*entry);
  if (!entry->is_string()) {
    keyspace_.discard(entry->take_collection());
  } else if (entry->indirect_) {
    entry->take_long_string(heap_).reset();
  }
  heap_.free(entry, entry->block_size());
}

void Database::reseed() {
  table_.reseed();
  table_.for_each([&](Entry* entry) {
    if (!entry->is_string()) edit_collection({.entry = entry}).reseed();
  });
}

bool Database::free_incrementally(std::size_t elements) noexcept {
  timers_.clear();
  element_timers_.clear();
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
