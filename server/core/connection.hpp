#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/args.hpp"
#include "protocol/reply_writer.hpp"
#include "server/core/clock.hpp"
#include "server/core/session.hpp"

namespace inlay::detail {

class Engine;
struct OutputLimit;

// What CLIENT LIST tells of a transport.
struct ConnectionInfo {
  std::string address;
  std::string local_address;
  int descriptor = -1;
  bool unix_socket = false;
  bool loopback = false;
  std::size_t input_bytes = 0;
  std::size_t input_capacity = 0;
  std::size_t output_bytes = 0;
  std::size_t output_capacity = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
};

// The host of a ConnectionInfo's address, without the port or an IPv6 address's brackets.
std::string host_in(std::string_view address);

// One client's session, and the rules for its output: the limits, the commit before a reply, and
// what is freed when the server drops it. A subclass is a transport, a socket or an in-process
// client, and adds the buffers. Used under the command lock, from any thread.
class Connection {
 public:
  explicit Connection(Engine& engine) : engine_(engine) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  // Each call starts a reply.
  ReplyWriter& replies();
  // For what comes unasked: messages, invalidations, MONITOR lines. Each is written whole, between
  // replies, so this may be the same writer.
  virtual ReplyWriter& pushes() = 0;
  // For bytes that are not RESP, such as a snapshot. Null if the transport carries none.
  virtual ByteBuffer* raw_output() { return nullptr; }
  // Outside the session's own `execute`: there is new output, or the wait is over, or `closing` was
  // set.
  void wake() noexcept;
  // Closes the session without sending its output, and logs why.
  void drop(std::string_view reason) noexcept;
  // Once the session is closing: lets the client see that now, ahead of the transport's thread.
  virtual void cut_off() noexcept {}

  virtual ConnectionInfo describe() const = 0;
  // The program that embeds the server needs no password.
  virtual bool is_in_process() const { return false; }
  // False if whoever runs its commands needs each answer at once.
  virtual bool can_wait() const { return true; }

 protected:
  struct UnreadOutput {
    std::size_t bytes = 0;
    std::size_t push_bytes = 0;  // A part of `bytes`.
  };

  // A transport detaches before it is destroyed. It may do so more than once.
  void attach();
  void detach() noexcept;
  // Runs or queues one command, whose arguments are not empty; or leaves the session waiting.
  void execute(Args args) noexcept;
  // For a waiting client that has gone. True if its command has run all the same.
  bool hang_up() noexcept;
  // Call this with the result of a commit before any reply leaves. After a failure, an error
  // replaces each reply that acknowledges a write. False if the client had to be dropped instead.
  bool confirm_replies(bool committed) noexcept;

  bool has_unfinished_command() const { return command_ != CommandState::finished; }
  // Its command is a script that is letting other clients in. Until that ends, the transport must
  // leave the session and the output alone.
  bool is_in_busy_script() const;

  const OutputLimit& output_limit() const;
  void enforce_output_limit() noexcept;
  // Drops a client that has been over its soft limit for too long. Returns when to ask again.
  RealTime enforce_soft_limit() noexcept;

  Engine& engine_;
  Session session_;

 private:
  enum class CommandState : std::uint8_t { finished, executing, left_waiting };

  // What a transport provides. None of these may call into the engine.

  virtual ReplyWriter& begin_reply() = 0;
  // Notes that the latest reply acknowledges a write. It may throw std::bad_alloc, as may the next.
  virtual void mark_acknowledgement() = 0;
  // Puts `error` in place of each reply that was marked since the last commit.
  virtual void retract_acknowledgements(std::string_view error) = 0;
  virtual UnreadOutput unread_output() noexcept = 0;
  virtual void discard_output() noexcept = 0;
  // Has the transport's own thread look at the session again.
  virtual void notify() noexcept = 0;

  void finish_command() noexcept;
  void detach_soon() noexcept;

  CommandState command_ = CommandState::finished;
  bool has_acknowledgements_ = false;
  std::uint64_t dirty_before_reply_ = 0;
  std::optional<RealTime> over_soft_limit_since_;
};

}  // namespace inlay::detail
