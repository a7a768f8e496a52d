#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::detail {

// Where a server is and how to log in to it, as a URL gives them.
struct Address {
  // Throws UsageError with the cause, which never quotes the URL: it may hold a password.
  static Address parse(std::string_view url);

  bool is_unix_socket() const { return !path.empty(); }
  // For messages: the path, or the host and the port.
  std::string label() const;

  std::string host;
  std::uint16_t port = 6379;
  std::string path;
  std::string user;
  std::optional<std::string> password;
  std::int64_t db = 0;
};

}  // namespace inlay::detail
