#include "storage/keyspace/keyspace.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {
namespace {

// Freeing this many elements takes about a tenth of a millisecond.
constexpr std::size_t kFreeAtOnce = 2048;
constexpr std::size_t kElementsPerStep = 64;

bool is_unshared(const std::shared_ptr<Database>& database) { return database.use_count() == 1; }

}  // namespace

Keyspace::Keyspace(Heap& heap, std::size_t database_count) : heap_(heap) {
  databases_.reserve(database_count);
  while (databases_.size() < database_count)
    databases_.push_back(std::make_shared<Database>(*this));
}

Keyspace::~Keyspace() = default;

void Keyspace::swap(DbIndex a, DbIndex b) {
  databases_[static_cast<std::size_t>(a)].swap(databases_[static_cast<std::size_t>(b)]);
}

std::size_t Keyspace::flush(std::optional<DbIndex> only) {
  std::vector<std::pair<std::size_t, std::shared_ptr<Database>>> successors;
  std::size_t keys = 0;
  for_each([&](DbIndex index, const Database& database) {
    if ((only && index != *only) || database.size() == 0) return;
    successors.emplace_back(static_cast<std::size_t>(index), std::make_shared<Database>(*this));
    keys += database.size();
  });
  dead_databases_.reserve(dead_databases_.size() + successors.size());
  for (auto& [index, empty] : successors) {
    dead_databases_.push_back(std::exchange(databases_[index], std::move(empty)));
    note_garbage();
  }
  return keys;
}

void Keyspace::discard(Owned<> collection) noexcept {
  if (collection->free_effort() <= kFreeAtOnce) return;
  try {
    dead_values_.push_back(std::move(collection));
    note_garbage();
  } catch (const std::bad_alloc&) {
    // With no memory to spare, freeing it here is worth the pause.
  }
}

void Keyspace::discard(OwnedBlock string) noexcept {
  dead_string_ = std::move(string);
  note_garbage();
}

void Keyspace::note_garbage() noexcept {
  if (!std::exchange(has_garbage_, true)) used_at_last_change_ = heap_.used();
}

std::size_t Keyspace::elements_freed_with(const Entry& entry) {
  const std::size_t size = entry.is_string() ? 0 : entry.collection().free_effort();
  return size <= kFreeAtOnce ? size : 0;
}

bool Keyspace::reclaim(std::size_t elements) noexcept {
  if (dead_string_) {
    dead_string_.reset();
  } else if (!dead_values_.empty()) {
    if (dead_values_.back()->free_incrementally(elements)) {
      dead_values_.pop_back();
      ++reclaimed_;
    }
  } else {
    const auto database = std::ranges::find_if(dead_databases_, is_unshared);
    if (database == dead_databases_.end()) return false;
    const std::size_t keys = (*database)->size();
    const bool is_freed = (*database)->free_incrementally(elements);
    reclaimed_ += is_freed ? keys : keys - (*database)->size();
    if (is_freed) dead_databases_.erase(database);
  }
  has_garbage_ = !dead_values_.empty() || !dead_databases_.empty();
  return true;
}

void Keyspace::reclaim_growth() noexcept {
  while (heap_.used() > used_at_last_change_ && reclaim(kElementsPerStep)) {
  }
  used_at_last_change_ = heap_.used();
}

void Keyspace::reclaim_all() noexcept {
  // After a small flush, as between tests, the same few pages would be needed again at once.
  constexpr std::size_t kWorthTrimming = std::size_t{64} << 10;
  const std::size_t before = heap_.used();
  while (reclaim(SIZE_MAX)) {
  }
  if (before >= heap_.used() + kWorthTrimming || heap_.has_spare_pages()) heap_.trim();
  heap_.give_back(SIZE_MAX);
}

std::size_t Keyspace::pending_reclaims() const {
  return (dead_string_ ? 1 : 0) + dead_values_.size() +
         static_cast<std::size_t>(std::ranges::count_if(dead_databases_, is_unshared));
}

void Keyspace::begin_snapshot(SnapshotHook& hook) {
  if (unfinished_snapshots_ == UINT8_MAX) {
    for (const auto& database : databases_) {
      database->table().for_each([&](Entry* entry) { entry->set_epoch(epoch_); });
    }
    unfinished_snapshots_ = 0;
  }
  epoch_ = static_cast<Epoch>(static_cast<std::uint8_t>(static_cast<unsigned>(epoch_) + 1));
  snapshot_hook_ = &hook;
}

void Keyspace::end_snapshot(bool marked_every_entry) noexcept {
  snapshot_hook_ = nullptr;
  unfinished_snapshots_ = marked_every_entry ? 0 : unfinished_snapshots_ + 1;
}

void Keyspace::recompute_earliest_timer() {
  earliest_timer_ = UnixTime::max();
  for (const auto& database : databases_) {
    for (const ExpiryIndex* timers : {&database->timers(), &database->element_timers()}) {
      if (!timers->empty()) note_timer((*timers)[0].due());
    }
  }
}

}  // namespace inlay::detail
