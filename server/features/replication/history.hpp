#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/byte_buffer.hpp"

namespace inlay::detail {

// Names one sequence of writes. It takes no allocation, so a new one can always be made.
class ReplicationId {
 public:
  static constexpr std::size_t kSize = 40;

  // All zeros, which names none.
  ReplicationId() { digits_.fill('0'); }
  // Nothing unless `text` is `kSize` letters and digits.
  static std::optional<ReplicationId> parse(std::string_view text);
  static ReplicationId random() noexcept;

  std::string_view view() const { return {digits_.data(), kSize}; }
  bool operator==(const ReplicationId&) const = default;

 private:
  std::array<char, kSize> digits_;
};

// A state of the data: what the first `offset` bytes of a stream of writes lead to.
struct StreamPosition {
  ReplicationId id;
  std::int64_t offset = 0;
};

// Where a server's data stands in its stream, and the backlog: the stream's latest bytes, for a
// replica that has missed them. Used under the command lock.
class History {
 public:
  explicit History(const ReplicationId& id) : position_{id} {}

  // While it is not active, the data changes without it.
  bool is_active() const { return is_active_; }
  const StreamPosition& position() const { return position_; }
  std::int64_t offset() const { return position_.offset; }
  // The id before the last `rename`, and the last offset that it names. That is -1 if there is
  // none.
  const StreamPosition& previous() const { return previous_; }
  std::size_t backlog_size() const { return backlog_.size(); }
  std::size_t memory() const { return backlog_.capacity(); }

  // The data is now that of `position`, and owes nothing to the stream so far.
  void start_at(const StreamPosition& position) noexcept;
  void start_anew() noexcept { start_at({ReplicationId::random(), offset()}); }
  void deactivate() noexcept;
  // The stream goes on under another id, as it does after a failover.
  void rename(const ReplicationId& id) noexcept;
  // Without the memory to keep the bytes, it empties the backlog.
  void append(std::string_view bytes) noexcept;
  void trim(std::size_t most) noexcept;

  // All that follows `position`. Nothing if that is of another stream, or no longer in the backlog.
  std::optional<std::string_view> since(const StreamPosition& position) const;

 private:
  StreamPosition position_;
  StreamPosition previous_{.offset = -1};
  ByteBuffer backlog_;
  bool is_active_ = false;
};

}  // namespace inlay::detail
