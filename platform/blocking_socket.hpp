#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "platform/socket.hpp"

namespace inlay::detail {

// A TCP connection that a server opens to another, and waits on with its caller's thread. Failures
// throw SocketError. Used by one thread at a time.
class BlockingSocket {
 public:
  using Timeout = std::chrono::milliseconds;

  // Tries each of the host's addresses. `waiter`, which can interrupt any wait, must outlive it.
  BlockingSocket(const SocketWaiter& waiter, const std::string& host, std::uint16_t port,
                 Timeout timeout);
  BlockingSocket(const BlockingSocket&) = delete;
  BlockingSocket& operator=(const BlockingSocket&) = delete;
  ~BlockingSocket() { stream_->shut_down(); }

  int descriptor() const { return stream_->descriptor(); }
  // Sends all of `bytes`. The timeout applies to each wait for room.
  void send(std::string_view bytes, Timeout timeout);
  // Returns how many bytes have arrived, which is none if the time has run out.
  std::size_t receive(std::span<char> room, Timeout timeout);

 private:
  using Time = std::chrono::steady_clock::time_point;

  // False if the deadline came first.
  bool wait(int socket, bool or_writable, Time deadline) const;

  const SocketWaiter& waiter_;
  std::unique_ptr<ByteStream> stream_;
};

}  // namespace inlay::detail
