#pragma once

// What the commands about connections and the server have in common.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "server/core/call.hpp"

namespace inlay::detail {

// For commands that do not touch the keyspace.
constexpr CommandFlags kWithoutData = kLoading | kStale;
// For commands that act on a connection or on the server, which scripts may not call.
constexpr CommandFlags kOutsideScripts = kNoScript | kWithoutData;
// For those of them that administer the server or other clients.
constexpr CommandFlags kServerAdmin = kOutsideScripts | kAdmin;

// For commands that set up a connection, and so run before authentication.
constexpr CommandFlags kHandshake = kOutsideScripts | kFast | kNoAuth | kAllowBusy;

constexpr std::string_view kTipVaries = "nondeterministic_output";
constexpr std::string_view kTipOrderVaries = "nondeterministic_output_order";
constexpr std::string_view kTipsForAllNodes =
    "request_policy:all_nodes response_policy:all_succeeded";

// The HELP subcommand of a parent.
constexpr Command help_command(std::string_view name, std::string_view since) {
  return {.name = name,
          .run = reply_help,
          .arity = 2,
          .flags = kWithoutData,
          .since = since,
          .summary = "Lists the subcommands."};
}

constexpr std::string_view group_name(Group group) {
  constexpr std::string_view kNames[] = {
      "generic",      "string",      "list",       "set",     "sorted-set", "hash",
      "bitmap",       "hyperloglog", "geo",        "stream",  "array",      "pubsub",
      "transactions", "scripting",   "connection", "cluster", "server"};
  return group > Group::server ? "module" : kNames[static_cast<std::size_t>(group)];
}

// Fails the command unless `text` can stand in a CLIENT LIST line. `what` names it in the error.
void check_printable(std::string_view text, std::string_view what);
inline void check_client_name(std::string_view name) { check_printable(name, "Client names"); }

// True for `on` and false for `off`. Anything else is a syntax error.
inline bool to_switch(std::string_view arg, std::string_view on, std::string_view off) {
  if (!is_keyword(arg, on) && !is_keyword(arg, off)) fail(kErrSyntax);
  return is_keyword(arg, on);
}

// Whether the calling client is among them. `local` is loopback, the Unix socket and this process.
bool is_from(const Call& call, Audience audience);

// For a command that uses a second database, which a cluster does not have.
void refuse_in_cluster(const Call& call);

// Null if no client has that ID.
Session* find_client(const Call& call, std::int64_t id);

// Ends CLIENT REPLY OFF or SKIP, and returns the writer for this command's own reply.
ReplyWriter& resume_replies(Call& call);

// One pair of a map.
inline void reply_field(ReplyWriter& reply, std::string_view name, std::string_view text) {
  reply.bulk(name);
  reply.bulk(text);
}
inline void reply_field(ReplyWriter& reply, std::string_view name, std::int64_t number) {
  reply.bulk(name);
  reply.integer(number);
}

}  // namespace inlay::detail
