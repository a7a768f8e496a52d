#include "server/core/dispatcher.hpp"

#include <fmt/core.h>

#include <map>

#include "client/reply_builder.hpp"
#include "server/core/null_writer.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/blocking/pause.hpp"
#include "server/features/eviction/eviction.hpp"
#include "server/features/monitoring/monitoring.hpp"
#include "server/features/monitoring/slowlog.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/test_controls/test_controller.hpp"
#include "server/features/tracking/tracking.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrReplyTooLarge =
    "ERR reply exceeds maximum allowed size (max-reply-size)";

// From this threshold up, the system's tick is fine enough to tell the slow log of a slow command.
constexpr Micros kCoarseSlowThreshold = Millis(10);
// A command's first calls are all timed; after that, one in this many.
constexpr std::uint64_t kTimingInterval = 128;

constexpr RealTime kNotTimed{};

// As `is_keyword`, for a name that is in lower case.
[[gnu::always_inline]] inline bool spells(std::string_view arg, std::string_view name) {
  if (arg.size() != name.size()) return false;
  for (std::size_t i = 0; i < arg.size(); ++i) {
    if (ascii_lower(arg[i]) != name[i]) return false;
  }
  return true;
}

bool is_exec(const RegisteredCommand& command) { return command.name == "exec"; }

}  // namespace

struct Dispatcher::Writers {
  NullWriter unread;
  // By client, since other clients' commands can run inside a busy script or a test control.
  std::map<SessionId, ReplyBuilder> held_pushes;
};

Dispatcher::Dispatcher(Engine& engine)
    : engine_(engine), commands_(CommandTable::instance()), writers_(std::make_unique<Writers>()) {
  engine_.stats().commands.resize(commands_.all().size());
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::execute(Session& session, Args args) noexcept {
  dispatch(session, args, Attempt::first);
}
void Dispatcher::resume(Session& session, Args args) noexcept {
  dispatch(session, args, Attempt::postponed);
}
void Dispatcher::retry(Session& session, Args args) noexcept {
  dispatch(session, args, Attempt::retry);
}

[[gnu::always_inline]] inline ReplyWriter& Dispatcher::begin_reply(Session& session) {
  ReplyWriter* reply = &session.connection->replies();
  if (session.reply_mode != ReplyMode::on) [[unlikely]] {
    reply->set_protocol(session.protocol);
    writers_->unread.set_reply_limit(static_cast<std::size_t>(engine_.config().max_reply_size));
    reply = &writers_->unread;
  }
  reply->set_protocol(session.protocol);
  reply->begin_reply();
  return *reply;
}

void Dispatcher::dispatch(Session& session, Args args, Attempt attempt) noexcept {
  Session* const outer = std::exchange(current_, &session);
  session.last_active = engine_.clock().roughly();
  ReplyWriter& reply = begin_reply(session);
  try {
    admit_and_run(session, args, reply, attempt);
  } catch (const std::exception&) {
    // Not even an error could be written.
    reply.discard_reply();
    session.closing = true;
  }
  if (session.reply_mode > ReplyMode::off && !session.is_waiting()) [[unlikely]] {
    session.reply_mode = session.reply_mode == ReplyMode::skip ? ReplyMode::on : ReplyMode::skip;
  }
  if (engine_.test_controller().active()) [[unlikely]] {
    engine_.test_controller().command_finished(session);
  }
  // A command that a busy script has let in must leave that script's work unseen.
  const bool alone = !engine_.scripting().is_busy();
  if (alone) finish_command(session);
  if (holds_pushes_) [[unlikely]] {
    send_held_pushes(session);
  }
  current_ = outer;
  if (alone && attempt != Attempt::retry) engine_.blocking().serve();
}

[[gnu::always_inline]] inline void Dispatcher::finish_command(Session& session) noexcept {
  engine_.persistence().end_unit();
  engine_.tracking().command_finished(&session);
}

[[gnu::always_inline]] inline void Dispatcher::admit_and_run(Session& session, Args args,
                                                             ReplyWriter& reply, Attempt attempt) {
  // A client mostly repeats its last command.
  const RegisteredCommand* command = session.last_command;
  if (command == nullptr || command->parent != nullptr || !command->subcommands.empty() ||
      !spells(args[0], command->name)) {
    command = session.last_command = commands_.find(args);
  }
  if (command == nullptr) [[unlikely]] {
    return refuse(session, nullptr, commands_.unknown_error(args), reply);
  }
  const bool may_wait = attempt != Attempt::retry;
  if (TestController& controls = engine_.test_controller();
      controls.active() && may_wait &&
      controls.takes(session, *command, args, reply, attempt == Attempt::postponed)) [[unlikely]] {
    return;
  }
  if (const auto error = refusal(session, *command, args)) [[unlikely]] {
    return refuse(session, command, *error, reply);
  }
  if (Pause& pause = engine_.pause();
      pause.active() && may_wait && pause.takes(session, *command, args)) [[unlikely]] {
    return;
  }

  Transaction& transaction = session.transaction;
  if (!transaction.open || command->flags.any(kNotQueued)) [[likely]] {
    run(session, *command, args, reply);
    return;
  }
  if (!transaction.refused) {
    const auto& queued =
        transaction.queue.emplace_back(Transaction::Queued{command, OwnedArgs(args)});
    transaction.queued_bytes += sizeof(queued) + queued.args.memory_usage();
  }
  reply.status("QUEUED");
}

CommandFlags Dispatcher::flags_of(const Session& session, const RegisteredCommand& command,
                                  Args args) {
  if (command.group == Group::scripting) return engine_.scripting().flags_of(command, args);
  CommandFlags flags = command.flags;
  if (session.transaction.open && is_exec(command)) {
    for (const auto& queued : session.transaction.queue) {
      flags = flags | flags_of(session, *queued.command, queued.args.view());
    }
  }
  return flags;
}

// The checks, in the order in which Redis makes them.
[[gnu::always_inline]] inline std::optional<std::string> Dispatcher::refusal(
    Session& session, const RegisteredCommand& command, Args args) {
  const bool queueing = session.transaction.open;
  if (!command.accepts(args.size())) return wrong_arity_error(command.name);
  if (!session.authenticated && !command.flags.any(kNoAuth)) return std::string(kErrNoAuth);
  if (queueing && command.flags.any(kNoMulti))
    return "ERR Command not allowed inside a transaction";
  if (session.restricted) {
    const auto context = queueing ? AccessContext::multi : AccessContext::toplevel;
    if (auto error = engine_.access().refusal(session, command, args, context)) return error;
  }
  const bool busy = engine_.scripting().is_busy();
  if (engine_.config().maxmemory != 0 && !busy && !engine_.eviction().make_room()) {
    // Queueing takes memory too.
    if ((queueing && !command.flags.any(kNotQueued)) ||
        flags_of(session, command, args).any(kDenyOom)) {
      return std::string(kErrOverMaxmemory);
    }
  }
  if (Persistence& persistence = engine_.persistence(); persistence.refuses_writes()) {
    // PING fails too, so that a health check notices.
    if (flags_of(session, command, args).any(kWrite) || command.name == "ping") {
      return persistence.write_refusal();
    }
  }
  if (session.is_subscribed() && session.protocol == Protocol::resp2 &&
      !command.flags.any(kWhileSubscribed)) {
    return fmt::format(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
        "allowed in this context",
        command.name);
  }
  if (busy && !command.flags.any(kAllowBusy)) return std::string(engine_.scripting().busy_error());
  if (session.monitoring && command.flags.any(kWrite | kReadOnly | kMayReplicate)) {
    return "ERR Replica can't interact with the keyspace";
  }
  return std::nullopt;
}

void Dispatcher::refuse(Session& session, const RegisteredCommand* command, std::string_view error,
                        ReplyWriter& reply) {
  if (command == nullptr || !is_exec(*command)) return refuse_as_is(session, command, error, reply);
  if (error.starts_with("ERR ")) error.remove_prefix(4);
  refuse_as_is(session, command,
               fmt::format("EXECABORT Transaction discarded because of: {}", error), reply);
}

void Dispatcher::refuse_as_is(Session& session, const RegisteredCommand* command,
                              std::string_view error, ReplyWriter& reply) {
  if (command != nullptr && is_exec(*command)) {
    session.transaction = {};
    engine_.watches().forget(session);
  }
  session.transaction.refused = session.transaction.open;
  count_refusal(command, error);
  reply.error(error);
}

void Dispatcher::count_refusal(const RegisteredCommand* command, std::string_view error) noexcept {
  if (command != nullptr) ++engine_.stats().commands[command->id].rejected;
  engine_.stats().count_error(error);
}

bool Dispatcher::run_nested(Session& session, const RegisteredCommand& command, Args args,
                            ReplyWriter& reply) {
  reply.set_protocol(session.protocol);
  return run(session, command, args, reply);
}

[[gnu::always_inline]] inline bool Dispatcher::run(Session& session,
                                                   const RegisteredCommand& command, Args args,
                                                   ReplyWriter& reply) {
  Stats& stats = engine_.stats();
  const bool is_retry = session.is_waiting();
  const std::uint64_t calls = stats.commands[command.id].calls;
  const Micros slow = engine_.config().slowlog_log_slower_than;
  RealTime started = kNotTimed;
  if (calls < kTimingInterval || calls % kTimingInterval == 0 || session.transaction.running ||
      (slow >= Micros(0) && slow < kCoarseSlowThreshold)) [[unlikely]] {
    started = std::chrono::steady_clock::now();
  }

  Call call(engine_, session, command, args, reply);
  const bool succeeded = run_handler(call, command.run);
  observe(call, started, is_retry);
  return succeeded;
}

bool Dispatcher::run_handler(Call& call, void (*handler)(Call&)) {
  const std::uint64_t dirty = engine_.dirty();
  const auto log_as_sent = [&] {
    if (call.is_logging() && engine_.dirty() != dirty && !call.has_logged() &&
        call.command().flags.any(kWrite)) {
      call.log_as(call.args());
    }
  };
  // Inside EXEC's reply, half of a value cannot be taken back.
  const bool in_transaction = call.session().transaction.running;
  const auto failed = [&](std::string_view error, bool may_have_written) {
    log_as_sent();
    ++engine_.stats().commands[call.command().id].failed;
    engine_.stats().count_error(error);
    if (in_transaction && may_have_written) throw;
    if (!in_transaction) call.reply().discard_reply();
    call.reply().error(error);
    return false;
  };
  try {
    handler(call);
  } catch (const CommandError& error) {
    return failed(error.text(), false);
  } catch (const ReplyTooLarge&) {
    return failed(kErrReplyTooLarge, true);
  } catch (const std::bad_alloc&) {
    return failed(kErrAllocation, true);
  } catch (const std::exception& error) {
    return failed(fmt::format("ERR {}", error.what()), true);
  }
  log_as_sent();
  return true;
}

[[gnu::always_inline]] inline void Dispatcher::observe(const Call& call, RealTime started,
                                                       bool is_retry) {
  Session& session = call.session();
  const RegisteredCommand& command = call.command();
  CommandStats& stats = engine_.stats().commands[command.id];
  const bool is_top = session.origin == Origin::client && !session.transaction.running;

  Micros took = is_top ? engine_.clock().catch_up() : Micros(0);
  if (started != kNotTimed) [[unlikely]] {
    const auto exact = std::chrono::steady_clock::now() - started;
    stats.add_timing(exact, engine_.config().latency_tracking);
    took = std::chrono::duration_cast<Micros>(exact);
  }
  if (!call.has_blocked()) {
    ++stats.calls;
    ++engine_.stats().commands_processed;
    ++session.client().command_count;
    const Micros slow = engine_.config().slowlog_log_slower_than;
    if (took >= slow && slow >= Micros(0) && !command.flags.any(kSkipSlowlog)) [[unlikely]] {
      engine_.slowlog().record(session, command, call.args(), took);
    }
  }
  if (engine_.monitors().active() && !is_retry && !command.flags.any(kSkipMonitor | kAdmin))
      [[unlikely]] {
    engine_.monitors().feed(session, command, call.args());
  }
  if (session.client().tracking && command.flags.any(kReadOnly) &&
      command.group != Group::scripting) [[unlikely]] {
    engine_.tracking().keys_read(session.client(), command, call.args());
  }
}

void Dispatcher::reply_for(Session& session, Args args, void (*handler)(Call&)) noexcept {
  Call call(engine_, session, *session.last_command, args, begin_reply(session));
  session.last_active = engine_.clock().roughly();
  if (session.reply_mode == ReplyMode::skip) session.reply_mode = ReplyMode::on;
  ++engine_.stats().commands[call.command().id].calls;
  ++engine_.stats().commands_processed;
  ++session.command_count;
  try {
    run_handler(call, handler);
  } catch (const std::exception&) {
    engine_.close_session(session);
  }
}

std::optional<std::string> Dispatcher::replay(Session& session, Args args) {
  const RegisteredCommand* command = commands_.find(args);
  if (command == nullptr) return commands_.unknown_error(args);
  if (!command->accepts(args.size())) return wrong_arity_error(command->name);
  // Only what can be in an AOF runs: any other handler may expect a connection.
  if (!command->flags.any(kWrite | kMayReplicate) && command->name != "select" &&
      command->group != Group::scripting) {
    return fmt::format("ERR '{}' is not a command that changes data", command->name);
  }
  NullWriter& reply = writers_->unread;
  reply.begin_reply();
  Call call(engine_, session, *command, args, reply);
  call.log_nothing();
  run_handler(call, command->run);
  return reply.first_error();
}

void Dispatcher::prefetch_bucket(const Session& session, Args args) noexcept {
  // The second argument is the key of most commands; where it is not, one prefetch is wasted.
  constexpr std::size_t kLongestKey = 256;
  if (args.size() < 2 || args[1].size() > kLongestKey) return;
  if (prefetched_count_ == prefetched_.size()) return;
  const HashTable<Entry>& table = engine_.keyspace()[session.db].table();
  table.prefetch(prefetched_[prefetched_count_++] = table.hash(args[1]));
}

void Dispatcher::prefetch_entries(const Session& session) noexcept {
  const HashTable<Entry>& table = engine_.keyspace()[session.db].table();
  // Each pass leaves the few keys that lie further down a chain for the next.
  for (unsigned depth = 0; prefetched_count_ > 0; ++depth) {
    for (const KeyHash hash : std::span(prefetched_).first(std::exchange(prefetched_count_, 0))) {
      if (table.prefetch_node(hash, depth)) prefetched_[prefetched_count_++] = hash;
    }
  }
}

ReplyWriter& Dispatcher::begin_push(Session& session) {
  const bool hold = &session == current_;
  holds_pushes_ |= hold;
  ReplyWriter& out = hold ? writers_->held_pushes[session.id] : session.connection->pushes();
  out.set_protocol(session.protocol);
  out.begin_reply();
  return out;
}

void Dispatcher::abandon_push(Session& session) noexcept {
  if (&session != current_) {
    session.connection->pushes().discard_reply();
  } else if (const auto held = writers_->held_pushes.find(session.id);
             held != writers_->held_pushes.end()) {
    held->second.discard_reply();
  }
  engine_.close_session(session);
}

void Dispatcher::send_held_pushes(Session& session) noexcept {
  const auto held = writers_->held_pushes.extract(session.id);
  holds_pushes_ = !writers_->held_pushes.empty();
  if (held.empty()) return;
  ReplyWriter& out = session.connection->pushes();
  out.set_protocol(session.protocol);
  try {
    for (const Reply& push : held.mapped().replies()) {
      out.begin_reply();
      write_reply(push, out);
    }
  } catch (const std::exception&) {
    out.discard_reply();
    session.closing = true;
  }
}

}  // namespace inlay::detail
