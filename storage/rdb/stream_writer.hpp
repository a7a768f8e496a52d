#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "storage/rdb/writer.hpp"
#include "storage/types/stream.hpp"

namespace inlay::detail {

// Writes a stream as RdbTag::stream_3, a block, a pending entry or a consumer at a time. The stream
// must not change until the end. Used under the command lock.
class StreamWriter {
 public:
  explicit StreamWriter(const Stream& stream) : stream_(&stream) {}

  // Writes the next part. False, with nothing written, once there is none.
  bool step(RdbWriter& out);

 private:
  enum class Part : std::uint8_t { start, block, group, pending, consumer, consumer_pending };

  void write_block(RdbWriter& out, StreamRange range) const;
  void write_history(RdbWriter& out);
  void write_group(RdbWriter& out);
  void write_pending(RdbWriter& out);
  void write_consumer(RdbWriter& out);
  void write_consumer_pending(RdbWriter& out);

  const Stream* stream_;
  Part part_ = Part::start;
  std::optional<StreamId> next_id_ = StreamId{};
  Stream::Groups::const_iterator group_;
  StreamGroup::Pending::const_iterator pending_;
  StreamGroup::Consumers::const_iterator consumer_;
  StreamSet<StreamId>::const_iterator owned_;
};

}  // namespace inlay::detail
