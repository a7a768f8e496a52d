#pragma once

#include <string>
#include <string_view>

#include "protocol/byte_buffer.hpp"
#include "server/core/engine.hpp"
#include "storage/rdb/snapshot.hpp"

namespace inlay::detail {

// The RDB file that a replica starts from, made in slices. It takes the keyspace's one snapshot.
// Used under the command lock, between commands.
class FullCopy {
 public:
  // With `needs_newest`, the file has the version that only the newest Redis loads.
  FullCopy(Keyspace& keyspace, const SnapshotExtras& extras, bool needs_newest)
      : snapshot_(keyspace, extras), needs_newest_(needs_newest) {}

  // Appends a slice. False once the file is complete.
  bool step(ByteBuffer& out);

 private:
  Snapshot snapshot_;
  // Compression would hold the command lock for too long.
  SnapshotEncoder encoder_{{.compress = false}};
  bool needs_newest_;
};

}  // namespace inlay::detail
