#include "server/features/persistence/persistence.hpp"

#include <stdexcept>
#include <string>

#include "server/core/call.hpp"
#include "server/core/command_table.hpp"

namespace inlay::detail {
namespace {

using Job = Persistence::Job;

constexpr std::string_view kErrSaveRunning = "ERR Background save already in progress";

// A snapshot must not start in the middle of a transaction.
bool in_transaction(const Call& call) { return call.origin() == Origin::transaction; }

template <class Work>
void with_file_errors(Work work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    fail(std::string("ERR ") + error.what());
  }
}

void save(Call& call) {
  Persistence& persistence = call.feature<Persistence>();
  if (persistence.is_running(Job::save)) fail(kErrSaveRunning);
  with_file_errors([&] { persistence.save_now(); });
  call.reply().ok();
}

void bgsave(Call& call) {
  ArgReader options(call.args_from(1));
  const bool may_wait = options.accept("SCHEDULE") || in_transaction(call);
  if (options) fail(kErrSyntax);

  Persistence& persistence = call.feature<Persistence>();
  if (persistence.is_running(Job::save)) fail(kErrSaveRunning);
  if (persistence.is_idle() && !in_transaction(call)) {
    with_file_errors([&] { persistence.start_job(Job::save); });
    return call.reply().status("Background saving started");
  }
  if (!may_wait) {
    fail(
        "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE "
        "in order to schedule a BGSAVE whenever possible.");
  }
  persistence.schedule(Job::save);
  call.reply().status("Background saving scheduled");
}

void bgrewriteaof(Call& call) {
  Persistence& persistence = call.feature<Persistence>();
  if (persistence.is_running(Job::rewrite)) {
    fail("ERR Background append only file rewriting already in progress");
  }
  if (persistence.is_idle() && !in_transaction(call)) {
    with_file_errors([&] { persistence.start_job(Job::rewrite); });
    return call.reply().status("Background append only file rewriting started");
  }
  persistence.schedule(Job::rewrite);
  call.reply().status("Background append only file rewriting scheduled");
}

void lastsave(Call& call) {
  call.reply().integer(to_unix_ms(call.feature<Persistence>().last_save()) / 1000);
}

void reply_fsync_counts(Call& call, bool local) {
  call.reply().array(2);
  call.reply().integer(local ? 1 : 0);
  call.reply().integer(0);
}

void waitaof_timed_out(Call& call) {
  reply_fsync_counts(call, call.feature<Persistence>().append_log().sync());
}

void waitaof(Call& call) {
  const bool wants_local = to_integer_in(call.arg(1), 0, 1) == 1;
  const bool wants_replicas = to_count(call.arg(2)) > 0;
  const auto timeout = to_timeout(call, call.arg(3), TimeUnit::milliseconds);
  AppendLog& log = call.feature<Persistence>().append_log();
  if (wants_local && !log.is_on()) {
    fail("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }

  if (wants_local) call.feature<Persistence>().check_files();
  const bool local = wants_local ? log.sync() : log.is_durable();
  const bool lacks_local = wants_local && !local;
  if (!call.can_block() || !(lacks_local || wants_replicas)) return reply_fsync_counts(call, local);
  if (lacks_local) call.feature<Persistence>().expect_aof_waiter();
  call.block({.timeout = timeout, .on_timeout = waitaof_timed_out});
}

void shutdown(Call& call) {
  ShutdownFlags flags;
  bool abort = false;
  for (ArgReader options(call.args_from(1)); options;) {
    if (options.accept("NOSAVE")) {
      flags.nosave = true;
    } else if (options.accept("SAVE")) {
      flags.save = true;
    } else if (options.accept("NOW")) {
      flags.now = true;
    } else if (options.accept("FORCE")) {
      flags.force = true;
    } else if (options.accept("ABORT")) {
      abort = true;
    } else {
      fail(kErrSyntax);
    }
  }
  const bool has_flags = flags.save || flags.nosave || flags.now || flags.force;
  if ((flags.save && flags.nosave) || (abort && has_flags)) fail(kErrSyntax);
  // A shutdown waits for no replica, so it is never in progress between commands.
  if (abort) fail("ERR No shutdown in progress.");

  Engine& engine = call.engine();
  if (engine.admission().is_busy() && !flags.nosave) fail(engine.admission().busy_error);
  if (!call.feature<Persistence>().try_shut_down(flags))
    fail("ERR Errors trying to SHUTDOWN. Check logs.");
  engine.stop();
}

constexpr CommandFlags kDiskWork = kAdmin | kNoScript | kNoAsyncLoading;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "save", .run = save, .arity = 1, .flags = kDiskWork | kNoMulti,
     .since = "1.0.0", .summary = "Saves a snapshot while every other client waits.",
     .differs = "A running AOF rewrite is finished first."},
    {.name = "bgsave", .run = bgsave, .arity = -1, .flags = kDiskWork,
     .since = "1.0.0", .syntax = "[SCHEDULE]", .summary = "Saves a snapshot while commands go on."},
    {.name = "bgrewriteaof", .run = bgrewriteaof, .arity = 1, .flags = kDiskWork,
     .since = "1.0.0", .summary = "Replaces the AOF with a snapshot and the writes that follow it."},
    {.name = "lastsave", .run = lastsave, .arity = 1, .flags = kLoading | kStale | kFast,
     .categories = kAclAdmin | kAclDangerous, .tips = "nondeterministic_output",
     .since = "1.0.0", .summary = "Gives the Unix time of the last snapshot that was saved."},
    {.name = "shutdown", .run = shutdown, .arity = -1,
     .flags = kAdmin | kNoScript | kLoading | kStale | kNoMulti | kAllowBusy,
     .since = "1.0.0", .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Saves the data and stops the server.",
     .differs = "The process that embeds the server goes on."},
};

constexpr Command kGenericCommands[] = {
    {.name = "waitaof", .run = waitaof, .arity = 4, .flags = kBlocking, .categories = kAclConnection,
     .tips = "request_policy:all_shards response_policy:agg_min",
     .since = "7.2.0", .syntax = "numlocal numreplicas timeout",
     .summary = "Waits until the writes so far would survive a power loss.",
     .differs = "It syncs the AOF at once, whatever `appendfsync` says. It counts no replicas."},
};
// clang-format on

}  // namespace

void Persistence::add_commands(CommandTable& table) {
  table.add(Group::server, kCommands);
  table.add(Group::generic, kGenericCommands);
}

}  // namespace inlay::detail
