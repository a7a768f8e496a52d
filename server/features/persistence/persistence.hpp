#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "server/core/engine.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/persistence/append_log.hpp"
#include "server/features/persistence/backoff.hpp"
#include "server/features/persistence/backups.hpp"
#include "server/features/persistence/data_folder.hpp"
#include "server/features/persistence/loading.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {

// Loads the data at the start, writes the AOF, and schedules snapshots, AOF rewrites and backups.
// The keyspace has one snapshot at a time, so a save and a rewrite never run together. With nothing
// configured it touches no file, starts no thread and schedules no timer.
class Persistence final : public Feature, private Journal {
 public:
  enum class Job : std::uint8_t { save, rewrite };

  Persistence(Engine& engine, Scripting& scripting, Blocking& blocking, Transactions& transactions);
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  // Locks the data and backup folders. If another server has the data folder, it throws and changes
  // nothing.
  void open() override;
  // Loads the data.
  void start() override;
  bool divert(Call& call) override;
  void flushed(std::optional<DbIndex> db) noexcept override;
  void tick() override;
  // Returns once the saves, rewrites and backup copies that are running or due have ended.
  void settle() override;
  // If it throws, nothing has changed.
  void apply_config() override;
  bool keeps_files() const override {
    return settings().appendonly || !settings().save.empty() || !settings().backup_dir.empty();
  }
  void info(InfoSection section, InfoReport& report) override;
  void prepare_to_stop() noexcept override;
  // Unlocks the folders. The listeners are already closed, so the next server to lock them finds
  // the port and the Unix socket free.
  void stop() noexcept override;
  // Also runs the pending off-site copies.
  std::exception_ptr join() noexcept override;

  // Starts refusing writes if the data folder or a file of the AOF has been deleted.
  void check_files() noexcept;

  bool is_running(Job job) const { return running_ && running_->kind == job; }
  bool is_idle() const { return !running_ && !finish_borrowed_snapshot_; }
  // Call it only while idle and outside a transaction or script. Throws if the job cannot start.
  void start_job(Job job);
  // Starts the job once no other job, transaction or script is running.
  void schedule(Job job);
  // Saves before it returns, or throws. A running rewrite is finished first.
  void save_now();
  // These replace the data with that of the snapshot file or of the AOF. They throw, with the data
  // unchanged if the file is missing or malformed. Call them outside a transaction or script.
  void reload_snapshot(bool save_first);
  void reload_aof();
  UnixTime last_save() const { return last_save_; }
  // Lets another feature take the keyspace's one snapshot. Call it only while idle. Jobs then wait;
  // one that cannot wait calls `finish`, which must end in `return_snapshot`.
  void lend_snapshot(std::function<void()> finish) {
    finish_borrowed_snapshot_ = std::move(finish);
    subscribe(Hook::before_command, true);
  }
  void return_snapshot() noexcept;
  // Before all of the data is replaced with no effects logged: ends the running job, and has the
  // AOF start again from a new base.
  void before_reload() noexcept;

  AppendLog& append_log() { return aof_; }
  // A WAITAOF has blocked because the AOF cannot be synced. It is retried once the AOF works.
  void expect_aof_waiter() { has_aof_waiters_ = true; }

  // Syncs the AOF and saves, as SHUTDOWN does. A failure is logged, and unless `flags.force` is
  // set, it returns false and the server keeps running.
  bool try_shut_down(ShutdownFlags flags) noexcept;

 private:
  const PersistenceSettings& settings() const { return engine_.settings<PersistenceSettings>(); }

  struct Running {
    Job kind;
    RealTime started;
    std::uint64_t dirty;  // `Engine::dirty` when the snapshot began.
    std::unique_ptr<SnapshotJob> job;
  };
  struct JobStatus {
    bool scheduled = false;
    std::uint64_t started = 0;
    std::chrono::seconds last_duration{-1};
    Backoff backoff;
  };

  bool is_recording() const override { return aof_.is_recording(); }
  void record(DbIndex db, Args effect) noexcept override { aof_.record(db, effect); }
  void end_unit() noexcept override { aof_.end_unit(); }
  bool commit() noexcept override {
    return (!aof_.has_unwritten() && engine_.dirty() < check_jobs_at_dirty_) ||
           flush_and_check_jobs();
  }
  bool commit_will_sync() const override {
    return aof_.has_unwritten() && settings().appendfsync == FsyncPolicy::always;
  }
  bool refuses_writes() const override { return !aof_.failure().empty() || saves_are_failing(); }
  std::string write_refusal() override;

  JobStatus& status_of(Job job) { return job == Job::save ? saves_ : rewrites_; }
  bool saves_are_failing() const {
    return saves_.backoff && settings().stop_writes_on_bgsave_error && !settings().save.empty();
  }

  [[gnu::noinline]] bool flush_and_check_jobs() noexcept;
  void flush_aof() noexcept;
  void check_jobs() noexcept;
  // Makes the next commit call `check_jobs`. Persistence registers as a journal only now, so a
  // server with nothing to save pays nothing for commits.
  void check_jobs_soon() {
    check_jobs_at_dirty_ = 0;
    engine_.journals().add(*this);
  }
  void check_files_if_due() noexcept;
  bool is_save_due();
  bool is_rewrite_due();

  void launch(Job job, std::function<void()> wake);
  void take_back_snapshot();
  void finish_job();
  void finish_job_or_log() noexcept;
  void run_now(Job job);
  void finish_running_job();
  void cancel() noexcept;
  void record_failure(Job job, const std::exception& error) noexcept;
  void resume_aof_waiters();
  void make_aof_durable();
  std::exception_ptr save_for_shutdown(ShutdownFlags flags) noexcept;

  Scripting& scripting_;
  Blocking& blocking_;
  DataFolder data_;
  AppendLog aof_;
  Backups backups_;
  Transactions& transactions_;
  std::optional<Running> running_;
  std::function<void()> finish_borrowed_snapshot_;
  JobStatus saves_;
  JobStatus rewrites_;
  Job last_job_ = Job::save;
  Backoff aof_write_backoff_;
  LoadCounts loaded_;
  UnixTime last_save_;
  std::uint64_t dirty_at_save_ = 0;
  // A commit skips `check_jobs` until `Engine::dirty` reaches this.
  std::uint64_t check_jobs_at_dirty_ = std::numeric_limits<std::uint64_t>::max();
  UnixTime files_checked_at_;
  std::uint64_t dirty_at_check_ = 0;
  // The `Precedence::aof_state` of the AOF that was loaded. Unset if that is the AOF now in the
  // locked folder.
  std::optional<std::string> loaded_aof_;
  std::exception_ptr shutdown_failure_;
  bool was_loaded_ = false;
  bool serving_ = false;  // Between the load and the shutdown.
  bool save_flushed_data_ = false;
  bool has_aof_waiters_ = false;
};

}  // namespace inlay::detail
