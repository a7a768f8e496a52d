#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "platform/byte_stream.hpp"
#include "platform/reactor.hpp"
#include "server/core/engine.hpp"
#include "server/net/resp_connection.hpp"

namespace inlay::detail {

class Connections;

// A client on a ByteStream. A round is one read, or a few for long requests, a bounded batch of
// commands under the command lock, and one write. A client that does not read its replies has its
// further commands held back, but is still read from, since many send a whole pipeline before they
// read anything.
//
// Connection's methods are called under the command lock by any thread; the rest is for the loop's
// thread.
class SocketConnection final : public RespConnection,
                               public Watcher,
                               public std::enable_shared_from_this<SocketConnection> {
 public:
  SocketConnection(Connections& owner, std::unique_ptr<ByteStream> stream, ConnectionInfo info);

  ByteBuffer* raw_output() override { return &output_.begin_reply().buffer(); }
  void cut_off() noexcept override { stream_->cut_off(); }
  ConnectionInfo describe() const override;

  void on_ready(Readiness readiness) noexcept override;

  // Under the command lock.

  void start();
  // Drops the client if `prepare` throws.
  void prepare_session(const std::function<void(Session&)>& prepare) noexcept;
  // After a commit: releases the output and decides what `proceed` does. False if there is no
  // need to call that.
  bool take_output(bool committed) noexcept;
  // Drops the client if it has been idle, or over its soft limit, for too long. Returns when to
  // ask again.
  RealTime enforce_deadlines(RealTime now) noexcept;
  bool is_evictable() const { return !session_.no_evict && !session_.drop_output; }
  std::size_t memory() const {
    return info_.input_capacity + output_.size() + session_.queued_bytes;
  }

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

  // How much of the input has been dealt with.
  struct Progress {
    std::size_t bytes = 0;
    std::size_t requests = 0;
  };

  // The result of one read.
  struct Received {
    std::size_t size = 0;
    bool has_filled_room = false;
    // The bytes, if they are in the workspace. Otherwise they are at the end of `input_`.
    std::string_view fresh;
  };

  void notify() noexcept override;

  bool serve(Readiness readiness);
  Received receive();
  std::span<char> room_for_long_input();
  Next decide() const;
  void borrow_output();
  void give_back_output();
  void await(Readiness readiness);
  void close() noexcept;

  // In socket_requests.cpp.
  // Returns how many it has run.
  std::size_t run_requests(std::string_view fresh);
  Progress run_batches(std::string_view input);
  void run_request(Args args);
  bool can_run() const { return !session_.closing && !session_.waiting && !is_congested(); }

  Connections& owner_;
  // Both are empty once it has closed.
  std::unique_ptr<ByteStream> stream_;
  std::optional<Reactor::Watch> watch_;

  // For the loop's thread.
  ByteBuffer input_;  // What has arrived and not been run.
  Next next_ = Next::read;
  std::uint8_t awaited_ = 0;  // A bit for each Readiness.
  bool serving_ = false;
  bool has_backlog_ = false;  // `input_` may hold whole requests.
  bool input_ended_ = false;
  bool was_waiting_ = false;  // When the output was last taken.
  // The sizes of the last request and of the last output buffer, if they were large. The next are
  // likely to be the same.
  std::size_t long_input_ = 0;
  std::size_t large_output_ = 0;

  // Under the command lock.
  RealTime last_active_;
  RealTime last_noted_;  // In `RecentClients`.
  std::size_t counted_memory_ = 0;
  ConnectionInfo info_;  // Without the sizes of the output.
};

}  // namespace inlay::detail
