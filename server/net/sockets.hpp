#pragma once

// Opens and sets up sockets, which Asio cannot do with close-on-exec. All of them are non-blocking.

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "platform/descriptor.hpp"
#include "server/config/config.hpp"
#include "server/core/event_loop.hpp"

namespace inlay::detail {

struct TcpListeners {
  std::vector<Descriptor> sockets;
  std::uint16_t port = 0;
};

// These throw ListenError.
TcpListeners listen_on_tcp(const Config& config);
// A socket file that nothing listens on any more is replaced. Any other file is left alone.
Descriptor listen_on_path(const std::string& path, const Config& config);

// The two ends of a connection, as CLIENT LIST shows them.
struct Endpoints {
  std::string peer;
  std::string local;
  bool is_unix = false;
  bool is_loopback = false;
};

// Empty names if the peer has already gone.
Endpoints endpoints_of(int socket);

// Turns off Nagle's delay, and turns on keep-alive probes unless `keepalive` is zero.
void tune_tcp(int socket, std::chrono::seconds keepalive);

}  // namespace inlay::detail
