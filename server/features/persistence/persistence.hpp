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
#include "server/features/persistence/append_log.hpp"
#include "server/features/persistence/backoff.hpp"
#include "server/features/persistence/backups.hpp"
#include "server/features/persistence/data_folder.hpp"
#include "server/features/persistence/loading.hpp"

namespace inlay::detail {

// All that a server keeps on disk: it loads at the start, logs effects, and decides when a snapshot
// is saved, the AOF rewritten and a backup made. Saves and rewrites share the keyspace's one
// snapshot, so they take turns. With nothing configured it touches no file, starts no thread and
// sets no alarm. Used under the command lock, except where stated.
class Persistence {
 public:
  enum class Job : std::uint8_t { save, rewrite };

  explicit Persistence(Engine& engine);
  ~Persistence();

  // At the start, in this order. Both throw an error that names the cause. `claim` locks the
  // folders that will be written to; when another server has the data's, it has changed nothing.
  void claim();
  void load();

  bool is_logging() const { return log_.is_recording(); }
  // Called only while logging. The effects between two `end_unit`s are atomic.
  void record(DbIndex db, Args effect) noexcept { log_.record(db, effect); }
  void end_unit() noexcept { log_.end_unit(); }
  // Called before replies leave. False while the AOF is failing: the writes since the last call
  // may not be in it, and further ones are refused.
  bool commit() noexcept {
    return (!log_.has_unwritten() && engine_.dirty() < review_at_dirty_) || commit_and_review();
  }

  // Whether the next commit will wait for the disk, so that others had best join it first.
  bool commit_will_sync() const {
    return log_.has_unwritten() && engine_.config().appendfsync == FsyncPolicy::always;
  }

  bool refuses_writes() const { return !log_.failure().empty() || saves_are_failing(); }
  // Asked only while it refuses writes: the MISCONF error.
  std::string write_refusal();

  // Around FLUSHALL's flush.
  void before_flush_all();
  void after_flush_all();

  void tick();
  // Returns once the saves, rewrites and backup copies that are running or due have ended.
  void settle();
  // If it throws, nothing has changed.
  void apply_config(const Config& previous);
  // Has writes refused if the folder, or a file of the AOF, has been deleted.
  void check_files() noexcept;

  bool is_running(Job job) const { return running_ && running_->kind == job; }
  bool is_idle() const { return !running_; }
  // Only while idle, and between units. Throws if it cannot begin.
  void start(Job job);
  // Starts it as soon as nothing is in the way.
  void schedule(Job job);
  // Saves before it returns, or throws. A running rewrite is finished first.
  void save_now();
  UnixTime last_save() const { return last_save_; }
  AppendLog& append_log() { return log_; }
  // A WAITAOF has blocked because the AOF cannot be synced. It is run again when that is over.
  void expect_aof_waiter() { has_aof_waiters_ = true; }
  // INFO's lines, without their heading.
  std::string info() const;

  // Makes the data safe for the server to stop. If that fails, it logs why, and unless `flags`
  // force it, returns false and carries on.
  bool try_shut_down(ShutdownFlags flags) noexcept;
  void shut_down() noexcept { try_shut_down({.force = true}); }
  // Why the shutdown left data unsaved, if it did.
  std::exception_ptr shutdown_failure() const noexcept { return shutdown_failure_; }
  // After the shutdown: lets go of the folders.
  void release() noexcept;
  // Then, without the command lock: makes the off-site copies that are pending, and joins the last
  // thread.
  void close() noexcept;

 private:
  struct Running {
    Job kind;
    RealTime started;
    std::uint64_t dirty;  // The engine's count at the snapshot's moment.
    std::unique_ptr<SnapshotJob> job;
  };
  struct History {
    bool scheduled = false;
    std::uint64_t started = 0;
    std::chrono::seconds last_duration{-1};
    Backoff backoff;
  };

  History& history(Job job) { return job == Job::save ? saves_ : rewrites_; }
  bool saves_are_failing() const {
    return saves_.backoff && engine_.config().stop_writes_on_bgsave_error &&
           !engine_.config().save.empty();
  }

  [[gnu::noinline]] bool commit_and_review() noexcept;
  void write_log() noexcept;
  void review() noexcept;
  void review_soon() { review_at_dirty_ = 0; }
  void watch_files() noexcept;
  bool is_save_due();
  bool is_rewrite_due();

  void launch(Job job, std::function<void()> wake);
  void conclude();
  void conclude_quietly() noexcept;
  void run_now(Job job);
  void cancel() noexcept;
  void note_failure(Job job, const std::exception& error) noexcept;
  void resume_aof_waiters();
  void secure_log();
  std::exception_ptr save_for_shutdown(ShutdownFlags flags) noexcept;

  Engine& engine_;
  DataFolder data_;
  AppendLog log_;
  Backups backups_;
  std::optional<Running> running_;
  History saves_;
  History rewrites_;
  Job last_job_ = Job::save;
  Backoff log_write_;
  LoadCounts loaded_;
  UnixTime last_save_;
  std::uint64_t dirty_at_save_ = 0;
  // Until the engine's count gets here, a commit need not look at what is due.
  std::uint64_t review_at_dirty_ = std::numeric_limits<std::uint64_t>::max();
  UnixTime files_checked_at_;
  std::uint64_t dirty_at_check_ = 0;
  // The AOF whose data this server has. Unset while that is whichever AOF its locked folder holds.
  std::optional<std::string> loaded_aof_;
  std::exception_ptr shutdown_failure_;
  bool was_loaded_ = false;
  bool serving_ = false;  // Between the load and the shutdown.
  bool save_flushed_data_ = false;
  bool has_aof_waiters_ = false;
};

}  // namespace inlay::detail
