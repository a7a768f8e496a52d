// What a client sends to set up, check and end its connection.

#include <fmt/core.h>

#include <cstdint>
#include <limits>
#include <optional>

#include "server/commands/families.hpp"
#include "server/core/admin_commands.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

void ping(Call& call) {
  if (call.arg_count() > 2) call.fail_arity();
  const bool has_message = call.arg_count() == 2;
  if (call.session().is_subscribed() && !call.reply().resp3()) {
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
  const std::int64_t number = to_integer_in(call.arg(1), Limits::min(), Limits::max());
  if (number < 0 || number >= call.config().databases) fail(kErrDbRange);
  call.session().db = DbIndex{static_cast<std::uint32_t>(number)};
  call.reply().ok();
}

void log_in(Call& call, std::string_view name, std::string_view password) {
  if (!call.engine().access().log_in(call.session(), name, password, call.arg(0))) {
    fail("WRONGPASS invalid username-password pair or user is disabled.");
  }
}

void auth(Call& call) {
  if (call.arg_count() > 3) fail(kErrSyntax);
  const bool names_user = call.arg_count() == 3;
  if (!names_user && !call.engine().access().default_user_has_password()) {
    fail(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  log_in(call, names_user ? call.arg(1) : kDefaultUser, call.args().back());
  call.reply().ok();
}

void set_protocol(Call& call, Protocol protocol) {
  call.session().protocol = protocol;
  call.reply().set_protocol(protocol);
}

void hello(Call& call) {
  Session& session = call.session();
  ArgReader options(call.args_from(1));
  Protocol protocol = session.protocol;
  if (options) {
    const std::int64_t version =
        to_integer(options.next(), "ERR Protocol version is not an integer or out of range");
    if (version != 2 && version != 3) fail("NOPROTO unsupported protocol version");
    protocol = static_cast<Protocol>(version);
  }
  Args credentials;
  std::optional<std::string_view> name;
  while (options) {
    if (options.accept("AUTH", 2)) {
      credentials = options.take(2);
    } else if (options.accept("SETNAME", 1)) {
      name = options.next();
      check_client_name(*name);
    } else {
      fail(fmt::format("ERR Syntax error in HELLO option '{}'", options.next()));
    }
  }

  if (!credentials.empty()) log_in(call, credentials[0], credentials[1]);
  if (!session.authenticated) {
    fail(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  if (name) session.name = *name;
  set_protocol(call, protocol);

  ReplyWriter& reply = call.reply();
  reply.map(7);
  reply_field(reply, "server", "redis");
  reply_field(reply, "version", kRedisVersion);
  reply_field(reply, "proto", static_cast<std::int64_t>(protocol));
  reply_field(reply, "id", static_cast<std::int64_t>(session.id));
  reply_field(reply, "mode", "standalone");
  reply_field(reply, "role", "master");
  reply.bulk("modules");
  reply.array(0);
}

void reset(Call& call) {
  Session& session = call.session();
  call.engine().release_session(session);
  call.engine().access().attach(session);
  session.db = {};
  session.name.clear();
  session.no_touch = session.no_evict = false;
  set_protocol(call, Protocol::resp2);
  resume_replies(call).status("RESET");
}

constexpr CommandFlags kGreeting = kOutsideScripts | kFast | kNoAuth | kAllowBusy;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "ping", .run = ping, .arity = -1, .flags = kFast | kWhileSubscribed,
     .tips = "request_policy:all_shards response_policy:all_succeeded",
     .since = "1.0.0", .syntax = "[message]", .summary = "Answers PONG, or the message."},
    {.name = "echo", .run = echo, .arity = 2, .flags = kWithoutData | kFast,
     .since = "1.0.0", .syntax = "message", .summary = "Answers with the message."},
    {.name = "quit", .run = quit, .arity = -1, .flags = kGreeting | kWhileSubscribed | kNotQueued,
     .since = "1.0.0", .summary = "Has the server close the connection."},
    {.name = "select", .run = select, .arity = 2, .flags = kWithoutData | kFast,
     .since = "1.0.0", .syntax = "index", .summary = "Switches the connection to another database."},
    {.name = "auth", .run = auth, .arity = -2, .flags = kGreeting,
     .since = "1.0.0", .syntax = "[username] password", .summary = "Logs the connection in."},
    {.name = "hello", .run = hello, .arity = -1, .flags = kGreeting,
     .since = "6.0.0", .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
     .summary = "Picks the protocol version, and describes the server."},
    {.name = "reset", .run = reset, .arity = 1, .flags = kGreeting | kWhileSubscribed | kNotQueued,
     .since = "6.2.0", .summary = "Puts the connection back as it was when new."},
};
// clang-format on

}  // namespace

void add_connection_commands(CommandTable& table) { table.add(Group::connection, kCommands); }

}  // namespace inlay::detail
