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

namespace inlay::detail {

// All that a server keeps on disk: it loads at the start, logs effects, and decides when a snapshot
// is saved, the AOF rewritten and a backup made. Saves and rewrites share the keyspace's one
// snapshot, so they take turns. With nothing configured it touches no file, starts no thread and
// sets no alarm. Used under the command lock, except where stated.
class Persistence final : public Feature, private Journal {
 public:
  enum class Job : std::uint8_t { save, rewrite };

  Persistence(Engine& engine, Scripting& scripting, Blocking& blocking);
  ~Persistence() override;
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  // Locks the folders that will be written to. When another server has the data's, it has changed
  // nothing.
  void open() override;
  // Loads the data.
  void start() override;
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
  // Lets go of the folders, so that their next owner finds the port and the Unix socket free.
  void stop() noexcept override;
  // Makes the off-site copies that are pending, too.
  std::exception_ptr join() noexcept override;

  // Has writes refused if the folder, or a file of the AOF, has been deleted.
  void check_files() noexcept;

  bool is_running(Job job) const { return running_ && running_->kind == job; }
  bool is_idle() const { return !running_; }
  // Only while idle, and between units. Throws if it cannot begin.
  void start_job(Job job);
  // Starts it as soon as nothing is in the way.
  void schedule(Job job);
  // Saves before it returns, or throws. A running rewrite is finished first.
  void save_now();
  UnixTime last_save() const { return last_save_; }
  AppendLog& append_log() { return log_; }
  // A WAITAOF has blocked because the AOF cannot be synced. It is run again when that is over.
  void expect_aof_waiter() { has_aof_waiters_ = true; }

  // Makes the data safe for the server to stop. If that fails, it logs why, and unless `flags`
  // force it, returns false and carries on.
  bool try_shut_down(ShutdownFlags flags) noexcept;

 private:
  const PersistenceSettings& settings() const { return engine_.settings<PersistenceSettings>(); }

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

  bool is_recording() const override { return log_.is_recording(); }
  void record(DbIndex db, Args effect) noexcept override { log_.record(db, effect); }
  void end_unit() noexcept override { log_.end_unit(); }
  bool commit() noexcept override {
    return (!log_.has_unwritten() && engine_.dirty() < review_at_dirty_) || commit_and_review();
  }
  bool commit_will_sync() const override {
    return log_.has_unwritten() && settings().appendfsync == FsyncPolicy::always;
  }
  bool refuses_writes() const override { return !log_.failure().empty() || saves_are_failing(); }
  std::string write_refusal() override;

  History& history(Job job) { return job == Job::save ? saves_ : rewrites_; }
  bool saves_are_failing() const {
    return saves_.backoff && settings().stop_writes_on_bgsave_error && !settings().save.empty();
  }

  [[gnu::noinline]] bool commit_and_review() noexcept;
  void write_log() noexcept;
  void review() noexcept;
  // Until a server has something to save, it has no journal and commits nothing.
  void review_soon() {
    review_at_dirty_ = 0;
    engine_.journals().add(*this);
  }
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

  Scripting& scripting_;
  Blocking& blocking_;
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
