#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "platform/byte_stream.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {

// One socket's output, in two stages so that no system call is made under the command lock. Any
// thread writes replies under the command lock; the loop's thread releases them under the command
// lock, and sends them without it.
class SocketOutput {
 public:
  // Under the command lock.

  RespWriter& writer() { return writer_; }
  RespWriter& begin_reply() {
    end_push();
    reply_start_ = unreleased();
    return writer_;
  }
  RespWriter& begin_push() {
    if (held_) return *held_;
    end_push();
    push_start_ = unreleased();
    return writer_;
  }
  // Notes that the latest reply acknowledges a write.
  void mark_acknowledgement();
  // Frees what has not been released.
  void discard() noexcept;

  // As in ReplyControl.
  std::string describe_reply(std::size_t wanted) const;
  void cut_reply(std::size_t bytes);
  void hold_reply();
  void release_reply();

  std::size_t unreleased() const { return writer_.output().size(); }
  // The part of that which is not shared with values.
  std::size_t copied() const { return writer_.output().copied().size(); }
  // All that the peer has yet to be sent.
  std::size_t size() const {
    return unreleased() + held_size() + unsent_.load(std::memory_order_relaxed);
  }
  // How much of that is pushes, at most.
  std::size_t unread_pushes() {
    end_push();
    return unread_pushes_ + held_pushes();
  }
  // Its own memory, without the values that it shares.
  std::size_t capacity() const {
    return writer_.output().capacity() + sending_capacity_.load(std::memory_order_relaxed);
  }

  // Under the command lock, on the loop's thread.

  // Writes into `spare` if it has no buffer of its own.
  void borrow(ByteBuffer& spare);
  // Puts `error` in place of each reply that was marked since the last `release`.
  void retract_acknowledgements(std::string_view error);
  // Passes what was written to `send`, unless that is still busy, and returns how many bytes.
  std::size_t release() noexcept;

  // On the loop's thread.

  bool is_sending() const { return !sending_.empty(); }
  // One attempt. False if the connection is broken.
  bool send(ByteSink& stream) noexcept;
  // Once all is sent: leaves the buffer in `spare` if it is worth keeping, and returns it if it is
  // too large for that.
  ByteBuffer give_back(ByteBuffer& spare) noexcept;

 private:
  struct Range {
    std::size_t start;
    std::size_t end;
  };

  static constexpr std::size_t kNoPush = SIZE_MAX;

  void end_push() {
    if (push_start_ < unreleased()) unread_pushes_ += unreleased() - push_start_;
    push_start_ = kNoPush;
  }
  std::size_t held_size() const { return held_ ? held_->output().size() : 0; }
  std::size_t held_pushes() const { return held_ ? held_size() - held_reply_size_ : 0; }
  // Leaves the first `size` bytes in the writer, and returns the rest.
  OutputQueue split_off(std::size_t size);
  void publish_sizes() noexcept;

  RespWriter writer_{RespWriter::Sharing::refer};
  std::size_t reply_start_ = 0;
  std::size_t push_start_ = kNoPush;
  std::size_t unread_pushes_ = 0;
  std::vector<Range> acknowledgements_;
  std::unique_ptr<RespWriter> held_;  // A reply that is held back, and the pushes since.
  std::size_t held_reply_size_ = 0;
  OutputQueue sending_;
  std::atomic<std::size_t> unsent_ = 0;
  std::atomic<std::size_t> sending_capacity_ = 0;
};

}  // namespace inlay::detail
