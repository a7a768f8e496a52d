#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "storage/keyspace/hash_table.hpp"

namespace inlay::detail {

// Loads what several lookups will need, in any tables, so that their cache misses overlap. It
// changes nothing, and the tables must not change while it lives. Used under the command lock.
class TablePrefetch {
 public:
  static constexpr std::size_t kMostLookups = 32;
  // A table with fewer nodes stays in the cache.
  static constexpr std::size_t kSmallTable = 2048;

  // Starts loading the key's bucket, unless that is not worth it.
  void add(const BucketArray& table, std::string_view key) {
    constexpr std::size_t kLongestKey = 256;
    if (table.size() < kSmallTable || key.size() > kLongestKey || count_ == kMostLookups) return;
    const KeyHash hash = table.hash(key);
    table.prefetch(hash);
    lookups_[count_++] = {&table, hash};
  }
  std::size_t size() const { return count_; }

  // Starts loading the nodes. Each pass leaves the few that lie further down a chain for the next.
  void finish() {
    for (unsigned depth = 0; count_ > 0; ++depth) {
      for (const Lookup lookup : std::span(lookups_).first(std::exchange(count_, 0))) {
        if (lookup.table->prefetch_node(lookup.hash, depth)) lookups_[count_++] = lookup;
      }
    }
  }

 private:
  struct Lookup {
    const BucketArray* table;
    KeyHash hash;
  };

  std::array<Lookup, kMostLookups> lookups_;
  std::size_t count_ = 0;
};

}  // namespace inlay::detail
