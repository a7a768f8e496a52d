#include "server/features/scripting/script_runner.hpp"

#include <fmt/format.h>

#include "server/core/command_table.hpp"
#include "server/core/dispatcher.hpp"

namespace inlay::detail {
namespace {

using lua::Dialect;
using lua::ScriptFlag;

// Yielding to other clients takes a system call, which is too slow to do at every Lua hook.
constexpr Millis kYieldInterval{1};

constexpr std::string_view busy_error_for(Dialect dialect) {
  return dialect == Dialect::scripts
             ? "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN "
               "NOSAVE."
             : "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN "
               "NOSAVE.";
}

}  // namespace

// The state of the running script. It registers itself with the runner for its lifetime.
struct ScriptRunner::Run {
  Run(ScriptRunner& owner, Call& running_call, const Runnable& running_script)
      : runner(owner), call(running_call), script(running_script) {
    runner.run_ = this;
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    runner.run_ = nullptr;
    runner.engine_.admission().busy_error = {};
  }

  ScriptRunner& runner;
  Call& call;
  const Runnable& script;
  bool read_only = false;
  bool over_maxmemory = false;
  bool wrote = false;
  bool killed = false;
  bool failed = false;
  // Read at the first Lua hook, so that most short scripts never read the clock.
  std::optional<RealTime> started;
  RealTime next_yield;
};

ScriptRunner::ScriptRunner(Engine& engine, AccessControl& access,
                           const std::vector<ScriptGuard*>& guards)
    : engine_(engine), access_(access), guards_(guards) {}

void ScriptRunner::run(Call& call, const Runnable& script, std::size_t key_count) {
  for (ScriptGuard* guard : guards_) guard->check_script(call, script.flags);
  const bool read_only_command = call.command().flags.any(kReadOnly);
  const bool declared_read_only = script.flags && script.flags->has(ScriptFlag::no_writes);
  if (read_only_command && script.flags && !declared_read_only) {
    fail("ERR Can not execute a script with write flag using *_ro command.");
  }
  call.log_nothing();

  Run run(*this, call, script);
  run.read_only = read_only_command || declared_read_only;
  // A script with flags was admitted or refused as a whole.
  run.over_maxmemory = !script.flags && engine_.is_over_maxmemory();
  session_.caller = &call.session();
  session_.db = call.session().db;
  session_.no_touch = call.session().no_touch;
  set_logging_of_writes(true);
  const Args args = call.args_from(3);
  script.interpreter.run(
      script.function, {script.name, args.first(key_count), args.subspan(key_count)}, call.reply());
}

std::optional<std::string> ScriptRunner::refusal(Call& call) {
  const RegisteredCommand* command = &call.command();
  if (!command->accepts(call.arg_count())) return std::string(lua::kErrWrongArity);
  if (command->flags.any(kNoScript)) return std::string(lua::kErrNotFromScript);
  if (auto denial = access_.refusal(call)) return denial;
  if (run_->read_only && command->flags.any(kWrite | kMayReplicate)) {
    return "ERR Write commands are not allowed from read-only scripts.";
  }
  for (ScriptGuard* guard : guards_) {
    if (auto error = guard->script_call_refusal(call)) return error;
  }
  // Once it has written, a script is not stopped halfway.
  if (run_->wrote) return std::nullopt;
  if (command->flags.any(kWrite) && engine_.journals().refuses_writes()) {
    return engine_.journals().write_refusal();
  }
  if (run_->over_maxmemory && command->flags.any(kDenyOom)) return std::string(kErrOverMaxmemory);
  return std::nullopt;
}

void ScriptRunner::call(Args command, ReplyWriter& reply) {
  Dispatcher& dispatcher = engine_.dispatcher();
  const RegisteredCommand* found = engine_.commands().find(command);
  const auto refuse = [&](std::string_view reason) {
    dispatcher.count_refusal(found, reason);
    reply.error(reason);
  };
  if (found == nullptr) return refuse(lua::kErrUnknownCommand);
  Call nested(engine_, session_, *found, command, reply, Origin::script);
  if (const auto reason = refusal(nested)) return refuse(*reason);
  if (const auto error = call_filter_ ? call_filter_(nested) : std::nullopt) return refuse(*error);
  if (found->flags.any(kWrite)) run_->wrote = true;
  session_.protocol = reply.protocol();
  dispatcher.run_nested(nested);
}

lua::Permission ScriptRunner::check_permission(Args command) {
  const RegisteredCommand* found = engine_.commands().find(command);
  if (found == nullptr) return lua::Permission::unknown_command;
  if (!found->accepts(command.size())) return lua::Permission::wrong_arity;
  return access_.permits(session_.client(), *found, command) ? lua::Permission::granted
                                                             : lua::Permission::denied;
}

void ScriptRunner::set_logging_of_writes(bool enabled) { session_.unlogged = !enabled; }

void ScriptRunner::count_error(std::string_view text, bool from_command) {
  Stats& stats = engine_.stats();
  if (!from_command) stats.count_error(text);
  if (!std::exchange(run_->failed, true)) ++stats.commands[run_->call.command().id].failed;
}

bool ScriptRunner::keep_running() {
  const RealTime now = std::chrono::steady_clock::now();
  if (!run_->started) run_->started = now;
  const Millis threshold = engine_.settings<ScriptingSettings>().busy_reply_threshold;
  const auto elapsed = std::chrono::duration_cast<Millis>(now - *run_->started);
  if (threshold <= Millis(0) || elapsed < threshold || now < run_->next_yield) return !run_->killed;

  if (!engine_.admission().is_busy()) {
    engine_.log(Verbosity::warning,
                fmt::format("Script {} is still running after {} ms; other clients get BUSY",
                            run_->script.name, elapsed.count()));
    engine_.admission().busy_error = busy_error_for(run_->script.dialect);
  }
  engine_.yield_while_busy();
  run_->next_yield = std::chrono::steady_clock::now() + kYieldInterval;
  return !run_->killed;
}

void ScriptRunner::kill(Dialect dialect) {
  if (run_ == nullptr) fail("NOTBUSY No scripts in execution right now.");
  if (run_->wrote) {
    fail(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can "
        "either wait the script termination or kill the server in a hard way using the SHUTDOWN "
        "NOSAVE command.");
  }
  if (dialect != run_->script.dialect) fail(engine_.admission().busy_error);
  run_->killed = true;
}

bool ScriptRunner::abort() noexcept {
  if (run_ == nullptr) return false;
  run_->killed = true;
  return run_->wrote;
}

std::optional<ScriptRunner::Status> ScriptRunner::running_function() const {
  if (run_ == nullptr) return std::nullopt;
  if (run_->script.dialect != Dialect::functions) fail(engine_.admission().busy_error);
  const auto duration = std::chrono::steady_clock::now() - *run_->started;
  return Status{run_->script.name, run_->call.args(), std::chrono::duration_cast<Millis>(duration)};
}

lua::Limits ScriptRunner::limits() const {
  const auto& config = engine_.settings<ScriptingSettings>();
  return {.memory = static_cast<std::size_t>(config.lua_memory_limit),
          .nesting = static_cast<std::size_t>(config.lua_max_nesting)};
}

bool ScriptRunner::has_redis_6_errors() const { return engine_.config().release < Release::v7_0; }

bool ScriptRunner::prints_17_digits() const { return engine_.config().release < Release::v7_2; }

std::uint64_t ScriptRunner::random() { return engine_.random().next(); }

void ScriptRunner::log(lua::LogLevel level, std::string_view message) {
  static_assert(static_cast<int>(lua::LogLevel::warning) == static_cast<int>(Verbosity::warning));
  engine_.log(static_cast<Verbosity>(level), message);
}

}  // namespace inlay::detail
