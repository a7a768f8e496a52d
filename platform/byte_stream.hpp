#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <system_error>

namespace inlay::detail {

// The result of one attempt to move bytes. None move while the stream is not ready.
struct Transfer {
  std::size_t size = 0;
  bool has_ended = false;
  bool is_drained = false;  // A read has left nothing waiting on the descriptor.
  std::error_code error;    // Why it has ended, unless the peer closed it in good order.
};

// What takes the bytes for one peer, and never waits. Used by one thread at a time.
class ByteSink {
 public:
  static constexpr std::size_t kMostRuns = 64;

  virtual ~ByteSink() = default;

  // Sends a prefix of `runs`, of which there are at most `kMostRuns`.
  virtual Transfer send(std::span<const std::string_view> runs) noexcept = 0;
};

// The bytes to and from one peer, such as those of a TCP or Unix socket. No call waits or raises
// SIGPIPE. Used by one thread at a time.
class ByteStream : public ByteSink {
 public:
  // What to wait on when the stream is not ready.
  virtual int descriptor() const = 0;
  virtual Transfer receive(std::span<char> room) noexcept = 0;
  // Ends the connection, even if a forked child holds a copy of the descriptor.
  virtual void shut_down() noexcept = 0;
  // From any thread, ahead of `shut_down`: lets the peer see the end at once. A stream that has to
  // send something first does nothing.
  virtual void cut_off() noexcept {}
};

}  // namespace inlay::detail
