#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "protocol/request_parser.hpp"
#include "server/core/engine.hpp"
#include "server/net/reactor.hpp"
#include "server/net/socket_output.hpp"
#include "server/net/sockets.hpp"

namespace inlay::detail {

class Connections;

// One client's socket. A round is one read, a bounded batch of commands under the command lock, and
// one write. A client that does not read its replies has its further commands held back, but is
// still read from, since many send a whole pipeline before they read anything.
//
// Connection's methods are called under the command lock by any thread; the rest is for the loop's
// thread.
class SocketConnection final : public Connection,
                               public Watcher,
                               public std::enable_shared_from_this<SocketConnection> {
 public:
  SocketConnection(Connections& owner, Descriptor socket, Endpoints endpoints);

  ReplyWriter& replies() override;
  ReplyWriter& pushes() override;
  void wake() noexcept override;
  ConnectionInfo describe() const override;

  void on_ready(Readiness readiness) noexcept override;

  // Under the command lock.

  void attach();
  // After a commit: releases the output and decides what `proceed` does. False if there is no
  // need to call that.
  bool take_output(bool committed) noexcept;
  // Drops the client if it has been idle, or over its soft limit, for too long. Returns when to
  // ask again.
  RealTime enforce_deadlines(RealTime now) noexcept;
  bool is_evictable() const { return !session_.no_evict && !session_.drop_output; }
  std::size_t memory() const;
  void drop(std::string_view reason) noexcept;

  // Without the command lock.

  // Sends what was released, and then waits for whatever should come next, or closes.
  void proceed() noexcept;
  // Sends what the socket takes at once, and closes.
  void finish() noexcept;

  // The link in the owner's queue of woken connections.
  std::shared_ptr<SocketConnection> next_woken;

 private:
  // What follows the output that has been released.
  enum class Next : std::uint8_t {
    read,
    run,            // Whole requests are waiting.
    run_once_sent,  // The same, but the client must read first. Or more output is waiting.
    close_once_sent,
    close,
  };

  bool serve(Readiness readiness);
  std::string_view receive();
  void run_requests(std::string_view fresh);
  std::size_t run_batches(std::string_view input);
  void run_request(Args args);
  void end_command() noexcept;
  bool is_in_busy_script() const;
  void refuse_input(const ProtocolError& error);
  bool can_run() const { return !session_.closing && !session_.waiting && !is_congested(); }
  bool is_congested() const;
  Next decide() const;
  void await(Readiness readiness);
  void close() noexcept;

  const OutputLimit& output_limit() const;
  void enforce_input_limit(std::size_t input) noexcept;
  void enforce_output_limit() noexcept;

  Connections& owner_;
  Engine& engine_;
  Reactor::Watch watch_;

  // For the loop's thread.
  ByteBuffer input_;  // What has arrived and not been run.
  RequestParser parser_;
  Next next_ = Next::read;
  std::uint8_t awaited_ = 0;  // A bit for each Readiness.
  bool serving_ = false;
  bool has_backlog_ = false;  // `input_` may hold whole requests.
  bool input_ended_ = false;
  bool was_waiting_ = false;  // When the output was last taken.
  std::size_t just_received_ = 0;

  // Under the command lock.
  SocketOutput output_;
  RealTime last_active_;
  std::optional<RealTime> over_soft_limit_since_;
  std::size_t pushed_from_ = SIZE_MAX;  // Where the push that is being written starts.
  std::size_t unread_pushes_ = 0;
  // Where the latest reply starts, and the engine's count of changes at that moment.
  std::size_t reply_from_ = 0;
  std::uint64_t changes_before_reply_ = 0;
  bool reply_is_due_ = false;  // Its last command was left waiting, and has not ended.
  std::size_t counted_memory_ = 0;
  std::size_t input_size_ = 0;
  std::size_t input_capacity_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
  Session session_;
  Endpoints endpoints_;
};

}  // namespace inlay::detail
