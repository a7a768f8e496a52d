#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/args.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

// Detects whether the keyspace equals a snapshot at some point during an AOF's replay. It watches
// one key that differs, and compares again only after a command that names that key. It gives up
// rather than take more than a few times as long as the replay.
class StateSearch {
 public:
  // Looks for what `keyspace` holds now, leaving out what has expired by `now`.
  StateSearch(const Keyspace& keyspace, UnixTime now);

  void before_command(Args command);
  bool has_found() const { return has_found_; }

 private:
  struct Key {
    DbIndex db{};
    std::string name;
    std::uint64_t digest = 0;  // Zero for a key that must not be there.
    std::size_t elements = 0;
  };

  bool matches(const Key& key);
  std::optional<Key> find_difference();
  std::optional<Key> find_extra_key();

  const Keyspace& keyspace_;
  UnixTime now_;
  std::vector<Key> wanted_;
  std::size_t next_ = 0;  // In `wanted_`: where the last comparison stopped.
  std::optional<Key> watched_;
  bool watched_may_have_changed_ = true;
  bool has_found_ = false;
  std::int64_t work_left_;  // In elements.
};

}  // namespace inlay::detail
