#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/tls.hpp"

namespace inlay::detail {

struct HostAndPort {
  // An IPv6 address is in brackets.
  std::string label() const;
  auto operator<=>(const HostAndPort&) const = default;

  std::string host;
  std::uint16_t port = 0;
};

// None unless it is from 1 to 65535.
std::optional<std::uint16_t> to_port(std::optional<std::int64_t> number);

struct UserAndPassword {
  std::string user;
  std::optional<std::string> password;
};

// Where a server is and how to log in to it, as a URL gives them.
struct Address {
  enum class Kind : std::uint8_t { server, cluster, sentinel };

  struct Tls {
    TlsOptions options;
    // What the certificate must be for, if not the host.
    std::string server_name;
    // Null until the files have been read.
    std::shared_ptr<const TlsContext> context;
  };

  // Throws UsageError with the cause, which never quotes the URL: it may hold a password. It reads
  // no file.
  static Address parse(std::string_view url);

  bool is_unix_socket() const { return !path.empty(); }
  // For messages: the path, or the host and the port.
  std::string label() const { return is_unix_socket() ? path : server.label(); }
  // The same, for one of the servers of a cluster or of the sentinels.
  Address at(HostAndPort place) const;

  Kind kind = Kind::server;
  HostAndPort server;
  std::string path;
  UserAndPassword login;
  std::int64_t db = 0;
  std::optional<Tls> tls;

  // Some of a cluster's nodes, or the sentinels.
  std::vector<HostAndPort> seeds;
  std::string primary_name;
  UserAndPassword sentinel_login;
};

}  // namespace inlay::detail
