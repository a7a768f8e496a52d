// URLs, and the redirections that a cluster sends. Nothing here connects or reads a file.

#include <algorithm>

#include "client/remote/address.hpp"
#include "client/remote/cluster_routes.hpp"
#include "inlay/error.hpp"
#include "protocol/key_slot.hpp"
#include "server/api/store/store_url.hpp"
#include "tests/fuzz/target.hpp"

namespace inlay::fuzz {
namespace {

using detail::Address;

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string encoded;
  for (const unsigned char byte : text) encoded += {'%', kDigits[byte / 16], kDigits[byte % 16]};
  return encoded;
}

void check_address(std::string_view url) {
  const Address address = Address::parse(url);
  require(address.is_unix_socket() == address.seeds.empty(), "a URL has a path or hosts");
  require(std::ranges::none_of(
              address.seeds, [](const auto& seed) { return seed.host.empty() || seed.port == 0; }),
          "each host has a name and a port");
  require(address.db >= 0, "the database is not negative");
  require((address.kind == Address::Kind::sentinel) != address.primary_name.empty(),
          "only sentinels need the primary's name");
}

void run_url(std::string_view input) {
  try {
    const detail::StoreUrl url = detail::StoreUrl::parse(input);
    if (url.kind == detail::StoreUrl::Kind::remote) check_address(input);
    require(url.folder.find('\0') == std::string::npos, "a folder's path has no NUL");
  } catch (const UsageError&) {
    // A clear refusal.
  }
  const Address own = Address::parse("rediss://user:" + percent_encoded(input) + "@host");
  require(own.login.password == input && own.server.host == "host",
          "any password can be written in a URL");
  const auto redirection = detail::Redirection::parse(input, own.server);
  require(!redirection || (redirection->slot < detail::kSlotCount && redirection->node.port > 0),
          "a redirection has a slot and a port");
}

Corpus url_corpus() {
  return {{"redis://user:p%40ss@[::1]:7000/3", "unix://:pw@/run/app.sock?db=1", "memory:",
           "file:///var/lib/my%20app", "rediss://host?ssl_cert_reqs=none&ssl_ca_certs=/ca.pem",
           "redis+cluster://a:1,b:2", "valkeys+sentinel://a,b/mymaster/1?sentinel_password=x",
           "MOVED 3999 ::1:6381", "ASK 1 :2"},
          {"%00", "sentinel_username=", "ssl_server_name=", "localhost", "65536", "\r\n"}};
}

}  // namespace

Target url_target() { return {"url", run_url, url_corpus}; }

}  // namespace inlay::fuzz
