// CLIENT UNBLOCK, PAUSE and UNPAUSE.

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {
namespace {

void unblock(Call& call) {
  if (call.arg_count() > 4) fail(call.subcommand_syntax_error());
  const std::string_view how = call.arg_count() == 4 ? call.arg(3) : "timeout";
  if (!is_keyword(how, "timeout") && !is_keyword(how, "error")) {
    fail("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  auto& blocking = call.feature<Blocking>();
  Session* client = find_client(call, to_integer(call.arg(2)));
  if (client == nullptr || client == &call.session() || !blocking.is_blocked(*client)) {
    return call.reply().integer(0);
  }
  if (is_keyword(how, "timeout")) {
    blocking.time_out(*client);
  } else {
    blocking.interrupt(*client,
                       [](Call&) { fail("UNBLOCKED client unblocked via CLIENT UNBLOCK"); });
  }
  call.reply().integer(1);
}

void pause(Call& call) {
  if (call.arg_count() > 4) fail(call.subcommand_syntax_error());
  const std::string_view mode = call.arg_count() == 4 ? call.arg(3) : "all";
  if (!is_keyword(mode, "all") && !is_keyword(mode, "write")) {
    fail("ERR CLIENT PAUSE mode must be WRITE or ALL");
  }
  const auto time = to_timeout(call, call.arg(2), TimeUnit::milliseconds);
  call.feature<Blocking>().pause().begin(
      is_keyword(mode, "all") ? Pause::Scope::everything : Pause::Scope::writes,
      time.value_or(Millis(0)));
  call.reply().ok();
}

void unpause(Call& call) {
  call.feature<Blocking>().pause().end();
  call.reply().ok();
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "client|unblock", .run = unblock, .arity = -3, .flags = kServerAdmin,
     .since = "5.0.0", .syntax = "client-id [TIMEOUT | ERROR]", .summary = "Ends another connection's blocking command."},
    {.name = "client|pause", .run = pause, .arity = -3, .flags = kServerAdmin,
     .since = "3.0.0", .syntax = "milliseconds [WRITE | ALL]",
     .summary = "Holds back all commands, or all writes, for a time.",
     .differs = "Reading a hash removes its expired fields even during a pause."},
    {.name = "client|unpause", .run = unpause, .arity = 2, .flags = kServerAdmin,
     .since = "6.2.0", .summary = "Ends a pause."},
};
// clang-format on

}  // namespace

void Blocking::add_commands(CommandTable& table) { table.add(Group::connection, kCommands); }

}  // namespace inlay::detail
