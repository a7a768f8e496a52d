#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::detail {

// The keyspace as commands see it: what is past its deadline is gone, and every change is passed on
// to those who care. Used under the command lock.
class Keys {
 public:
  explicit Keys(Engine& engine) : engine_(engine), keyspace_(engine.keyspace()) {}

  enum class Purpose : bool { read, write };

  // First expires the key, or its fields, if due.
  Slot find(DbIndex db, std::string_view key, Purpose purpose = Purpose::read) {
    Slot slot = keyspace_[db].find(key);
    if (slot.entry != nullptr && slot.entry->has_timer()) expire_if_due(db, slot, purpose);
    return slot;
  }
  // As `find`, and counts a hit or a miss.
  Entry* read(DbIndex db, std::string_view key);
  // Counts a use, for eviction.
  void touch(Entry& entry);
  bool is_expired(const Entry& entry);

  // Tells the features.
  void signal(DbIndex db, std::string_view key, KeyChange change) noexcept {
    if (!engine_.features().subscribers(Hook::key_changed).empty()) tell_features(db, key, change);
  }
  // Publishes a keyspace event, if its class is on.
  void notify(DbIndex db, EventClass kind, std::string_view event, std::string_view key,
              const Subkeys& subkeys = {}) noexcept {
    if (engine_.config().notify_keyspace_events.has(kind)) publish_event(db, event, key, subkeys);
  }

  // Erases a key on the server's own account, with that event, and logs a DEL.
  void drop(DbIndex db, Slot& slot, EventClass kind, std::string_view event);

  // One database, or all. With `wait`, the memory is free on return unless a snapshot holds it.
  void flush(std::optional<DbIndex> db, bool wait);
  void swap(DbIndex a, DbIndex b);

  // Expires keys and fields that are due, unprompted, for about as long as `limit` plain keys take.
  void expire_due(std::size_t limit);
  // After a command that gave so many keys and fields a deadline: expires more than that many of
  // those that are due, so that writers cannot outrun `expire_due`.
  [[gnu::noinline]] void keep_pace(std::size_t deadlines_given) noexcept;
  bool may_have_due_elements(DbIndex db) {
    return keyspace_[db].has_timed_elements() &&
           keyspace_.earliest_timer() <= engine_.clock().now();
  }
  // A command must not see a field that is due. If one of its keys has too many to expire at once,
  // this defers it and returns true.
  bool defer_for_expiry(const Call& call);
  // Before a database's keys are counted or listed. On a frozen clock, it looks up all that are
  // due.
  void expire_if_frozen(DbIndex db);

 private:
  // What a slice of expiries is limited by: their number, or also the size of the values.
  enum class Measure : std::uint8_t { count, work };

  UnixTime first_live_deadline();
  // Expires a slice of the key's fields. True if more may be due.
  bool expire_some_elements(DbIndex db, std::string_view key);
  void expire_slice(UnixTime before, std::size_t limit, Measure measure);
  [[gnu::noinline]] void tell_features(DbIndex db, std::string_view key, KeyChange change) noexcept;
  [[gnu::noinline]] void expire_if_due(DbIndex db, Slot& slot, Purpose purpose);
  std::size_t expire(DbIndex db, Slot& slot, UnixTime before, std::size_t field_limit);
  [[gnu::noinline]] void publish_event(DbIndex db, std::string_view event, std::string_view key,
                                       Subkeys subkeys) noexcept;

  Engine& engine_;
  Keyspace& keyspace_;
};

}  // namespace inlay::detail
