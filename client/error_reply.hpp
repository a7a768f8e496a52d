#pragma once

// What the text of a server's error says about its cause.

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "inlay/reply.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

// The server has become a replica, so its address may lead to another server by now.
inline bool is_failover_error(std::string_view text) {
  return starts_with_any(text, {"READONLY ", "MASTERDOWN ", "UNBLOCKED force unblock"});
}

// It passes without anybody's help.
inline bool is_temporary_error(std::string_view text) {
  return is_failover_error(text) ||
         starts_with_any(text, {"LOADING ", "BUSY ", "TRYAGAIN ", "CLUSTERDOWN ", "NOREPLICAS ",
                                "ERR max number of clients"});
}

// The program's credentials, permissions or keys are wrong.
inline bool is_configuration_error(std::string_view text) {
  return starts_with_any(
      text, {"NOAUTH ", "WRONGPASS ", "NOPERM ", "ERR ACL failure", "DENIED ", "WRONGTYPE "});
}

// The server does not have the script that an EVALSHA names.
inline bool lacks_script(Args args, const Reply& reply) {
  return reply.is_error() && reply.string().starts_with("NOSCRIPT") && args.size() > 1 &&
         (is_keyword(args[0], "evalsha") || is_keyword(args[0], "evalsha_ro"));
}

}  // namespace inlay::detail
