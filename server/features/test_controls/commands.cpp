// INLAY: the test controls, over the wire.

#include <string>
#include <vector>

#include "server/config/codecs.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/test_controls/command_log.hpp"
#include "server/features/test_controls/fault_syntax.hpp"
#include "server/features/test_controls/faults.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "server/features/test_controls/test_controller.hpp"

namespace inlay::detail {
namespace {

FaultId to_fault_id(std::string_view arg) { return FaultId{to_integer(arg)}; }

// Whether the arguments after the subcommand are `keyword` followed by exactly `values` arguments.
bool is_form(const Call& call, std::string_view keyword, std::size_t values) {
  return call.arg_count() == 3 + values && is_keyword(call.arg(2), keyword);
}

void clock(Call& call, TestController& controller) {
  if (is_form(call, "GET", 0)) return call.reply().integer(to_unix_ms(call.now()));
  if (is_form(call, "FREEZE", 0)) {
    controller.freeze_clock();
  } else if (is_form(call, "RESUME", 0)) {
    controller.resume_clock();
  } else if (is_form(call, "ADVANCE", 1)) {
    controller.advance_clock(Millis(to_integer(call.arg(3))));
  } else if (is_form(call, "SET", 1)) {
    controller.set_clock(from_unix_ms(to_integer(call.arg(3))));
  } else {
    fail(call.subcommand_syntax_error());
  }
  call.reply().ok();
}

void list_faults(ReplyWriter& reply, const Faults& faults, bool full) {
  const std::vector<Fault> all = faults.all();
  reply.array(all.size());
  for (const Fault& each : all) {
    if (full) {
      reply.map(3);
      reply.bulk("id");
      reply.integer(static_cast<std::int64_t>(each.id));
      reply.bulk("hits");
      reply.count(faults.hits(each.id));
      reply.bulk("args");
    }
    reply.bulks(args_of(each));
  }
}

void fault(Call& call, TestController& controller) {
  ReplyWriter& reply = call.reply();
  const bool full = is_form(call, "LIST", 1) && is_keyword(call.arg(3), "FULL");
  if (full || is_form(call, "LIST", 0)) {
    list_faults(reply, controller.faults(), full);
  } else if (is_form(call, "HITS", 1)) {
    reply.count(controller.faults().hits(to_fault_id(call.arg(3))));
  } else if (is_form(call, "REMOVE", 1)) {
    reply.integer(controller.remove_fault(to_fault_id(call.arg(3))) ? 1 : 0);
  } else if (is_form(call, "CLEAR", 0)) {
    controller.clear_faults();
    reply.ok();
  } else if (is_keyword(call.arg(2), "ADD")) {
    FaultRequest request = parse_fault(ArgReader(call.args_from(3)));
    const FaultId id = controller.faults().add(std::move(request.fault));
    request.with_id ? reply.integer(static_cast<std::int64_t>(id)) : reply.ok();
  } else {
    fail(call.subcommand_syntax_error());
  }
}

void outage(Call& call, TestController& controller) {
  ArgReader args(call.args_from(2));
  const bool ends = args.accept("END");
  std::optional<Millis> length;
  if (!ends && !args.accept("BEGIN")) length = to_millis(args.next());
  const DataFate data = args.accept("LOSEDATA") ? DataFate::lost : DataFate::kept;
  if (args) fail(kErrSyntax);
  ends ? controller.end_outage(data) : controller.begin_outage(length, data);
  call.reply().ok();
}

void checkpoint(Call& call, TestController& controller) {
  if (is_form(call, "SAVE", 1)) {
    controller.save_checkpoint(call.arg(3));
  } else if (is_form(call, "RESTORE", 1)) {
    controller.restore_checkpoint(call.arg(3));
  } else {
    fail(call.subcommand_syntax_error());
  }
  call.reply().ok();
}

void reset(Call& call, TestController& controller) {
  ArgReader options(call.args_from(2));
  const Clients clients = options.accept("DROPCLIENTS") ? Clients::dropped : Clients::kept;
  if (options) fail(kErrSyntax);
  controller.reset_server(clients);
  call.reply().ok();
}

void seed(Call& call, TestController& controller) {
  controller.seed(static_cast<std::uint64_t>(to_integer(call.arg(2))));
  call.reply().ok();
}

void write_full_entry(ReplyWriter& reply, const LoggedCommand& command) {
  reply.map(8);
  reply.bulk("client-id");
  reply.integer(command.client_id);
  reply.bulk("client-name");
  reply.bulk(command.client_name);
  reply.bulk("db");
  reply.integer(command.db);
  reply.bulk("time");
  reply.integer(to_unix_ms(command.time));
  reply.bulk("args");
  reply.bulks(command.words);
  reply.bulk("reply");
  reply.bulk_or_null(command.reply);
  reply.bulk("fault-id");
  command.fault ? reply.integer(static_cast<std::int64_t>(command.fault->id)) : reply.null();
  reply.bulk("fault");
  command.fault ? reply.bulk(to_string(command.fault->kind)) : reply.null();
}

void log(Call& call, TestController& controller) {
  if (is_form(call, "CLEAR", 0)) {
    controller.log().clear();
    return call.reply().ok();
  }
  if (!is_keyword(call.arg(2), "GET")) fail(call.subcommand_syntax_error());
  std::size_t most = SIZE_MAX;
  bool full = false;
  Handshake handshake = Handshake::left_out;
  ArgReader args(call.args_from(3));
  for (SingleOptions options(args); args;) {
    if (options.accept("FULL", 0)) {
      full = true;
    } else if (options.accept("HANDSHAKE", 0)) {
      handshake = Handshake::included;
    } else if (most == SIZE_MAX) {
      most = to_count(args.next());
    } else {
      fail(call.subcommand_syntax_error());
    }
  }
  const std::vector<LoggedCommand> all = controller.log().commands(handshake);
  const auto latest = std::span(all).last(std::min(most, all.size()));
  call.reply().array(latest.size());
  for (const LoggedCommand& command : latest) {
    if (full) {
      write_full_entry(call.reply(), command);
      continue;
    }
    call.reply().array(3);
    call.reply().integer(command.client_id);
    call.reply().integer(command.db);
    call.reply().bulks(command.words);
  }
}

Awaited::Kind awaited_kind(const Call& call) {
  if (is_keyword(call.arg(2), "BLOCKED")) return Awaited::Kind::blocked;
  if (is_keyword(call.arg(2), "SUBSCRIBED")) return Awaited::Kind::subscribed;
  if (!is_keyword(call.arg(2), "HITS")) fail(call.subcommand_syntax_error());
  return Awaited::Kind::hits;
}

void wait(Call& call, TestController& controller) {
  Awaited wanted{awaited_kind(call), to_count(call.arg(3))};
  const bool for_hits = wanted.kind == Awaited::Kind::hits;
  Millis timeout = std::chrono::seconds(10);
  ArgReader args(call.args_from(4));
  for (SingleOptions options(args); args;) {
    if (wanted.kind == Awaited::Kind::subscribed && options.accept("CHANNEL")) {
      wanted.channel = args.next();
    } else if (for_hits && options.accept("FAULT")) {
      wanted.fault = to_fault_id(args.next());
      controller.faults().require_known(wanted.fault);
    } else if (options.accept("TIMEOUT")) {
      timeout = to_millis(args.next());
    } else {
      fail(kErrSyntax);
    }
  }
  if (for_hits && wanted.fault == FaultId{}) fail("ERR HITS needs FAULT id");
  if (controller.is_reached(wanted)) return call.reply().ok();
  controller.add_client_waiter(call.session(), timeout);
  const auto too_few_hits = [](Call&) { fail("TIMEOUT the fault did not fire often enough"); };
  const auto too_few_clients = [](Call&) { fail("TIMEOUT too few clients came in time"); };
  call.block({.on_timeout = for_hits ? +too_few_hits : +too_few_clients});
}

void dump(Call& call, TestController& /*controller*/) {
  call.reply().verbatim(dump_keyspace(call.engine()));
}

template <void (*control)(Call&, TestController&)>
void if_enabled(Call& call) {
  require_test_commands(call);
  control(call, call.feature<TestController>());
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "inlay", .arity = -2, .flags = kNeverHeld, .since = "8.4.0", .summary = "Controls for tests.",
     .differs = "Inlay's own. It is off unless the server starts with `enable-test-commands yes`."},
    {.name = "inlay|clock", .run = if_enabled<clock>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<GET | FREEZE | RESUME | ADVANCE milliseconds | SET unix-time-milliseconds>",
     .summary = "Reads, stops, restarts or moves the server's clock."},
    {.name = "inlay|fault", .run = if_enabled<fault>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<LIST [FULL] | CLEAR | REMOVE id | HITS id | ADD <ERROR text | DELAY milliseconds | DISCONNECT | "
               "BLACKHOLE | DELAYREPLY milliseconds | DROPREPLY | CUTREPLY bytes> [COMMAND name] [KEY pattern] "
               "[CLIENT name] [INSCRIPT] [AFTER count] [TIMES count] [PROBABILITY share] [JITTER milliseconds] "
               "[SEED seed] [WITHID]>",
     .summary = "Injects errors, delays or disconnections into matching commands."},
    {.name = "inlay|outage", .run = if_enabled<outage>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<milliseconds | BEGIN | END> [LOSEDATA]", .summary = "Closes every connection, and comes back later on the same port."},
    {.name = "inlay|checkpoint", .run = if_enabled<checkpoint>, .arity = 4, .flags = kControl, .since = "8.4.0",
     .syntax = "<SAVE name | RESTORE name>", .summary = "Keeps a copy of the data, or goes back to one."},
    {.name = "inlay|reset", .run = if_enabled<reset>, .arity = -2, .flags = kControl, .since = "8.4.0",
     .syntax = "[DROPCLIENTS]", .summary = "Resets the server to the state it started in."},
    {.name = "inlay|seed", .run = if_enabled<seed>, .arity = 3, .flags = kControl, .since = "8.4.0",
     .syntax = "seed", .summary = "Seeds random choices and iteration order, so that they repeat."},
    {.name = "inlay|log", .run = if_enabled<log>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<GET [count] [FULL] [HANDSHAKE] | CLEAR>", .summary = "Gives or clears the latest commands."},
    {.name = "inlay|wait", .run = if_enabled<wait>, .arity = -4, .flags = kControl | kBlocking, .since = "8.4.0",
     .syntax = "<BLOCKED count | SUBSCRIBED count [CHANNEL channel] | HITS count FAULT id> [TIMEOUT milliseconds]",
     .summary = "Waits until a number of clients are blocked or subscribed, or a fault has fired."},
    {.name = "inlay|dump", .run = if_enabled<dump>, .arity = 2, .flags = kControl, .since = "8.4.0",
     .summary = "Prints every key and its value."},
    {.name = "inlay|help", .run = reply_help, .arity = 2, .flags = kWithoutData | kNeverHeld, .since = "8.4.0",
     .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

void require_test_commands(const Call& call) {
  if (!call.config().get<TestSettings>().enable_test_commands) {
    fail("ERR the INLAY command is off; start the server with --enable-test-commands yes");
  }
  require_idle_nodes(call.engine());
}

void TestController::add_commands(CommandTable& table) { table.add(Group::server, kCommands); }

void TestController::add_directives(DirectiveTable& table) {
  using namespace codec;
  using enum Change;
  static constexpr Directive kRows[] = {
      unlisted({"enable-test-commands", flag<&TestSettings::enable_test_commands>(),
                "Offer the INLAY command, which controls the clock, faults and state.", never}),
  };
  table.effective.push_back({"Test controls", kRows});
}

}  // namespace inlay::detail
