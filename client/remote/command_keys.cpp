#include "client/remote/command_keys.hpp"

#include <algorithm>
#include <initializer_list>

namespace inlay::detail {
namespace {

bool is_among(std::string_view arg, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return is_keyword(arg, name); });
}

bool has_no_key(std::string_view name) {
  return is_among(
      name,
      {"acl",       "asking", "auth",        "bgrewriteaof", "bgsave",   "client",   "cluster",
       "command",   "config", "debug",       "echo",         "failover", "flushall", "flushdb",
       "function",  "hello",  "hotkeys",     "info",         "inlay",    "keys",     "latency",
       "lolwut",    "module", "ping",        "psubscribe",   "publish",  "pubsub",   "punsubscribe",
       "replicaof", "scan",   "script",      "select",       "shutdown", "slaveof",  "slowlog",
       "subscribe", "swapdb", "unsubscribe", "wait",         "waitaof"});
}

// Zero if it has none. It may be past the end.
std::size_t key_position(Args args) {
  const std::string_view name = args[0];
  // These give the number of their keys first.
  const auto after_count = [&](std::size_t at) {
    return at < args.size() && args[at] != "0" ? at + 1 : 0;
  };
  if (is_among(name, {"evalsha", "eval", "evalsha_ro", "eval_ro", "fcall", "fcall_ro", "blmpop",
                      "bzmpop"})) {
    return after_count(2);
  }
  if (is_among(name, {"lmpop", "zmpop", "sintercard", "zintercard", "zunion", "zinter", "zdiff",
                      "msetex"})) {
    return after_count(1);
  }
  if (is_among(name, {"xread", "xreadgroup"})) {
    std::size_t at = 1;
    while (at < args.size() && !is_keyword(args[at], "streams")) {
      at += is_keyword(args[at], "group") ? 3 : 1;
    }
    return at + 1;
  }
  if (is_among(name, {"object", "xinfo", "xgroup", "memory", "bitop", "json.debug"})) return 2;
  return has_no_key(name) ? 0 : 1;
}

}  // namespace

std::optional<std::string_view> routing_key(Args args) {
  const std::size_t at = key_position(args);
  return at > 0 && at < args.size() ? std::optional(args[at]) : std::nullopt;
}

ClusterUse cluster_use(Args args) {
  const std::string_view name = args[0];
  const auto has_subcommand = [&](std::string_view command,
                                  std::initializer_list<std::string_view> subcommands) {
    return is_keyword(name, command) && args.size() > 1 && is_among(args[1], subcommands);
  };
  if (is_keyword(name, "multi")) return ClusterUse::multi;
  if (is_keyword(name, "watch")) return ClusterUse::watch;
  if (is_keyword(name, "scan") && args.size() > 1) return ClusterUse::scan;
  if (is_among(name, {"exec", "discard", "unwatch"})) return ClusterUse::end_of_transaction;
  if (is_among(name, {"wait", "waitaof"})) return ClusterUse::wait;
  if (is_among(name, {"auth", "hello", "select", "reset"}) ||
      has_subcommand("client", {"setname"})) {
    return ClusterUse::login;
  }
  if (is_among(name, {"subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe",
                      "sunsubscribe", "monitor"})) {
    return ClusterUse::listen;
  }
  if (is_among(name, {"dbsize", "keys", "flushall", "flushdb"}) ||
      has_subcommand("script", {"load", "flush"}) ||
      has_subcommand("function", {"load", "delete", "flush", "restore"})) {
    return ClusterUse::every_node;
  }
  return has_subcommand("client", {"tracking"}) ? ClusterUse::refused : ClusterUse::one_node;
}

}  // namespace inlay::detail
