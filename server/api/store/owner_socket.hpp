#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>

#include "client/reply_builder.hpp"
#include "client/transport.hpp"
#include "platform/process_hooks.hpp"
#include "protocol/byte_buffer.hpp"
#include "protocol/reply_reader.hpp"
#include "server/api/store/folder.hpp"
#include "server/api/store/owner_record.hpp"

namespace inlay::detail {

// The owner has ended the connection, or has died. It runs nothing more that was sent on it.
class OwnerLost : public std::runtime_error {
 public:
  explicit OwnerLost(bool effect = false)
      : std::runtime_error("the owner ended the connection"), may_have_had_effect(effect) {}

  // False if it is certain that no unanswered request has had an effect.
  bool may_have_had_effect;
};

// A joined process's connection to the owner of a folder. A forked child does not share it. Used by
// one thread at a time, except where stated.
class OwnerSocket {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Null if no owner takes connections now. Throws StartError if another user's process does.
  static std::unique_ptr<OwnerSocket> connect(const Folder& folder);
  explicit OwnerSocket(const Folder& folder);

  // Comes first, and again while it gives false, which it does at `deadline`. Throws OwnerLost, or
  // StartError if the owner refuses.
  bool join(Time deadline);
  OwnerId owner() const { return owner_; }
  std::optional<pid_t> owner_pid() const { return owner_pid_; }

  void queue(Args request);
  bool has_unsent() const { return !output_.empty(); }
  // Sends what is queued until a reply or a push has arrived. Gives none at `deadline`. Throws
  // OwnerLost.
  std::optional<Reply> read(RealDeadline deadline);
  // The oldest unanswered request has its whole reply.
  void count_answer() { ++answered_; }
  int descriptor() const { return descriptor_.get(); }

  // These are for any thread.

  // The owner still answers what it has run. It gives up a blocked command, and hangs up.
  void stop_sending() const noexcept;
  // Makes `read` throw at once.
  void shut_down() const noexcept;

 private:
  std::optional<Reply> parse();
  void send_some();
  // False if nothing came. Without MSG_DONTWAIT it waits for a moment.
  bool receive_some(int flags);
  [[noreturn]] void throw_lost() const;

  const Folder& folder_;
  UninheritedDescriptor descriptor_;
  std::optional<pid_t> owner_pid_;
  OwnerId owner_{};
  std::optional<OwnerRecord> record_;
  OwnerRecord::Slot slot_;
  std::uint64_t answered_ = 0;
  ByteBuffer input_;
  ByteBuffer output_;
  ReplyReader reader_;
  ReplyBuilder builder_;
};

}  // namespace inlay::detail
