// INLAY: the test controls, over the wire.

#include <set>
#include <string>
#include <vector>

#include "server/config/codecs.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/test_controls/command_log.hpp"
#include "server/features/test_controls/faults.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "server/features/test_controls/test_controller.hpp"

namespace inlay::detail {
namespace {

Millis to_millis(std::string_view arg) {
  return Millis(to_integer_in(arg, 0, INT64_MAX, kErrNotPositive));
}

// Whether the arguments after the subcommand are `keyword` followed by exactly `values` arguments.
bool is_form(const Call& call, std::string_view keyword, std::size_t values) {
  return call.arg_count() == 3 + values && is_keyword(call.arg(2), keyword);
}

void clock(Call& call, TestController& controller) {
  if (is_form(call, "FREEZE", 0)) {
    controller.freeze_clock();
  } else if (is_form(call, "RESUME", 0)) {
    controller.resume_clock();
  } else if (is_form(call, "ADVANCE", 1)) {
    controller.advance_clock(Millis(to_integer(call.arg(3))));
  } else if (is_form(call, "SET", 1)) {
    controller.set_clock(from_unix_ms(to_integer(call.arg(3))));
  } else {
    call.fail_subcommand_syntax();
  }
  call.reply().ok();
}

// Reads options that each take one value, and refuses one that comes twice.
class SingleOptions {
 public:
  explicit SingleOptions(ArgReader& args) : args_(args) {}

  bool accept(std::string_view keyword) {
    if (!args_.accept(keyword, 1)) return false;
    if (!seen_.insert(keyword).second) fail("ERR " + std::string(keyword) + " is given twice");
    return true;
  }

 private:
  ArgReader& args_;
  std::set<std::string_view> seen_;
};

// In a Fault an empty filter matches everything, which is not what an empty argument asks for.
std::string_view to_filter(std::string_view arg) {
  if (arg.empty()) fail("ERR a filter cannot be empty");
  return arg;
}

Fault parse_fault(ArgReader args) {
  Fault fault;
  if (args.accept("ERROR", 1)) {
    fault.text = args.next();
  } else if (args.accept("DELAY", 1)) {
    fault = {.kind = Fault::Kind::delay, .delay = to_millis(args.next())};
  } else if (args.accept("DISCONNECT")) {
    fault.kind = Fault::Kind::disconnect;
  } else if (args.accept("DROPREPLY")) {
    fault.kind = Fault::Kind::drop_reply;
  } else {
    fail("ERR a fault is ERROR text, DELAY ms, DISCONNECT or DROPREPLY");
  }
  for (SingleOptions options(args); args;) {
    if (options.accept("COMMAND")) {
      fault.command = to_filter(args.next());
    } else if (options.accept("KEY")) {
      fault.key = to_filter(args.next());
    } else if (options.accept("CLIENT")) {
      fault.client = to_filter(args.next());
    } else if (options.accept("AFTER")) {
      fault.after = to_count(args.next());
    } else if (options.accept("TIMES")) {
      fault.times = to_count(args.next());
    } else {
      fail("ERR syntax error at '" + std::string(args.next()) + "'");
    }
  }
  return fault;
}

// The arguments of INLAY FAULT ADD that would create this fault.
std::vector<std::string> args_of(const Fault& fault) {
  std::vector<std::string> args;
  switch (fault.kind) {
    case Fault::Kind::error: args = {"ERROR", fault.text}; break;
    case Fault::Kind::delay: args = {"DELAY", std::to_string(fault.delay.count())}; break;
    case Fault::Kind::disconnect: args = {"DISCONNECT"}; break;
    case Fault::Kind::drop_reply: args = {"DROPREPLY"}; break;
  }
  const auto add = [&](const char* keyword, const std::string& value) {
    if (!value.empty()) args.insert(args.end(), {keyword, value});
  };
  add("COMMAND", fault.command);
  add("KEY", fault.key);
  add("CLIENT", fault.client);
  if (fault.after > 0) add("AFTER", std::to_string(fault.after));
  if (fault.times) add("TIMES", std::to_string(*fault.times));
  return args;
}

void fault(Call& call, TestController& controller) {
  if (is_form(call, "LIST", 0)) {
    call.reply().array(controller.faults().all().size());
    for (const Fault& each : controller.faults().all()) call.reply().bulks(args_of(each));
    return;
  }
  if (is_form(call, "CLEAR", 0)) {
    controller.faults().clear();
  } else if (is_keyword(call.arg(2), "ADD")) {
    controller.faults().add(parse_fault(ArgReader(call.args_from(3))));
  } else {
    call.fail_subcommand_syntax();
  }
  call.reply().ok();
}

void outage(Call& call, TestController& controller) {
  const Millis length = to_millis(call.arg(2));
  ArgReader options(call.args_from(3));
  const DataFate data = options.accept("LOSEDATA") ? DataFate::lost : DataFate::kept;
  if (options) fail(kErrSyntax);
  controller.begin_outage(length, data);
  call.reply().ok();
}

void checkpoint(Call& call, TestController& controller) {
  if (is_form(call, "SAVE", 1)) {
    controller.save_checkpoint(call.arg(3));
  } else if (is_form(call, "RESTORE", 1)) {
    controller.restore_checkpoint(call.arg(3));
  } else {
    call.fail_subcommand_syntax();
  }
  call.reply().ok();
}

void reset(Call& call, TestController& controller) {
  controller.reset_server();
  call.reply().ok();
}

void seed(Call& call, TestController& controller) {
  controller.seed(static_cast<std::uint64_t>(to_integer(call.arg(2))));
  call.reply().ok();
}

void log(Call& call, TestController& controller) {
  if (is_form(call, "CLEAR", 0)) {
    controller.log().clear();
    return call.reply().ok();
  }
  const bool counted = is_form(call, "GET", 1);
  if (!counted && !is_form(call, "GET", 0)) call.fail_subcommand_syntax();
  const std::size_t most = counted ? to_count(call.arg(3)) : SIZE_MAX;
  const std::vector<LoggedCommand> all = controller.log().commands();
  const auto latest = std::span(all).last(std::min(most, all.size()));
  call.reply().array(latest.size());
  for (const LoggedCommand& command : latest) {
    call.reply().array(3);
    call.reply().integer(command.client_id);
    call.reply().integer(command.db);
    call.reply().bulks(command.words);
  }
}

void wait(Call& call, TestController& controller) {
  const bool blocked = is_keyword(call.arg(2), "BLOCKED");
  if (!blocked && !is_keyword(call.arg(2), "SUBSCRIBED")) call.fail_subcommand_syntax();
  ClientCount wanted{blocked ? ClientCount::Kind::blocked : ClientCount::Kind::subscribed,
                     to_count(call.arg(3))};
  Millis timeout = std::chrono::seconds(10);
  ArgReader args(call.args_from(4));
  for (SingleOptions options(args); args;) {
    if (!blocked && options.accept("CHANNEL")) {
      wanted.channel = args.next();
    } else if (options.accept("TIMEOUT")) {
      timeout = to_millis(args.next());
    } else {
      fail(kErrSyntax);
    }
  }
  if (controller.is_reached(wanted)) return call.reply().ok();
  controller.add_client_waiter(call.session(), timeout);
  call.block({.on_timeout = [](Call&) { fail("TIMEOUT too few clients came in time"); }});
}

void dump(Call& call, TestController& /*controller*/) {
  call.reply().verbatim(dump_keyspace(call.engine()));
}

template <void (*control)(Call&, TestController&)>
void if_enabled(Call& call) {
  if (!call.config().get<TestSettings>().enable_test_commands) {
    fail("ERR the INLAY command is off; start the server with --enable-test-commands yes");
  }
  control(call, call.feature<TestController>());
}

// The controls move time and replace data, which must not happen inside a script or a transaction.
constexpr CommandFlags kControl = kServerAdmin | kNoMulti | kSkipSlowlog | kNeverHeld;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "inlay", .arity = -2, .flags = kNeverHeld, .since = "8.4.0", .summary = "Controls for tests.",
     .differs = "Inlay's own. It is off unless the server starts with `enable-test-commands yes`."},
    {.name = "inlay|clock", .run = if_enabled<clock>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<FREEZE | RESUME | ADVANCE milliseconds | SET unix-time-milliseconds>",
     .summary = "Stops, restarts or moves the server's clock."},
    {.name = "inlay|fault", .run = if_enabled<fault>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<LIST | CLEAR | ADD <ERROR text | DELAY milliseconds | DISCONNECT | DROPREPLY> "
               "[COMMAND name] [KEY pattern] [CLIENT name] [AFTER count] [TIMES count]>",
     .summary = "Injects errors, delays or disconnections into matching commands."},
    {.name = "inlay|outage", .run = if_enabled<outage>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "milliseconds [LOSEDATA]", .summary = "Closes every connection, and comes back later on the same port."},
    {.name = "inlay|checkpoint", .run = if_enabled<checkpoint>, .arity = 4, .flags = kControl, .since = "8.4.0",
     .syntax = "<SAVE name | RESTORE name>", .summary = "Keeps a copy of the data, or goes back to one."},
    {.name = "inlay|reset", .run = if_enabled<reset>, .arity = 2, .flags = kControl, .since = "8.4.0",
     .summary = "Resets the server to the state it started in."},
    {.name = "inlay|seed", .run = if_enabled<seed>, .arity = 3, .flags = kControl, .since = "8.4.0",
     .syntax = "seed", .summary = "Seeds random choices and iteration order, so that they repeat."},
    {.name = "inlay|log", .run = if_enabled<log>, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<GET [count] | CLEAR>", .summary = "Gives or clears the latest commands."},
    {.name = "inlay|wait", .run = if_enabled<wait>, .arity = -4, .flags = kControl | kBlocking, .since = "8.4.0",
     .syntax = "<BLOCKED count | SUBSCRIBED count [CHANNEL channel]> [TIMEOUT milliseconds]",
     .summary = "Waits until a number of clients are blocked or subscribed."},
    {.name = "inlay|dump", .run = if_enabled<dump>, .arity = 2, .flags = kControl, .since = "8.4.0",
     .summary = "Prints every key and its value."},
    {.name = "inlay|help", .run = reply_help, .arity = 2, .flags = kWithoutData | kNeverHeld, .since = "8.4.0",
     .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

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
