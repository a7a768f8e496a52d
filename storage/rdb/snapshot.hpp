#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "storage/keyspace/value_type.hpp"
#include "storage/rdb/encoder.hpp"

namespace inlay::detail {

class Keyspace;

// What a snapshot holds beside the keys.
struct SnapshotExtras {
  std::vector<std::pair<std::string, std::string>> aux;  // Such as redis-ver, ctime and aof-base.
  std::vector<std::string> functions;                    // The source of each library.
  RdbTarget target{};                                    // It must be able to hold all of the data.
};

// The keyspace as it was when this object was made, handed out in slices while writes go on:
//
//   while (!snapshot.done()) file.append(encoder.encode(snapshot.next()));
//   file.append(encoder.finish());
//
// Any change may come between two slices, RENAME, MOVE, SWAPDB and FLUSHALL too. A keyspace has one
// snapshot at a time, and outlives it. Destroying an unfinished snapshot cancels it.
// Made, used and destroyed under the command lock, between commands.
class Snapshot {
 public:
  Snapshot(Keyspace& keyspace, const SnapshotExtras& extras);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  // Works for well under a millisecond, and returns what it and the writes since the last call have
  // saved, which may be nothing. Throws std::bad_alloc if memory ran out, here or while it saved a
  // key ahead of a write; the snapshot is then fit only to be destroyed.
  SnapshotChunk next();
  bool done() const;

  std::uint64_t keys_saved() const;
  std::uint64_t keys_total() const;

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

}  // namespace inlay::detail
