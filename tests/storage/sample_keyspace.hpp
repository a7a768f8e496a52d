#pragma once

// A keyspace for tests of files: ways to fill it, to save and load it, and to compare two.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "storage/keyspace/keyspace.hpp"
#include "storage/rdb/loader.hpp"
#include "storage/rdb/snapshot.hpp"
#include "storage/types/hash/hash.hpp"
#include "storage/types/list/list.hpp"
#include "storage/types/set/set.hpp"
#include "storage/types/sorted_set/sorted_set.hpp"
#include "storage/types/stream/stream.hpp"

namespace inlay::detail {

inline constexpr const ValueType* kSampleTypes[] = {&kListType, &kSetType, &kSortedSetType,
                                                    &kHashType, &kStreamType};

// All that a value holds, as text that does not depend on its layout in memory.
std::string describe(const Collection& collection);

class SampleKeyspace {
 public:
  // From "<database>/<key>" to the value and its deadline.
  using Contents = std::map<std::string, std::string>;

  Database& db(unsigned index = 0) { return keyspace[DbIndex{index}]; }

  void put(std::string_view key, std::string_view text, Deadline deadline = {}, unsigned index = 0);
  void put(std::string_view key, Owned<> value, Deadline deadline = {}, unsigned index = 0);
  void erase(std::string_view key, unsigned index = 0);
  // With `size` elements. A stream also gets gaps, groups, consumers and pending entries.
  Owned<> make(const ValueType& type, std::size_t size);
  Owned<> make_expiring_hash(std::size_t size, UnixTime first_deadline);
  // A key of each type, named after it and the size.
  void put_every_type(std::size_t size);

  Contents contents() const;
  std::string save(const SnapshotExtras& extras = {}, SnapshotEncoder::Options options = {});
  LoadedSnapshot load(std::string_view file, const LoadOptions& options = {});

  Heap heap{1};
  Keyspace keyspace{heap, 4};
};

}  // namespace inlay::detail
