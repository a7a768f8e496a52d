#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>

#include "platform/blocking_socket.hpp"
#include "server/core/engine.hpp"
#include "server/features/replication/follower.hpp"

namespace inlay::detail {

// How far a replica has come with its primary.
enum class LinkState : std::uint8_t { connect, connecting, sync, connected };

// A replica's connection to a primary outside the process. A thread of its own connects, syncs and
// follows, and starts again whenever that fails. It takes the command lock only to change the data.
// Used under the command lock, but destroyed without it unless it `has_ended`.
class PrimaryLink {
 public:
  enum class Takeover : std::uint8_t { not_asked, pending, accepted, refused };

  // With `asks_takeover`, the other end is this server's replica, and is asked to take its place.
  PrimaryLink(Engine& engine, Follower& follower, const History& history, Endpoint primary,
              bool asks_takeover);
  PrimaryLink(const PrimaryLink&) = delete;
  PrimaryLink& operator=(const PrimaryLink&) = delete;
  ~PrimaryLink() { thread_.join(); }

  // From here on it changes nothing, and its thread ends soon.
  void cancel() noexcept;
  bool has_ended() const { return has_ended_; }

  LinkState state() const { return state_; }
  // A tick follows when it is no longer pending.
  Takeover takeover() const { return takeover_; }
  RealTime last_heard() const { return last_heard_; }
  std::optional<RealTime> down_since() const { return down_since_; }

 private:
  class Presence;

  void run() noexcept;
  void follow();
  void sync(BlockingSocket& socket, ByteBuffer& input, Millis timeout);
  void stream(BlockingSocket& socket, ByteBuffer& input);
  // Returns how long to wait before the next attempt.
  Millis record_failure(const std::exception& error);
  void settle_takeover(Takeover outcome);
  template <class Work>
  auto between_commands(Work work);

  Engine& engine_;
  Follower& follower_;
  const History& history_;
  const Endpoint primary_;
  SocketWaiter waiter_;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> has_ended_ = false;

  // Under the command lock.
  LinkState state_ = LinkState::connect;
  Takeover takeover_;
  Presence* presence_ = nullptr;
  RealTime last_heard_;
  std::optional<RealTime> down_since_;
  std::string last_failure_;

  std::thread thread_;
};

}  // namespace inlay::detail
