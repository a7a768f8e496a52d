#include "server/features/persistence/persistence.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "server/core/event_loop.hpp"
#include "server/core/info_report.hpp"
#include "server/features/persistence/failure_log.hpp"
#include "server/features/persistence/held_writes.hpp"
#include "server/features/persistence/precedence.hpp"
#include "server/features/persistence/release_check.hpp"
#include "server/features/persistence/snapshot_job.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;
using Job = Persistence::Job;

constexpr Millis kWriteRetryDelay = 1s;
constexpr Millis kFileCheckInterval = 1s;
constexpr Millis kJobRetryDelay = 5s;
// Keeps the time at which a rule is due within the clock's range.
constexpr std::chrono::seconds kLongestRule = std::chrono::years(1000);

// Each failed rewrite leaves one more increment file, so automatic rewrites back off exponentially.
Millis auto_rewrite_retry_delay(std::uint64_t failures) {
  return 30s * (1 << std::min<std::uint64_t>(failures, 7));
}

SnapshotExtras snapshot_extras(Engine& engine, const Scripting& scripting, Job job) {
  return {.aux = {{"redis-ver", std::string(engine.redis_version())},
                  {"redis-bits", "64"},
                  {"ctime", std::to_string(to_unix_ms(engine.clock().now()) / 1000)},
                  {"inlay-run-id", engine.run_id()},
                  {"aof-base", job == Job::rewrite ? "1" : "0"}},
          .functions = scripting.library_sources(),
          .target = rdb_target(engine.config().release)};
}

std::chrono::seconds seconds_since(RealTime start) {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
}

}  // namespace

Persistence::Persistence(Engine& engine, Scripting& scripting, Blocking& blocking,
                         Transactions& transactions)
    : Feature(engine),
      scripting_(scripting),
      blocking_(blocking),
      data_(engine.services().files, engine.config()),
      aof_(engine, data_),
      backups_(engine, data_),
      transactions_(transactions) {}

bool Persistence::divert(Call& call) {
  if (engine_.keyspace().snapshot_hook() != nullptr) return hold_write(call, transactions_);
  subscribe(Hook::before_command, false);
  return false;
}

std::string Persistence::write_refusal() {
  if (aof_.failure().empty()) {
    return "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to "
           "persist to disk. Commands that may modify the data set are disabled, because this "
           "instance is configured to report errors during writes if RDB snapshotting fails "
           "(stop-writes-on-bgsave-error option). Please check the Redis logs for details about "
           "the RDB error.";
  }
  // A client wants to write, so the next commit retries the AOF without waiting for the delay.
  aof_write_backoff_.clear();
  check_jobs_soon();
  return "MISCONF Errors writing to the AOF file: " + aof_.failure();
}

void Persistence::flushed(std::optional<DbIndex> db) noexcept {
  if (db) return;
  if (is_running(Job::save)) {
    cancel();
    check_jobs_soon();
  }
  if (!serving_ || settings().save.empty()) return;
  save_flushed_data_ = true;
  check_jobs_soon();
}

void Persistence::tick() {
  if (!serving_) return;
  if (running_ && running_->job->step()) engine_.wake_soon();
  flush_aof();
  if (running_ && running_->job->finished()) finish_job_or_log();
  backups_.tick();
  check_jobs();
  if (has_aof_waiters_ && !aof_.needs_base() && aof_.failure().empty()) resume_aof_waiters();
}

void Persistence::settle() {
  if (!serving_) return;
  for (tick(); running_ || backups_.wait_for_copy(); tick()) {
    if (running_) running_->job->run_to_end();
  }
}

void Persistence::start_job(Job job) {
  status_of(job).scheduled = false;
  try {
    launch(job, [this] { engine_.loop().wake(); });
  } catch (const std::exception& error) {
    record_failure(job, error);
    throw;
  }
  subscribe(Hook::before_command, true);
  engine_.wake_soon();
}

void Persistence::schedule(Job job) {
  status_of(job).scheduled = true;
  check_jobs_soon();
}

void Persistence::finish_running_job() {
  take_back_snapshot();
  if (!running_) return;
  running_->job->run_to_end();
  finish_job_or_log();
}

void Persistence::save_now() {
  finish_running_job();
  run_now(Job::save);
}

void Persistence::return_snapshot() noexcept {
  finish_borrowed_snapshot_ = nullptr;
  check_jobs_soon();
}

void Persistence::take_back_snapshot() {
  if (const auto finish = std::exchange(finish_borrowed_snapshot_, nullptr)) finish();
}

void Persistence::before_reload() noexcept {
  if (!running_ && !keeps_files()) return;
  cancel();
  if (aof_.is_on()) aof_.require_rewrite();
  check_jobs_soon();
}

void Persistence::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::memory) report.add("mem_aof_buffer", aof_.buffered());
  if (section != InfoSection::persistence) return;
  const auto status = [](bool failed) { return failed ? "err" : "ok"; };
  const auto running_for = [this](Job job) {
    return is_running(job) ? seconds_since(running_->started).count() : -1;
  };
  const bool rewrite_waits =
      rewrites_.scheduled || (aof_.needs_base() && !is_running(Job::rewrite));

  report.add("loading", 0);
  report.add("async_loading", 0);
  // Nothing forks, so no page is ever copied on write.
  for (const std::string_view name :
       {"current_cow_peak", "current_cow_size", "current_cow_size_age", "rdb_last_cow_size",
        "aof_last_cow_size", "module_fork_in_progress", "module_fork_last_cow_size"}) {
    report.add(name, 0);
  }
  const std::uint64_t saved = running_ ? running_->job->keys_saved() : 0;
  const std::uint64_t total = running_ ? running_->job->keys_total() : 0;
  report.add_ratio("current_fork_perc", 100 * saved, total);
  report.add("current_save_keys_processed", saved);
  report.add("current_save_keys_total", total);
  report.add("rdb_changes_since_last_save", engine_.dirty() - dirty_at_save_);
  report.add("rdb_bgsave_in_progress", int{is_running(Job::save)});
  report.add("rdb_last_save_time", to_unix_ms(last_save_) / 1000);
  report.add("rdb_last_bgsave_status", status(saves_.backoff.count() > 0));
  report.add("rdb_last_bgsave_time_sec", saves_.last_duration.count());
  report.add("rdb_current_bgsave_time_sec", running_for(Job::save));
  report.add("rdb_saves", saves_.started);
  report.add("rdb_saves_consecutive_failures", saves_.backoff.count());
  report.add("rdb_last_load_keys_expired", loaded_.keys_expired);
  report.add("rdb_last_load_keys_loaded", loaded_.keys_loaded);
  report.add("aof_enabled", int{aof_.is_on()});
  report.add("aof_rewrite_in_progress", int{is_running(Job::rewrite)});
  report.add("aof_rewrite_scheduled", int{rewrite_waits});
  report.add("aof_last_rewrite_time_sec", rewrites_.last_duration.count());
  report.add("aof_current_rewrite_time_sec", running_for(Job::rewrite));
  report.add("aof_last_bgrewrite_status", status(rewrites_.backoff.count() > 0));
  report.add("aof_rewrites", rewrites_.started);
  report.add("aof_rewrites_consecutive_failures", rewrites_.backoff.count());
  report.add("aof_last_write_status", status(!aof_.failure().empty()));
  if (aof_.is_on()) {
    report.add("aof_current_size", aof_.size());
    report.add("aof_base_size", aof_.base_size());
    report.add("aof_pending_rewrite", int{rewrite_waits});
    report.add("aof_buffer_length", aof_.buffered());
    report.add("aof_pending_bio_fsync", int{aof_.awaits_sync()});
  }
  backups_.info(report);
}

bool Persistence::flush_and_check_jobs() noexcept {
  if (!serving_) return aof_.failure().empty();
  flush_aof();
  if (engine_.dirty() >= check_jobs_at_dirty_ || !aof_.failure().empty() ||
      (!running_ && aof_.needs_auto_rewrite())) {
    check_jobs();
  }
  return aof_.failure().empty();
}

void Persistence::flush_aof() noexcept {
  // The retry delay applies only while writes are refused. A sync may have cleared the failure.
  const bool needs_retry = !aof_.failure().empty() && !aof_.has_gap();
  if (!needs_retry || !aof_write_backoff_.delays_retry(engine_, kWriteRetryDelay)) {
    aof_.write(running_ && settings().no_appendfsync_on_rewrite);
    if (aof_.buffered() == 0) {
      aof_write_backoff_.clear();
      if (has_aof_waiters_ && !aof_.needs_base()) engine_.wake_soon();
    } else {
      aof_write_backoff_.record_failure(engine_);
      aof_write_backoff_.schedule_retry(engine_, kWriteRetryDelay);
    }
  }
  if (!aof_.has_gap()) return;
  if (is_running(Job::rewrite)) cancel();
  aof_.require_rewrite();
  aof_write_backoff_.clear();
}

// Starts a save or a rewrite if one is due, and schedules the next check.
void Persistence::check_jobs() noexcept {
  if (engine_.admission().is_busy()) return check_jobs_soon();
  check_jobs_at_dirty_ = std::numeric_limits<std::uint64_t>::max();
  check_files_if_due();
  if (!is_idle()) return;  // A tick follows when the job ends.

  if (std::exchange(save_flushed_data_, false)) {
    try {
      run_now(Job::save);
    } catch (const std::exception& error) {
      record_failure(Job::save, error);
    }
  }
  // Saves and rewrites alternate, so that neither can keep the other out.
  for (const Job job : {last_job_ == Job::save ? Job::rewrite : Job::save, last_job_}) {
    const auto is_due = [&] { return job == Job::save ? is_save_due() : is_rewrite_due(); };
    if (!is_due()) continue;
    try {
      return start_job(job);
    } catch (const std::exception&) {
      is_due();  // Schedules a tick for the retry.
    }
  }
}

// Checks the files at most once a second, and only while the data changes.
void Persistence::check_files_if_due() noexcept {
  if (!data_.is_claimed()) return;
  if (engine_.dirty() != dirty_at_check_) {
    const UnixTime now = engine_.clock().now();
    const UnixTime due = files_checked_at_ + kFileCheckInterval;
    if (now >= files_checked_at_ && now < due) return engine_.wake_at(PreciseTime(due));
    files_checked_at_ = now;
    dirty_at_check_ = engine_.dirty();
    check_files();
    if (aof_.has_gap()) flush_aof();
  }
  check_jobs_at_dirty_ = std::min(check_jobs_at_dirty_, dirty_at_check_ + 1);
}

void Persistence::check_files() noexcept {
  try {
    aof_.check_files(is_running(Job::rewrite));
    if (aof_.is_on() || settings().save.empty() || saves_.backoff || !data_.is_gone()) return;
    record_failure(Job::save,
                   FileError(std::errc::no_such_file_or_directory, "find", data_.path()));
  } catch (const std::exception&) {
    // A failed check does not mean that the files are gone, and the open ones are still writable.
  }
}

bool Persistence::is_save_due() {
  if (saves_.scheduled) return true;
  if (saves_.backoff.delays_retry(engine_, kJobRetryDelay)) return false;
  // While writes are refused no `save` rule can trigger, so a failed save is always retried.
  if (saves_are_failing() || backups_.wants_snapshot()) return true;

  for (const SaveRule& rule : settings().save) {
    const std::uint64_t enough = dirty_at_save_ + std::max<std::int64_t>(rule.changes, 1);
    if (engine_.dirty() < enough) {
      check_jobs_at_dirty_ = std::min(check_jobs_at_dirty_, enough);
      continue;
    }
    const UnixTime now = engine_.clock().now();
    const UnixTime due = last_save_ + std::min(rule.after, kLongestRule);
    if (now >= due || now < last_save_) return true;
    engine_.wake_at(PreciseTime(due));
  }
  return false;
}

bool Persistence::is_rewrite_due() {
  if (rewrites_.scheduled) return true;
  const Backoff& backoff = rewrites_.backoff;
  if (aof_.needs_base()) return !backoff.delays_retry(engine_, kJobRetryDelay);
  return aof_.needs_auto_rewrite() &&
         !backoff.delays_retry(engine_, auto_rewrite_retry_delay(backoff.count()));
}

void Persistence::launch(Job job, std::function<void()> wake) {
  check_data_fits_release(engine_, scripting_);
  take_back_snapshot();
  // With the AOF off, `begin_rewrite` checks that there is a `dir` and then locks the folder.
  if (job == Job::save || aof_.is_on()) data_.claim();
  SnapshotExtras extras = snapshot_extras(engine_, scripting_, job);
  SnapshotJob::Target target =
      job == Job::save ? SnapshotJob::Target{.path = data_.snapshot_path()} : aof_.begin_rewrite();
  if (job == Job::save && aof_.is_complete()) {
    aof_.cover(target);
  } else if (job == Job::save) {
    const std::string aof = loaded_aof_ ? *loaded_aof_ : Precedence(data_).durable_aof_state();
    if (!aof.empty()) extras.aux.emplace_back(Precedence::kSupersedes, aof);
  }
  target.encoding = {settings().rdbcompression, settings().rdbchecksum};
  try {
    auto work = std::make_unique<SnapshotJob>(engine_.keyspace(), extras, data_.files(),
                                              std::move(target), std::move(wake));
    running_ = {job, std::chrono::steady_clock::now(), engine_.dirty(), std::move(work)};
  } catch (...) {
    if (job == Job::rewrite) aof_.abandon_rewrite();
    throw;
  }
  last_job_ = job;
  ++status_of(job).started;
}

// Ends a job that has finished, and throws its failure.
void Persistence::finish_job() {
  const Job kind = running_->kind;
  const std::uint64_t dirty = running_->dirty;
  const bool is_empty = running_->job->keys_total() == 0;
  status_of(kind).last_duration = seconds_since(running_->started);
  std::uint64_t size = 0;
  try {
    size = running_->job->result();
  } catch (...) {
    cancel();
    throw;
  }
  running_.reset();
  status_of(kind).backoff.clear();

  if (kind == Job::rewrite) {
    aof_.finish_rewrite(size);
    loaded_aof_.reset();
    engine_.log(Verbosity::notice, "AOF rewritten");
  } else {
    last_save_ = engine_.clock().now();
    dirty_at_save_ = dirty;
    engine_.log(Verbosity::notice, "DB saved on disk");
    backups_.snapshot_saved(is_empty);
  }
}

void Persistence::finish_job_or_log() noexcept {
  const Job kind = running_->kind;
  try {
    finish_job();
  } catch (const std::exception& error) {
    record_failure(kind, error);
  }
  // The sync that `no-appendfsync-on-rewrite` has put off.
  flush_aof();
}

// Does a whole job before it returns, with no tick, and so without starting the event loop.
void Persistence::run_now(Job job) {
  check_jobs_soon();
  launch(job, [] {});
  running_->job->run_to_end();
  finish_job();
}

void Persistence::cancel() noexcept {
  const bool was_rewrite = is_running(Job::rewrite);
  running_.reset();
  if (was_rewrite) aof_.abandon_rewrite();
}

void Persistence::record_failure(Job job, const std::exception& error) noexcept {
  status_of(job).backoff.record_failure(engine_);
  check_jobs_soon();
  log_failure(engine_, job == Job::save ? "Saving failed" : "Rewriting the AOF failed", error);
}

void Persistence::resume_aof_waiters() {
  has_aof_waiters_ = false;
  std::vector<SessionId> waiters;
  for (const auto& [id, session] : engine_.sessions()) {
    if (blocking_.is_blocked(*session) && session->last_command->name == "waitaof") {
      waiters.push_back(id);
    }
  }
  for (const SessionId id : waiters) {
    const auto found = engine_.sessions().find(id);
    if (found != engine_.sessions().end()) blocking_.resume(*found->second);
  }
}

}  // namespace inlay::detail
