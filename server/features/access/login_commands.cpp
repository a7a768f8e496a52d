// AUTH and HELLO.

#include <fmt/core.h>
#include <optional>

#include "server/core/admin_commands.hpp"
#include "server/core/modules.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

void log_in(Call& call, std::string_view name, std::string_view password) {
  if (!call.feature<AccessControl>().log_in(call, name, password)) {
    fail("WRONGPASS invalid username-password pair or user is disabled.");
  }
}

void auth(Call& call) {
  if (call.arg_count() > 3) fail(kErrSyntax);
  const bool names_user = call.arg_count() == 3;
  if (!names_user && !call.feature<AccessControl>().default_user_has_password()) {
    fail(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  log_in(call, names_user ? call.arg(1) : kDefaultUser, call.args().back());
  call.reply().ok();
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
  call.reply().set_protocol(session.protocol = protocol);

  ReplyWriter& reply = call.reply();
  const ServerMode mode = call.config().mode;
  reply.map(mode == ServerMode::sentinel ? 6 : 7);
  reply_field(reply, "server", "redis");
  reply_field(reply, "version", call.engine().redis_version());
  reply_field(reply, "proto", static_cast<std::int64_t>(protocol));
  reply_field(reply, "id", static_cast<std::int64_t>(session.id));
  reply_field(reply, "mode", mode_name(mode));
  if (mode != ServerMode::sentinel) {
    reply_field(reply, "role", call.engine().admission().is_replica ? "replica" : "master");
  }
  reply.bulk("modules");
  reply_modules(reply, call.engine().commands());
}

// clang-format off
constexpr Command kLoginCommands[] = {
    {.name = "auth", .run = auth, .arity = -2, .flags = kHandshake,
     .since = "1.0.0", .syntax = "[username] password", .summary = "Logs the connection in."},
    {.name = "hello", .run = hello, .arity = -1, .flags = kHandshake,
     .since = "6.0.0", .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
     .summary = "Picks the protocol version, and describes the server."},
};
// clang-format on

}  // namespace

void add_login_commands(CommandTable& table) { table.add(Group::connection, kLoginCommands); }

}  // namespace inlay::detail
