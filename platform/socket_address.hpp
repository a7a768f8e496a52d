#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace inlay::detail {

// A socket cannot be opened, or its connection has ended. The text is the bare cause.
class SocketError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit SocketError(std::error_code cause) : runtime_error(cause.message()), code(cause) {}
  explicit SocketError(int number) : SocketError({number, std::generic_category()}) {}

  std::error_code code;
};

// An IPv4 or IPv6 address with a port, or the path of a Unix socket.
struct SocketAddress {
  enum class Family : std::uint8_t { any = AF_UNSPEC, ipv4 = AF_INET, ipv6 = AF_INET6 };

  static constexpr std::size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;

  // These two throw SocketError. A name is looked up on the calling thread.
  static std::vector<SocketAddress> resolve(const std::string& host, std::uint16_t port,
                                            Family family = Family::any);
  static SocketAddress of_path(const std::string& path);
  // The two ends of a socket. Empty if the peer has already gone.
  static SocketAddress local_end(int socket);
  static SocketAddress peer_end(int socket);

  bool empty() const { return any.sa_family == AF_UNSPEC; }
  bool is_unix() const { return any.sa_family == AF_UNIX; }
  bool is_ipv6() const { return any.sa_family == AF_INET6; }
  bool is_loopback() const;
  std::uint16_t port() const { return ntohs(is_ipv6() ? v6.sin6_port : v4.sin_port); }
  // "127.0.0.1:6379", "[::1]:6379" or the path.
  std::string name() const;

  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  };
  socklen_t size = sizeof storage;
};

}  // namespace inlay::detail
