// What a client sends to set up, check and end its connection.

#include <cstdint>
#include <limits>

#include "server/commands/connection/commands.hpp"
#include "server/core/admin_commands.hpp"

namespace inlay::detail {
namespace {

void ping(Call& call) {
  if (call.arg_count() > 2) return call.reply_error(call.arity_error());
  const bool has_message = call.arg_count() == 2;
  if (call.session().subscribed && !call.reply().resp3()) {
    call.reply().array(2);
    call.reply().bulk("pong");
    return call.reply().bulk(has_message ? call.arg(1) : "");
  }
  has_message ? call.reply().bulk(call.arg(1)) : call.reply().status("PONG");
}

void echo(Call& call) { call.reply().bulk(call.arg(1)); }

void quit(Call& call) {
  call.reply().ok();
  call.engine().close_session(call.session());
}

void select(Call& call) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (!parse_integer(call.arg(1))) return call.reply_error(kErrNotInteger);
  const std::int64_t number = to_integer_in(call.arg(1), Limits::min(), Limits::max());
  if (number != 0) refuse_in_cluster(call);
  if (number < 0 || number >= call.config().databases) return call.reply_error(kErrDbRange);
  call.session().db = DbIndex{static_cast<std::uint32_t>(number)};
  call.reply().ok();
}

void reset(Call& call) {
  Session& session = call.session();
  call.engine().release_session(session);
  session.db = {};
  session.name.clear();
  session.no_touch = session.no_evict = false;
  call.reply().set_protocol(session.protocol = Protocol::resp2);
  resume_replies(call).status("RESET");
}

// clang-format off
constexpr Command kConnectionCommands[] = {
    {.name = "ping", .run = ping, .arity = -1, .flags = kFast | kWhileSubscribed | kHealthCheck,
     .tips = "request_policy:all_shards response_policy:all_succeeded",
     .since = "1.0.0", .syntax = "[message]", .summary = "Answers PONG, or the message."},
    {.name = "echo", .run = echo, .arity = 2, .flags = kWithoutData | kFast,
     .since = "1.0.0", .syntax = "message", .summary = "Answers with the message."},
    {.name = "quit", .run = quit, .arity = -1, .flags = kHandshake | kWhileSubscribed | kNotQueued,
     .since = "1.0.0", .summary = "Closes the connection."},
    {.name = "select", .run = select, .arity = 2, .flags = kWithoutData | kFast,
     .since = "1.0.0", .syntax = "index", .summary = "Switches the connection to another database."},
    {.name = "reset", .run = reset, .arity = 1, .flags = kHandshake | kWhileSubscribed | kNotQueued,
     .since = "6.2.0", .summary = "Resets the connection to its initial state."},
};
// clang-format on

}  // namespace

void add_session_commands(CommandTable& table) {
  table.add(Group::connection, kConnectionCommands);
}

}  // namespace inlay::detail
