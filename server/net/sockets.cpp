#include "server/net/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

namespace inlay::detail {
namespace {

constexpr int kStream = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

struct Address {
  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un path;
  };
  socklen_t size = sizeof storage;

  int family() const { return any.sa_family; }
  in_port_t& network_port() { return family() == AF_INET6 ? v6.sin6_port : v4.sin_port; }
  std::uint16_t port() const { return ntohs(family() == AF_INET6 ? v6.sin6_port : v4.sin_port); }
};

std::string name_of(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  switch (address.family()) {
    case AF_INET:
      inet_ntop(AF_INET, &address.v4.sin_addr, host.data(), host.size());
      return fmt::format("{}:{}", host.data(), address.port());
    case AF_INET6:
      inet_ntop(AF_INET6, &address.v6.sin6_addr, host.data(), host.size());
      return fmt::format("[{}]:{}", host.data(), address.port());
    case AF_UNIX: return address.path.sun_path;
    default: return "";
  }
}

bool is_loopback(const Address& address) {
  if (address.family() == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
  return address.family() == AF_INET && ntohl(address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

Address local_address(int socket) {
  Address address;
  ::getsockname(socket, &address.any, &address.size);
  return address;
}

void set_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

[[noreturn]] void fail(int error, const std::string& place) {
  throw ListenError(place, std::generic_category().message(error), error == EADDRINUSE);
}

// As in Redis, a name with a colon is IPv6 and any other is IPv4.
Address resolve(std::string host, std::uint16_t port) {
  if (host == "*") host = "0.0.0.0";
  if (host == "::*") host = "::";
  const addrinfo hints{.ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    throw ListenError(host, ::gai_strerror(error));
  }
  Address address;
  address.size = found->ai_addrlen;
  std::memcpy(&address.storage, found->ai_addr, address.size);
  ::freeaddrinfo(found);
  address.network_port() = htons(port);
  return address;
}

// Gives no descriptor on failure, and the cause in `error`.
Descriptor listen_on(const Address& address, int backlog, int& error) {
  Descriptor socket(::socket(address.family(), kStream, 0));
  if (socket) {
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (address.family() == AF_INET6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (::bind(socket.get(), &address.any, address.size) == 0 &&
        ::listen(socket.get(), backlog) == 0) {
      return socket;
    }
  }
  error = errno;
  return {};
}

TcpListeners listen_on_each(const Config& config) {
  TcpListeners listeners{.port = static_cast<std::uint16_t>(config.port)};
  for (const std::string& entry : config.bind) {
    const bool is_optional = entry.starts_with('-');
    const Address address = resolve(entry.substr(is_optional ? 1 : 0), listeners.port);
    int error = 0;
    Descriptor socket = listen_on(address, static_cast<int>(config.tcp_backlog), error);
    if (socket) {
      listeners.port = local_address(socket.get()).port();
      listeners.sockets.push_back(std::move(socket));
    } else if (!is_optional || (error != EADDRNOTAVAIL && error != EAFNOSUPPORT)) {
      fail(error, name_of(address));
    }
  }
  return listeners;
}

bool is_abandoned(const Address& address) {
  struct stat file{};
  if (::lstat(address.path.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
  const Descriptor probe(::socket(AF_UNIX, kStream, 0));
  return ::connect(probe.get(), &address.any, address.size) != 0 && errno == ECONNREFUSED;
}

}  // namespace

TcpListeners listen_on_tcp(const Config& config) {
  // A port that was free at the first address may be taken at the second.
  for (int tries_left = config.port == 0 ? 8 : 0;; --tries_left) {
    try {
      return listen_on_each(config);
    } catch (const ListenError& error) {
      if (tries_left == 0 || !error.is_taken) throw;
    }
  }
}

Descriptor listen_on_path(const std::string& path, const Config& config) {
  Address address;
  address.path = {.sun_family = AF_UNIX};
  address.size = sizeof address.path;
  if (path.size() >= sizeof address.path.sun_path) fail(ENAMETOOLONG, path);
  path.copy(address.path.sun_path, path.size());
  if (is_abandoned(address)) ::unlink(path.c_str());

  Descriptor socket(::socket(AF_UNIX, kStream, 0));
  if (!socket || ::bind(socket.get(), &address.any, address.size) != 0) fail(errno, path);
  // Nobody can connect before `listen`, so the permissions are never too wide.
  const auto mode = static_cast<mode_t>(config.unixsocketperm != 0 ? config.unixsocketperm : 0600);
  if (::chmod(path.c_str(), mode) != 0 ||
      ::listen(socket.get(), static_cast<int>(config.tcp_backlog)) != 0) {
    fail(errno, path);
  }
  return socket;
}

Endpoints endpoints_of(int socket) {
  const Address local = local_address(socket);
  if (local.family() == AF_UNIX) {
    const std::string name = name_of(local) + ":0";
    return {.peer = name, .local = name, .is_unix = true};
  }
  Address peer;
  ::getpeername(socket, &peer.any, &peer.size);
  return {.peer = name_of(peer), .local = name_of(local), .is_loopback = is_loopback(peer)};
}

void tune_tcp(int socket, std::chrono::seconds keepalive) {
  constexpr int kProbes = 3;
  constexpr std::int64_t kKernelMaxSeconds = 32767;
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive.count() == 0) return;
  const auto idle = static_cast<int>(std::min(keepalive.count(), kKernelMaxSeconds));
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, std::max(idle / kProbes, 1));
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

}  // namespace inlay::detail
