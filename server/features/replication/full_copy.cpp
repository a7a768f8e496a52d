#include "server/features/replication/full_copy.hpp"

#include <fmt/format.h>

#include <utility>

#include "storage/rdb/format.hpp"

namespace inlay::detail {

bool FullCopy::step(ByteBuffer& out) {
  SnapshotChunk chunk = snapshot_.next();
  if (!chunk.bytes.empty() && std::exchange(needs_newest_, false)) {
    const auto version = static_cast<int>(RdbVersion::newest_redis);
    chunk.bytes.replace(0, kRdbHeaderSize, fmt::format("{}{:04}", kRedisMagic, version));
  }
  out.append(encoder_.encode(chunk));
  if (!snapshot_.done()) return true;
  out.append(encoder_.finish());
  return false;
}

}  // namespace inlay::detail
