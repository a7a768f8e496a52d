#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>
#include <vector>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {

// One socket's output, in two stages so that no system call is made under the command lock. Any
// thread writes replies under the command lock; the loop's thread releases them under the command
// lock, and sends them without it.
class SocketOutput {
 public:
  // Under the command lock.

  RespWriter& writer() { return writer_; }
  std::size_t unreleased() const { return writer_.output().size(); }
  // All that the peer has yet to be sent.
  std::size_t size() const { return unreleased() + unsent_.load(std::memory_order_relaxed); }
  // Its own memory, without the values that it shares.
  std::size_t capacity() const {
    return writer_.output().capacity() + sending_capacity_.load(std::memory_order_relaxed);
  }

  // Under the command lock, on the loop's thread.

  // Writes into `spare` if it has no buffer of its own.
  void borrow(ByteBuffer& spare);
  // Notes that the reply which started when `unreleased` was `start` acknowledges a change.
  void mark_acknowledgement(std::size_t start);
  bool has_acknowledgements() const { return !acknowledgements_.empty(); }
  // Puts `error` in place of each of those replies.
  void retract_acknowledgements(std::string_view error);
  // Passes what was written to `send`, unless that is still busy, and returns how many bytes.
  std::size_t release() noexcept;

  // On the loop's thread.

  bool is_sending() const { return !sending_.empty(); }
  // One system call at most. False if the connection is broken.
  bool send(int socket) noexcept;
  // Once all is sent: leaves the buffer in `spare` if it is worth keeping, or frees it.
  void give_back(ByteBuffer& spare) noexcept;

 private:
  struct Range {
    std::size_t start;
    std::size_t end;
  };

  void publish_sizes() noexcept;

  RespWriter writer_{RespWriter::Sharing::refer};
  std::vector<Range> acknowledgements_;
  OutputQueue sending_;
  std::atomic<std::size_t> unsent_ = 0;
  std::atomic<std::size_t> sending_capacity_ = 0;
};

}  // namespace inlay::detail
