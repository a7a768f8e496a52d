#include "platform/socket_address.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <cstring>
#include <memory>

namespace inlay::detail {

std::vector<SocketAddress> SocketAddress::resolve(const std::string& host, std::uint16_t port,
                                                  Family family) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV,
                       .ai_family = static_cast<int>(family),
                       .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (error != 0) throw error == EAI_SYSTEM ? SocketError(errno) : SocketError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    SocketAddress& address = addresses.emplace_back();
    address.size = found->ai_addrlen;
    std::memcpy(&address.storage, found->ai_addr, address.size);
  }
  return addresses;
}

SocketAddress SocketAddress::of_path(const std::string& path) {
  if (path.size() > kLongestPath) throw SocketError(ENAMETOOLONG);
  SocketAddress address;
  address.local = {.sun_family = AF_UNIX};
  address.size = sizeof address.local;
  path.copy(address.local.sun_path, path.size());
  return address;
}

SocketAddress SocketAddress::local_end(int socket) {
  SocketAddress address;
  ::getsockname(socket, &address.any, &address.size);
  return address;
}

SocketAddress SocketAddress::peer_end(int socket) {
  SocketAddress address;
  ::getpeername(socket, &address.any, &address.size);
  return address;
}

bool SocketAddress::is_loopback() const {
  if (is_ipv6()) return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
  return any.sa_family == AF_INET && ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::string SocketAddress::name() const {
  if (empty()) return "";
  if (is_unix()) return local.sun_path;
  std::array<char, INET6_ADDRSTRLEN> text{};
  const void* bytes = is_ipv6() ? static_cast<const void*>(&v6.sin6_addr) : &v4.sin_addr;
  const std::string host = ::inet_ntop(any.sa_family, bytes, text.data(), text.size());
  return (is_ipv6() ? '[' + host + ']' : host) + ':' + std::to_string(port());
}

}  // namespace inlay::detail
