#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "protocol/copy_bytes.hpp"
#include "storage/keyspace/entry.hpp"
#include "storage/keyspace/expiry_index.hpp"
#include "storage/keyspace/hash_table.hpp"

namespace inlay::detail {

class Keyspace;

// One key's place in a database, whether or not the key is there. The Database's methods keep
// `entry` current; any other change to the same key makes it stale.
struct Slot {
  std::string_view key;
  KeyHash hash;
  Entry* entry;
};

// A table of keys and the index of their deadlines. It knows nothing of the time: an entry past its
// deadline is there until someone erases it. Every change first lets a running snapshot save the
// old entry, and one that throws std::bad_alloc has changed nothing. Commands change keys through
// KeyWrite, never directly. Used under the command lock.
class Database {
 public:
  explicit Database(Keyspace& keyspace);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { free_incrementally(SIZE_MAX); }

  std::size_t size() const { return table_.size(); }
  // How many keys have a deadline of their own.
  std::size_t deadline_count() const { return timers_.size(); }
  // The lowest that can hold all its values.
  RdbVersion lowest_rdb_version() const;
  const HashTable<Entry>& table() const { return table_; }
  // The keys with a deadline of their own, and those in which only elements have one. A key of the
  // first kind is also due when one of its elements is.
  const ExpiryIndex& timers() const { return timers_; }
  const ExpiryIndex& element_timers() const { return element_timers_; }
  // Whether an element has ever been due ahead of its key.
  bool has_timed_elements() const { return has_timed_elements_; }

  Slot find(std::string_view key) const { return find(key, table_.hash(key)); }
  Slot find(std::string_view key, KeyHash hash) const {
    return {key, hash, table_.find(key, hash)};
  }

  // These replace whatever the slot holds. `text` must not lie in the slot's own value.
  void put(Slot& slot, std::string_view text, Deadline deadline) {
    copy_bytes(put_for_overwrite(slot, text.size(), deadline).data(), text);
  }
  std::span<char> put_for_overwrite(Slot& slot, std::size_t size, Deadline deadline);
  void put(Slot& slot, Owned<> collection, Deadline deadline);
  // Moves the value and the deadline of another key, of this or another database, and erases it.
  void move(Slot& slot, Database& from, Slot& source);

  // The slot's string, created or extended with zeros to at least `size` bytes, to change in place.
  // If it does not grow, earlier views of it can be read until the keyspace next reclaims.
  std::span<char> edit_string(Slot& slot, std::size_t size);
  // The slot's collection, to change in place. If that moves its `next_deadline`, `refresh_timer`
  // must follow; if that may give it its first, `reserve_timer` must also come before.
  Collection& edit_collection(const Slot& slot);
  void reserve_timer(Slot& slot);
  void refresh_timer(Slot& slot) noexcept;

  void set_deadline(Slot& slot, Deadline deadline);
  void erase(Slot& slot) noexcept;

  // Makes room for `count` keys in an empty database.
  void reserve(std::size_t count) { table_.reserve(count); }
  // Rebuilds every table on the heap's current seed.
  void reseed();
  // Frees about `elements` keys and elements of a database that is no longer wanted. True when none
  // is left.
  bool free_incrementally(std::size_t elements) noexcept;

 private:
  void save_before_change(Entry& entry) noexcept;
  void save_before_removal(Entry& entry) noexcept;
  ExpiryIndex& timers_for(Deadline deadline) { return deadline ? timers_ : element_timers_; }
  [[gnu::noinline]] Entry* link_blank(Slot& slot, std::size_t value_size, Deadline deadline,
                                      Deadline due);
  [[gnu::noinline]] void supersede(Slot& slot, Entry* entry, Deadline deadline,
                                   Deadline due) noexcept;
  [[gnu::noinline]] void retime(const Entry* old, Entry& entry, Deadline deadline,
                                Deadline due) noexcept;
  [[gnu::noinline]] void put_long_string(Slot& slot, std::size_t size, Deadline deadline);
  void link_long_string(Slot& slot, OwnedBlock text, Deadline deadline);
  [[gnu::noinline]] void unshare_string(Entry& entry);
  void count_version(Entry& entry) noexcept;
  void uncount_version(const Entry& entry) noexcept;
  void destroy(Entry* entry) noexcept;

  Keyspace& keyspace_;
  Heap& heap_;
  HashTable<Entry> table_;
  ExpiryIndex timers_;
  ExpiryIndex element_timers_;
  bool has_timed_elements_ = false;
  std::array<std::size_t, 4> version_counts_{};  // How many keys need each version above the first.
};

}  // namespace inlay::detail
