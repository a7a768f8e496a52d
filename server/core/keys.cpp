#include "server/core/keys.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "server/core/dispatcher.hpp"
#include "server/core/latency_timer.hpp"

namespace inlay::detail {
namespace {

// Before elements expire, a running snapshot must save their value. If that is large, this saves
// one slice of it and returns true.
bool save_slice_first(Keyspace& keyspace, DbIndex db, Entry& entry, UnixTime before) {
  SnapshotHook* const snapshot = keyspace.snapshot_hook();
  if (snapshot == nullptr || entry.is_string()) return false;
  const auto is_due = [before](Deadline deadline) { return deadline && *deadline < before; };
  if (is_due(entry.deadline()) || !is_due(entry.collection().next_deadline()) ||
      !snapshot->is_slow_to_save(entry)) {
    return false;
  }
  snapshot->save_slice(keyspace[db], entry);
  return true;
}

}  // namespace

Entry* Keys::read(DbIndex db, std::string_view key) {
  Entry* entry = find(db, key).entry;
  if (entry != nullptr) {
    ++engine_.stats().keyspace_hits;
  } else {
    ++engine_.stats().keyspace_misses;
    notify(db, EventClass::key_miss, "keymiss", key);
  }
  return entry;
}

void Keys::touch(Entry& entry) {
  const Session* client = engine_.dispatcher().current();
  if (client == nullptr || !client->no_touch) engine_.key_usage().touch(entry);
}

// On a running clock a key was set partway through a millisecond, so it needs the millisecond of
// its deadline to live its whole TTL. On a frozen one the TTL is over when the deadline is reached.
UnixTime Keys::first_live_deadline() {
  Clock& clock = engine_.clock();
  return clock.now() + Millis(clock.is_frozen() ? 1 : 0);
}

bool Keys::is_expired(const Entry& entry) {
  const Deadline deadline = entry.deadline();
  return deadline && *deadline < first_live_deadline() && !engine_.admission().loading;
}

void Keys::expire_if_due(DbIndex db, Slot& slot, Purpose purpose) {
  const Admission& admission = engine_.admission();
  if (admission.loading) return;
  if (admission.keeps_due_keys() && purpose == Purpose::read) {
    if (is_expired(*slot.entry)) {
      slot.entry = nullptr;
      return;
    }
    // A hash cannot hide a field. Its due fields go even during a pause, but a replica keeps them,
    // since its primary may have put their deadline off.
    if (admission.is_replica) return;
  }
  expire(db, slot, first_live_deadline(), SIZE_MAX);
}

// Returns how many went: one for the key, or else its fields.
std::size_t Keys::expire(DbIndex db, Slot& slot, UnixTime before, std::size_t field_limit) {
  if (const Deadline deadline = slot.entry->deadline(); deadline && *deadline < before) {
    ++engine_.stats().expired_keys;
    drop(db, slot, EventClass::expired, "expired");
    return 1;
  }
  if (slot.entry->is_string()) return 0;
  if (const Deadline next = slot.entry->collection().next_deadline(); !next || *next >= before) {
    return 0;
  }

  const std::string key(slot.key);
  Database& database = keyspace_[db];
  Collection& value = database.edit_collection(slot);
  const ValueType& type = value.type();
  const std::vector<std::string> fields = value.remove_expired(before, field_limit);
  engine_.stats().expired_fields += fields.size();
  for (const std::string& field : fields) {
    engine_.journals().record(db, std::array<std::string_view, 3>{type.expiry_command, key, field});
  }
  std::vector<std::string_view> names;
  try {
    if (engine_.config().notify_keyspace_events.has(EventClass::any_subkey_channel)) {
      names.assign(fields.begin(), fields.end());
    }
  } catch (const std::bad_alloc&) {
    // The fields have gone, so the rest must be done even if their names cannot be published.
  }
  notify(db, type.event_class, type.expiry_event, key, {names});
  if (value.size() == 0) {
    database.erase(slot);
    notify(db, EventClass::generic, "del", key);
  } else {
    database.refresh_timer(slot);
  }
  signal(db, key, KeyChange::by_server);
  return fields.size();
}

void Keys::drop(DbIndex db, Slot& slot, EventClass kind, std::string_view event) {
  // The slot's key may lie in the entry, so all are told first. None of them looks before this
  // ends.
  engine_.journals().record(db, std::array<std::string_view, 2>{"DEL", slot.key});
  notify(db, kind, event, slot.key);
  signal(db, slot.key, KeyChange::by_server);
  keyspace_[db].erase(slot);
}

void Keys::expire_due(std::size_t limit) {
  // As in Redis, a key goes unprompted in the millisecond of its deadline, though on a running
  // clock a command that comes first in that millisecond still finds it.
  if (keyspace_.earliest_timer() == UnixTime::max()) return;
  if (!engine_.admission().expires_unprompted()) return;
  const LatencyTimer timer(engine_, "expire-cycle");
  const RealTime started = std::chrono::steady_clock::now();
  const UnixTime before = engine_.clock().now() + Millis(1);
  expire_slice(before, limit, Measure::work);
  engine_.stats().expiry_time += std::chrono::steady_clock::now() - started;
  engine_.stats().expiry_slices_cut_short += keyspace_.earliest_timer() < before;
}

void Keys::keep_pace(std::size_t deadlines_given) noexcept {
  // Enough to be worth a look at every database.
  constexpr std::size_t kLeastSlice = 16;
  const UnixTime before = first_live_deadline();
  if (keyspace_.earliest_timer() >= before || !engine_.admission().expires_unprompted()) return;
  try {
    expire_slice(before, kLeastSlice + 2 * deadlines_given, Measure::count);
  } catch (const std::bad_alloc&) {
    // What is left stays due, for the next tick.
  }
  engine_.dispatcher().end_own_changes();
}

void Keys::expire_slice(UnixTime before, std::size_t limit, Measure measure) {
  constexpr std::size_t kElementsPerKey = 4;
  Stats& stats = engine_.stats();
  std::size_t done = 0;
  keyspace_.for_each([&](DbIndex db, Database& database) {
    for (const ExpiryIndex* timers : {&database.timers(), &database.element_timers()}) {
      while (done < limit && !timers->empty() && (*timers)[0].due() < before) {
        Entry* entry = (*timers)[0].entry();
        if (save_slice_first(keyspace_, db, *entry, before)) {
          done = limit;
          break;
        }
        Slot slot{entry->key(), database.table().hash(entry->key()), entry};
        const std::size_t elements =
            measure == Measure::work ? Keyspace::elements_freed_with(*entry) : 0;
        const bool is_key_due = entry->deadline() && *entry->deadline() < before;
        const std::size_t count = expire(db, slot, before, limit - done);
        if (count == 0) database.refresh_timer(slot);
        (is_key_due ? stats.keys_expired_unprompted : stats.fields_expired_unprompted) += count;
        done += std::max<std::size_t>(count, 1);
        if (slot.entry == nullptr) done += elements / kElementsPerKey;
        engine_.journals().end_unit();
      }
    }
  });
  keyspace_.recompute_earliest_timer();
}

bool Keys::defer_for_expiry(const Call& call) {
  if (!may_have_due_elements(call.db()) || !call.can_defer()) return false;
  for (const KeyUse& use : keys_of(call.command(), call.args())) {
    const std::string_view key = call.arg(use.index);
    if (!expire_some_elements(call.db(), key)) continue;
    return call.defer([this, db = call.db(), name = std::string(key)] {
      const bool has_more = expire_some_elements(db, name);
      engine_.dispatcher().end_own_changes();
      return has_more;
    });
  }
  return false;
}

bool Keys::expire_some_elements(DbIndex db, std::string_view key) {
  constexpr std::size_t kSlice = 200;
  if (!engine_.admission().expires_unprompted() || engine_.admission().loading) return false;
  Slot slot = keyspace_[db].find(key);
  if (slot.entry == nullptr || slot.entry->is_string() ||
      slot.entry->collection().size() <= kSlice) {
    return false;
  }
  const UnixTime before = first_live_deadline();
  return save_slice_first(keyspace_, db, *slot.entry, before) ||
         expire(db, slot, before, kSlice) == kSlice;
}

void Keys::expire_if_frozen(DbIndex db) {
  if (!engine_.clock().is_frozen() || !engine_.admission().active_expiry) return;
  const UnixTime before = first_live_deadline();
  if (keyspace_.earliest_timer() >= before) return;
  std::vector<std::string> due;
  const Database& database = keyspace_[db];
  for (const ExpiryIndex* timers : {&database.timers(), &database.element_timers()}) {
    for (std::size_t i = 0; i < timers->size(); ++i) {
      if ((*timers)[i].due() < before) due.emplace_back((*timers)[i].entry()->key());
    }
  }
  for (const std::string& key : due) find(db, key);
}

void Keys::tell_features(DbIndex db, std::string_view key, KeyChange change) noexcept {
  engine_.features().notify(Hook::key_changed, [&](Feature& feature) {
    try {
      feature.key_changed(db, key, change);
    } catch (const std::bad_alloc&) {
      // The change has been made, so the command must go on to log it.
    }
  });
}

void Keys::publish_event(DbIndex db, std::string_view event, std::string_view key,
                         Subkeys subkeys) noexcept {
  for (const auto& feature : engine_.features()) feature->keyspace_event(db, event, key, subkeys);
}

void Keys::flush(std::optional<DbIndex> only, bool wait) {
  keyspace_.for_each([&](DbIndex db, const Database&) {
    if (only && db != *only) return;
    for (const auto& feature : engine_.features()) feature->database_replaced(db, nullptr);
  });
  engine_.add_dirty(keyspace_.flush(only));
  for (const auto& feature : engine_.features()) feature->flushed(only);
  if (wait) keyspace_.reclaim_all();
}

void Keys::swap(DbIndex a, DbIndex b) {
  if (a == b) return;
  for (const auto& feature : engine_.features()) {
    feature->database_replaced(a, &keyspace_[b]);
    feature->database_replaced(b, &keyspace_[a]);
  }
  keyspace_.swap(a, b);
}

}  // namespace inlay::detail
