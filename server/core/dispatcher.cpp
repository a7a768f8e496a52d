#include "server/core/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>

#include "protocol/reply_reader.hpp"
#include "server/core/command_table.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrReplyTooLarge =
    "ERR reply exceeds maximum allowed size (max-reply-size)";

// From this threshold up, the system's tick is fine enough to tell the slow log of a slow command.
constexpr Micros kCoarseSlowThreshold = Millis(10);
// A command's first calls are all timed; after that, one in this many.
constexpr std::uint64_t kTimingInterval = 128;

constexpr RealTime kNotTimed{};

constexpr auto kLowerCase = [] {
  std::array<char, 256> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = ascii_lower(static_cast<char>(i));
  return table;
}();

// As `is_keyword`, for a name that is in lower case.
[[gnu::always_inline]] inline bool spells(std::string_view arg, std::string_view name) {
  if (arg.size() != name.size()) return false;
  for (std::size_t i = 0; i < arg.size(); ++i) {
    if (kLowerCase[static_cast<unsigned char>(arg[i])] != name[i]) return false;
  }
  return true;
}

}  // namespace

Dispatcher::Dispatcher(Engine& engine) : engine_(engine), commands_(engine.commands()) {
  engine_.stats().commands.resize(commands_.all().size());
  follow_config();
}

void Dispatcher::follow_config() noexcept {
  const Config& config = engine_.config();
  const Micros slowlog = config.slowlog_log_slower_than;
  slow_threshold_ = slowlog < Micros(0) ? Micros::max() : slowlog;
  if (config.latency_monitor_threshold > Millis(0)) {
    slow_threshold_ = std::min<Micros>(slow_threshold_, config.latency_monitor_threshold);
  }
}

[[gnu::always_inline]] inline ReplyWriter& Dispatcher::begin_reply(Session& client) {
  ReplyWriter* reply = &client.connection->replies();
  if (client.reply_mode != ReplyMode::on) [[unlikely]] {
    reply->set_protocol(client.protocol);
    unread_.set_reply_limit(static_cast<std::size_t>(engine_.config().max_reply_size));
    reply = &unread_;
  }
  reply->set_protocol(client.protocol);
  reply->begin_reply();
  return *reply;
}

void Dispatcher::dispatch(Session& client, Args args, Attempt attempt) noexcept {
  Session* const outer = std::exchange(current_, &client);
  client.last_active = engine_.clock().roughly();
  ReplyWriter& reply = begin_reply(client);
  try {
    admit_and_run(client, args, reply, attempt);
  } catch (const std::exception&) {
    // Not even an error could be written.
    reply.discard_reply();
    client.closing = true;
  }
  if (client.reply_mode > ReplyMode::off && !client.waiting) [[unlikely]] {
    client.reply_mode = client.reply_mode == ReplyMode::skip ? ReplyMode::on : ReplyMode::skip;
  }
  if (!engine_.features().subscribers(Hook::after_command).empty() || client.held_pushes ||
      engine_.admission().is_busy()) [[unlikely]] {
    return finish(client, outer, attempt);
  }
  engine_.journals().end_unit();
  current_ = outer;
}

void Dispatcher::finish(Session& client, Session* outer, Attempt attempt) noexcept {
  engine_.features().notify(Hook::after_command, [&](Feature& f) { f.command_finished(client); });
  // A command that a busy one has let in must leave that one's work unseen.
  const bool alone = !engine_.admission().is_busy();
  if (alone) end_unit(&client);
  if (client.held_pushes) send_held_pushes(client);
  current_ = outer;
  if (alone && attempt != Attempt::retry) let_features_run();
}

void Dispatcher::end_unit(Session* client) noexcept {
  engine_.journals().end_unit();
  engine_.features().notify(Hook::after_command, [&](Feature& f) { f.unit_ended(client); });
}

void Dispatcher::let_features_run() noexcept {
  engine_.features().notify(Hook::after_command, [](Feature& f) { f.between_commands(); });
}

void Dispatcher::end_own_changes() noexcept {
  end_unit(nullptr);
  let_features_run();
}

void Dispatcher::end_wait(Session& client) noexcept {
  engine_.features().notify(Hook::after_command, [&](Feature& f) { f.command_finished(client); });
  client.connection->wake();
}

[[gnu::always_inline]] inline void Dispatcher::admit_and_run(Session& client, Args args,
                                                             ReplyWriter& reply, Attempt attempt) {
  // A client mostly repeats its last command.
  const RegisteredCommand* command = client.last_command;
  if (command == nullptr || command->parent != nullptr || !command->subcommands.empty() ||
      !spells(args[0], command->called_as)) {
    command = client.last_command = commands_.find(args);
  }
  if (command == nullptr) [[unlikely]] {
    return refuse(client, nullptr, commands_.unknown_error(args), reply);
  }
  Call call(engine_, client, *command, args, reply, Origin::client, attempt);
  const FeatureSet hooks = engine_.features().subscribers(Hook::before_command) | client.hooks;
  if (!hooks.empty() || !command->accepts(args.size()) ||
      !engine_.admission().admits_everything() || engine_.keys().may_have_due_elements(client.db))
      [[unlikely]] {
    if (!admit(call, hooks)) return;
  }
  run(call);
}

// The checks, in the order in which Redis makes them. False if the command is not to run now.
bool Dispatcher::admit(Call& call, FeatureSet hooks) {
  const FeatureList& features = engine_.features();
  const RegisteredCommand& command = call.command();
  if (call.attempt() == Attempt::first &&
      features.any_of(hooks, [&](Feature& f) { return f.intercept(call); })) {
    return false;
  }
  std::optional<std::string> error;
  if (!command.accepts(call.arg_count())) {
    error = wrong_arity_error(command.name);
  } else if (call.session().queueing && command.flags.any(kNoMulti)) {
    error = "ERR Command not allowed inside a transaction";
  } else if (!features.any_of(hooks,
                              [&](Feature& f) { return (error = f.refusal(call)).has_value(); })) {
    error = engine_.admission().refusal(call);
  }
  if (!error) {
    return !engine_.keys().defer_for_expiry(call) &&
           !features.any_of(hooks, [&](Feature& f) { return f.divert(call); });
  }
  refuse(call.session(), &command, *error, call.reply());
  return false;
}

void Dispatcher::refuse(Session& client, const RegisteredCommand* command, std::string_view error,
                        ReplyWriter& reply) {
  if (command == nullptr || command->refusal_prefix.empty()) {
    return refuse_as_is(client, command, error, reply);
  }
  if (error.starts_with("ERR ")) error.remove_prefix(4);
  refuse_as_is(client, command, std::string(command->refusal_prefix).append(error), reply);
}

void Dispatcher::refuse_as_is(Session& client, const RegisteredCommand* command,
                              std::string_view error, ReplyWriter& reply) {
  for (const auto& feature : engine_.features()) feature->command_refused(client, command);
  count_refusal(command, error);
  reply.error(error);
}

void Dispatcher::count_refusal(const RegisteredCommand* command, std::string_view error) noexcept {
  if (command != nullptr) ++engine_.stats().commands[command->id].rejected;
  engine_.stats().count_error(error);
}

void Dispatcher::run_nested(Call& call) {
  call.reply().set_protocol(call.session().protocol);
  const ReplyWriter::Element element(call.reply());
  run(call);
}

[[gnu::always_inline]] inline void Dispatcher::run(Call& call) {
  const std::uint64_t calls = engine_.stats().commands[call.command().id].calls;
  RealTime started = kNotTimed;
  if (calls < kTimingInterval || calls % kTimingInterval == 0 ||
      call.origin() == Origin::transaction || slow_threshold_ < kCoarseSlowThreshold) [[unlikely]] {
    started = std::chrono::steady_clock::now();
  }
  run_handler(call, call.command().run);
  observe(call, started);
}

void Dispatcher::run_handler(Call& call, void (*handler)(Call&)) {
  const std::uint64_t dirty = engine_.dirty();
  const auto log_as_sent = [&] {
    if (engine_.dirty() != dirty && !call.has_logged() && call.command().flags.any(kWrite)) {
      call.log_as(call.args());
    }
  };
  const auto failed = [&](std::string_view error) {
    // It may quote an argument of any size, so it is not kept.
    const std::string first = std::move(handler_error_);
    if (call.has_failed()) error = first;
    log_as_sent();
    ++engine_.stats().commands[call.command().id].failed;
    engine_.stats().count_error(error);
    call.reply().discard_reply();
    call.reply().error(error);
  };
  try {
    handler(call);
  } catch (const CommandError& error) {
    return failed(error.text());
  } catch (const ReplyTooLarge&) {
    return failed(kErrReplyTooLarge);
  } catch (const std::bad_alloc&) {
    return failed(kErrAllocation);
  } catch (const std::exception& error) {
    return failed(fmt::format("ERR {}", error.what()));
  }
  call.has_failed() ? failed({}) : log_as_sent();
}

[[gnu::always_inline]] inline void Dispatcher::observe(const Call& call, RealTime started) {
  CommandStats& stats = engine_.stats().commands[call.command().id];
  Micros took = call.origin() == Origin::client ? engine_.clock().catch_up() : Micros(0);
  if (started != kNotTimed) [[unlikely]] {
    const auto exact = std::chrono::steady_clock::now() - started;
    stats.add_timing(exact, engine_.config().latency_tracking);
    took = std::chrono::duration_cast<Micros>(exact);
  }
  if (!call.has_blocked()) {
    ++stats.calls;
    ++engine_.stats().commands_processed;
    ++call.session().client().command_count;
    if (took >= slow_threshold_) [[unlikely]] {
      for (const auto& feature : engine_.features()) feature->command_was_slow(call, took);
    }
  }
  engine_.features().notify(Hook::after_command, [&](Feature& f) { f.command_ran(call); });
}

void Dispatcher::reply_for(Session& client, Args args, void (*handler)(Call&)) noexcept {
  Call call(engine_, client, *client.last_command, args, begin_reply(client), Origin::client);
  client.last_active = engine_.clock().roughly();
  if (client.reply_mode == ReplyMode::skip) client.reply_mode = ReplyMode::on;
  ++engine_.stats().commands[call.command().id].calls;
  ++engine_.stats().commands_processed;
  ++client.command_count;
  try {
    run_handler(call, handler);
  } catch (const std::exception&) {
    engine_.close_session(client);
  }
}

ReplyWriter& Dispatcher::begin_push(Session& client) {
  const bool hold = &client == current_;
  if (hold && !client.held_pushes) client.held_pushes = std::make_unique<RespWriter>();
  ReplyWriter& out = hold ? *client.held_pushes : client.connection->pushes();
  out.set_protocol(client.protocol);
  out.begin_reply();
  return out;
}

void Dispatcher::send_held_pushes(Session& client) noexcept {
  const std::unique_ptr<RespWriter> held = std::move(client.held_pushes);
  ReplyWriter& out = client.connection->pushes();
  out.set_protocol(client.protocol);
  try {
    ReplyReader reader;
    for (std::string_view rest = held->bytes(); !rest.empty();) {
      out.begin_reply();
      rest.remove_prefix(reader.read(rest, out).value());
    }
  } catch (const std::exception&) {
    out.discard_reply();
    client.closing = true;
  }
}

}  // namespace inlay::detail
