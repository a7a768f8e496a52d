#include "client/remote/address.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "inlay/error.hpp"
#include "platform/socket_address.hpp"
#include "protocol/args.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

constexpr auto kNowhere = std::string_view::npos;

[[noreturn]] void reject(std::string_view cause) {
  throw UsageError("malformed URL: " + std::string(cause));
}

// A URL that was read from a file often ends in a line break.
std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Takes all from the first `separator` on off `text`, and returns what followed the separator.
std::optional<std::string_view> cut(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == kNowhere) return std::nullopt;
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

std::string decoded(std::string_view text) {
  std::string bytes;
  while (const auto rest = cut(text, '%')) {
    const std::string_view digits = rest->substr(0, 2);
    unsigned char byte = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
    if (end - digits.data() != 2) reject("'%' must be followed by two hexadecimal digits");
    bytes.append(text).push_back(static_cast<char>(byte));
    text = rest->substr(2);
  }
  return bytes.append(text);
}

std::int64_t database_number(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0) reject("the database must be a number from 0 up");
  return *number;
}

// As for redis-cli, text without a colon is the password. A template whose user and password are
// both empty gives no credentials.
void read_credentials(std::string_view text, Address& address) {
  if (text.empty() || text == ":") return;
  const auto password = cut(text, ':');
  if (password) address.user = decoded(text);
  address.password = decoded(password.value_or(text));
}

void read_host_and_port(std::string_view text, Address& address) {
  std::optional<std::string_view> port;
  if (text.starts_with('[')) {
    text.remove_prefix(1);
    const auto rest = cut(text, ']');
    if (!rest) reject("an IPv6 address lacks its ']'");
    if (!rest->empty() && !rest->starts_with(':')) reject("only a port may follow an IPv6 address");
    if (!rest->empty()) port = rest->substr(1);
  } else {
    port = cut(text, ':');
    if (port && port->find(':') != kNowhere) reject("an IPv6 address must be in brackets");
  }
  address.host = decoded(text);
  if (address.host.empty()) reject("the host is missing");
  if (std::ranges::any_of(address.host, [](unsigned char c) { return c <= ' '; })) {
    reject("the host has a space or a control character");
  }
  if (!port) return;
  const auto number = parse_integer(*port);
  if (!number || *number < 1 || *number > std::numeric_limits<std::uint16_t>::max()) {
    reject("the port must be a number from 1 to 65535");
  }
  address.port = static_cast<std::uint16_t>(*number);
}

void read_socket_path(std::string_view text, Address& address) {
  address.path = '/' + decoded(text);
  if (address.path.size() > SocketAddress::kLongestPath) reject("the socket's path is too long");
  if (address.path.find('\0') != kNowhere) reject("the socket's path has a NUL");
}

}  // namespace

Address Address::parse(std::string_view url) {
  url = trimmed(url);
  const std::size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end == kNowhere ? 0 : scheme_end));
  if (scheme == "rediss" || scheme == "valkeys") reject("TLS is not supported");
  if (scheme != "redis" && scheme != "valkey" && scheme != "unix") {
    reject("it must start with redis://, valkey:// or unix://");
  }

  std::string_view authority = url.substr(scheme_end + 3);
  const auto query = cut(authority, '?');
  const std::string_view path = cut(authority, '/').value_or("");
  if (scheme != "unix" &&
      (path.find('@') != kNowhere || query.value_or("").find('@') != kNowhere)) {
    reject("in a password, write '/' as %2F and '?' as %3F");
  }

  Address address;
  if (const std::size_t at = authority.rfind('@'); at != kNowhere) {
    read_credentials(authority.substr(0, at), address);
    authority.remove_prefix(at + 1);
  }
  if (scheme == "unix") {
    if (!authority.empty() || path.empty()) reject("a socket needs a whole path: unix:///path");
    read_socket_path(path, address);
  } else {
    read_host_and_port(authority, address);
    if (!path.empty()) address.db = database_number(path);
  }
  if (query) {
    if (!query->starts_with("db=") || query->find('&') != kNowhere) {
      reject("the only parameter is db");
    }
    address.db = database_number(query->substr(3));
  }
  return address;
}

std::string Address::label() const {
  if (is_unix_socket()) return path;
  return (host.find(':') == kNowhere ? host : '[' + host + ']') + ':' + std::to_string(port);
}

}  // namespace inlay::detail
