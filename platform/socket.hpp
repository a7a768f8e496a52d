#pragma once

// The sockets of the server and of the remote client. All are non-blocking, and are closed on exec.
// What is not noexcept throws SocketError.

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "platform/byte_stream.hpp"
#include "platform/descriptor.hpp"
#include "platform/socket_address.hpp"
#include "platform/wakeup.hpp"

namespace inlay::detail {

Descriptor listen_on_tcp(const SocketAddress& address, int backlog);
// A socket file that nothing listens on any more is replaced. Any other file is left alone.
Descriptor listen_on_path(const std::string& path, int backlog, unsigned permissions);
// None if no connection is waiting, or on a failure that a retry would meet again, given in
// `error`.
Descriptor accept_socket(int listener, std::error_code& error) noexcept;

// Ends a connection, and any wait on it. From any thread.
void shut_down_socket(int socket) noexcept;

// Once the socket is writable, `finish_connecting` throws if the attempt has failed.
Descriptor start_connecting(const SocketAddress& address);
void finish_connecting(int socket);

// Turns off Nagle's delay. Unless `idle` is zero, a peer that has been silent for that long gets
// `kKeepAliveProbes` probes, `interval` apart.
inline constexpr int kKeepAliveProbes = 3;
void tune_tcp(int socket, std::chrono::seconds idle, std::chrono::seconds interval) noexcept;

std::unique_ptr<ByteStream> make_socket_stream(Descriptor socket);

// Waits for one socket on the calling thread. Any thread may interrupt it.
class SocketWaiter {
 public:
  enum class Result : std::uint8_t { ready, timed_out, interrupted };

  SocketWaiter();

  // Until the socket is readable or, if `or_writable`, writable.
  Result wait(int socket, bool or_writable,
              std::optional<std::chrono::steady_clock::time_point> deadline) const;
  // Ends the present wait and every later one.
  void interrupt() const noexcept;

 private:
  Wakeup interruption_;
};

}  // namespace inlay::detail
