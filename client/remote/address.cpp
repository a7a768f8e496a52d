#include "client/remote/address.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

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
UserAndPassword read_credentials(std::string_view text) {
  if (text.empty() || text == ":") return {};
  const auto password = cut(text, ':');
  return {password ? decoded(text) : "", decoded(password.value_or(text))};
}

HostAndPort read_host_and_port(std::string_view text, std::uint16_t default_port) {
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
  std::string host = decoded(text);
  if (host.empty()) reject("the host is missing");
  if (std::ranges::any_of(host, [](unsigned char c) { return c <= ' '; })) {
    reject("the host has a space or a control character");
  }
  const auto number = port ? to_port(parse_integer(*port)) : default_port;
  if (!number) reject("the port must be a number from 1 to 65535");
  return {std::move(host), *number};
}

void read_hosts(std::string_view text, Address& address) {
  if (address.kind == Address::Kind::server && text.find(',') != kNowhere) {
    reject("several hosts need redis+cluster:// or redis+sentinel://");
  }
  const std::uint16_t default_port = address.kind == Address::Kind::sentinel ? 26379 : 6379;
  for (std::optional<std::string_view> rest = text; rest;) {
    text = *rest;
    rest = cut(text, ',');
    address.seeds.push_back(read_host_and_port(trimmed(text), default_port));
  }
  address.server = address.seeds[0];
}

// False if it is not known.
bool read_scheme(std::string_view scheme, Address& address) {
  if (const auto kind = cut(scheme, '+')) {
    if (kind != "cluster" && kind != "sentinel") return false;
    address.kind = kind == "cluster" ? Address::Kind::cluster : Address::Kind::sentinel;
  }
  if (scheme == "rediss" || scheme == "valkeys") address.tls.emplace();
  return address.tls || scheme == "redis" || scheme == "valkey";
}

// The names are redis-py's.
void read_tls_parameter(std::string_view name, std::string value, Address::Tls& tls) {
  const std::pair<std::string_view, std::string*> texts[] = {
      {"ssl_ca_certs", &tls.options.ca_file},      {"ssl_ca_path", &tls.options.ca_folder},
      {"ssl_certfile", &tls.options.cert_file},    {"ssl_keyfile", &tls.options.key_file},
      {"ssl_password", &tls.options.key_password}, {"ssl_server_name", &tls.server_name}};
  if (value.find('\0') != kNowhere) reject("a TLS parameter has a NUL");
  for (const auto& [known, field] : texts) {
    if (name == known) return field->swap(value);
  }
  if (name != "ssl_cert_reqs") {
    reject(
        "the TLS parameters are ssl_ca_certs, ssl_ca_path, ssl_certfile, ssl_keyfile, "
        "ssl_password, ssl_server_name and ssl_cert_reqs");
  }
  if (!is_keyword(value, "none") && !is_keyword(value, "required")) {
    reject("ssl_cert_reqs must be required or none");
  }
  tls.options.peer_check = is_keyword(value, "none") ? PeerCheck::none : PeerCheck::required;
}

void read_parameter(std::string_view name, Address& address) {
  const std::string_view text = cut(name, '=').value_or("");
  const bool has_sentinels = address.kind == Address::Kind::sentinel;
  if (name == "db") {
    address.db = database_number(text);
  } else if (name.starts_with("ssl_")) {
    if (!address.tls) reject("the TLS parameters need rediss://");
    read_tls_parameter(name, decoded(text), *address.tls);
  } else if (has_sentinels && name == "sentinel_username") {
    address.sentinel_login.user = decoded(text);
  } else if (has_sentinels && name == "sentinel_password") {
    address.sentinel_login.password = decoded(text);
  } else {
    reject(has_sentinels ? "the parameters are db, sentinel_username and sentinel_password"
                         : "the only parameter is db, besides those of TLS");
  }
}

void read_socket_path(std::string_view text, Address& address) {
  address.path = '/' + decoded(text);
  if (address.path.size() > SocketAddress::kLongestPath) reject("the socket's path is too long");
  if (address.path.find('\0') != kNowhere) reject("the socket's path has a NUL");
}

}  // namespace

std::optional<std::uint16_t> to_port(std::optional<std::int64_t> number) {
  if (!number || *number < 1 || *number > std::numeric_limits<std::uint16_t>::max())
    return std::nullopt;
  return static_cast<std::uint16_t>(*number);
}

std::string HostAndPort::label() const {
  return (host.find(':') == kNowhere ? host : '[' + host + ']') + ':' + std::to_string(port);
}

Address Address::parse(std::string_view url) {
  url = trimmed(url);
  const std::size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end == kNowhere ? 0 : scheme_end));
  Address address;
  if (scheme != "unix" && !read_scheme(scheme, address)) {
    reject(
        "it must start with redis://, rediss://, redis+cluster://, redis+sentinel:// or unix://");
  }

  std::string_view authority = url.substr(scheme_end + 3);
  std::optional<std::string_view> query = cut(authority, '?');
  std::string_view path = cut(authority, '/').value_or("");
  if (scheme != "unix" &&
      (path.find('@') != kNowhere || query.value_or("").find('@') != kNowhere)) {
    reject("in a password, write '/' as %2F and '?' as %3F; in a parameter, write '@' as %40");
  }

  if (const std::size_t at = authority.rfind('@'); at != kNowhere) {
    address.login = read_credentials(authority.substr(0, at));
    authority.remove_prefix(at + 1);
  }
  if (scheme == "unix") {
    if (!authority.empty() || path.empty()) reject("a socket needs a whole path: unix:///path");
    read_socket_path(path, address);
  } else {
    read_hosts(authority, address);
    if (address.kind == Kind::sentinel) {
      const std::string_view db = cut(path, '/').value_or("");
      address.primary_name = decoded(std::exchange(path, db));
      if (address.primary_name.empty())
        reject("the primary's name must follow the hosts: /mymaster");
    }
    if (!path.empty()) address.db = database_number(path);
  }
  while (query) {
    std::string_view parameter = *query;
    query = cut(parameter, '&');
    read_parameter(parameter, address);
  }
  if (!address.sentinel_login.user.empty() && !address.sentinel_login.password) {
    reject("sentinel_username needs sentinel_password");
  }
  return address;
}

Address Address::at(HostAndPort place) const {
  return {.server = std::move(place), .login = login, .db = db, .tls = tls};
}

}  // namespace inlay::detail
