// MULTI, EXEC and WATCH. The dispatcher does the queueing.

#include "server/commands/families.hpp"
#include "server/core/call.hpp"
#include "server/core/dispatcher.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {
namespace {

void multi(Call& call) {
  Transaction& transaction = call.session().transaction;
  if (transaction.open) fail("ERR MULTI calls can not be nested");
  transaction.open = true;
  call.reply().ok();
}

void end_transaction(Call& call) {
  call.session().transaction = {};
  call.engine().watches().forget(call.session());
}

void discard(Call& call) {
  if (!call.session().transaction.open) fail("ERR DISCARD without MULTI");
  end_transaction(call);
  call.reply().ok();
}

void run_queued(Call& call, const RegisteredCommand& command, Args args) {
  Session& session = call.session();
  Dispatcher& dispatcher = call.engine().dispatcher();
  if (session.restricted) {
    if (const auto reason =
            call.engine().access().refusal(session, command, args, AccessContext::multi)) {
      dispatcher.count_refusal(&command, *reason);
      return call.reply().error(*reason);
    }
  }
  dispatcher.run_nested(session, command, args, call.reply());
}

void exec(Call& call) {
  Session& session = call.session();
  if (!session.transaction.open) fail("ERR EXEC without MULTI");
  const bool refused = session.transaction.refused;
  const bool unchanged = call.engine().watches().holds(session);
  const std::vector<Transaction::Queued> queue = std::move(session.transaction.queue);
  end_transaction(call);
  call.log_nothing();
  if (refused) fail("EXECABORT Transaction discarded because of previous errors.");
  if (!unchanged) return call.reply().null_array();

  call.reply().array(queue.size());
  session.transaction.running = true;
  for (const auto& [command, args] : queue) {
    try {
      run_queued(call, *command, args.view());
    } catch (const std::exception&) {
      // The reply is beyond repair, but the transaction must still run whole.
      session.closing = session.drop_output = true;
    }
  }
  session.transaction.running = false;
}

void watch(Call& call) {
  if (call.session().transaction.open) fail("ERR WATCH inside MULTI is not allowed");
  for (const std::string_view key : call.args_from(1)) {
    call.engine().watches().watch(call.session(), key);
  }
  call.reply().ok();
}

void unwatch(Call& call) {
  call.engine().watches().forget(call.session());
  call.reply().ok();
}

constexpr CommandFlags kAnyTime = kNoScript | kLoading | kStale;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "multi", .run = multi, .arity = 1, .flags = kAnyTime | kFast | kAllowBusy | kNotQueued,
     .since = "1.2.0", .summary = "Queues the commands that follow, until EXEC."},
    {.name = "exec", .run = exec, .arity = 1, .flags = kAnyTime | kSkipSlowlog | kNotQueued,
     .since = "1.2.0", .summary = "Runs the queued commands as one, unless a watched key has changed."},
    {.name = "discard", .run = discard, .arity = 1, .flags = kAnyTime | kFast | kAllowBusy | kNotQueued,
     .since = "2.0.0", .summary = "Drops the queued commands and the watches."},
    {.name = "watch", .run = watch, .arity = -2, .flags = kAnyTime | kFast | kAllowBusy | kNotQueued,
     .keys = {key_range(1, -1, kRO)},
     .since = "2.2.0", .syntax = "key [key ...]",
     .summary = "Makes the next EXEC do nothing if one of the keys changes first."},
    {.name = "unwatch", .run = unwatch, .arity = 1, .flags = kAnyTime | kFast | kAllowBusy,
     .since = "2.2.0", .summary = "Stops watching every key."},
};
// clang-format on

}  // namespace

void add_transaction_commands(CommandTable& table) { table.add(Group::transactions, kCommands); }

}  // namespace inlay::detail
