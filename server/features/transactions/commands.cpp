// MULTI, EXEC and WATCH.

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {
namespace {

void multi(Call& call) {
  if (call.session().queueing) fail("ERR MULTI calls can not be nested");
  call.feature<Transactions>().begin(call.session());
  call.reply().ok();
}

void discard(Call& call) {
  if (!call.session().queueing) fail("ERR DISCARD without MULTI");
  call.feature<Transactions>().release(call.session());
  call.reply().ok();
}

void exec(Call& call) {
  if (!call.session().queueing) fail("ERR EXEC without MULTI");
  call.feature<Transactions>().exec(call);
}

CommandFlags exec_flags(const Call& call) {
  CommandFlags flags = call.command().flags;
  if (!call.session().queueing) return flags;
  for (const auto& [command, args] : call.feature<Transactions>().queue_of(call.session())) {
    flags = flags | Call(call.engine(), call.session(), *command, args.view(), call.reply(),
                         Origin::transaction)
                        .flags();
  }
  return flags;
}

void watch(Call& call) {
  if (call.session().queueing) fail("ERR WATCH inside MULTI is not allowed");
  for (const std::string_view key : call.args_from(1)) {
    call.feature<Transactions>().watch(call.session(), key);
  }
  call.reply().ok();
}

void unwatch(Call& call) {
  call.feature<Transactions>().unwatch(call.session());
  call.reply().ok();
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "multi", .run = multi, .arity = 1, .flags = kOutsideScripts | kFast | kAllowBusy | kNotQueued,
     .since = "1.2.0", .summary = "Queues the commands that follow, until EXEC."},
    {.name = "exec", .run = exec, .arity = 1, .flags = kOutsideScripts | kSkipSlowlog | kNotQueued,
     .find_flags = exec_flags, .refusal_prefix = "EXECABORT Transaction discarded because of: ",
     .since = "1.2.0", .summary = "Runs the queued commands as one, unless a watched key has changed."},
    {.name = "discard", .run = discard, .arity = 1, .flags = kOutsideScripts | kFast | kAllowBusy | kNotQueued,
     .since = "2.0.0", .summary = "Drops the queued commands and the watches."},
    {.name = "watch", .run = watch, .arity = -2, .flags = kOutsideScripts | kFast | kAllowBusy | kNotQueued,
     .keys = {key_range(1, -1, kRO)},
     .since = "2.2.0", .syntax = "key [key ...]",
     .summary = "Makes the next EXEC do nothing if one of the keys changes first."},
    {.name = "unwatch", .run = unwatch, .arity = 1, .flags = kOutsideScripts | kFast | kAllowBusy,
     .since = "2.2.0", .summary = "Stops watching every key."},
};
// clang-format on

}  // namespace

void Transactions::add_commands(CommandTable& table) { table.add(Group::transactions, kCommands); }

}  // namespace inlay::detail
