#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/core/engine.hpp"
#include "server/features/persistence/background_task.hpp"
#include "server/features/persistence/backoff.hpp"
#include "server/features/persistence/backup_folder.hpp"
#include "server/features/persistence/data_folder.hpp"
#include "server/features/persistence/offsite_copies.hpp"

namespace inlay::detail {

// Schedules cold backups. Once in each hour of the server's clock it asks for a snapshot, and
// copies it on a thread that never takes the command lock. The application's `on_daily_backup` runs
// on another thread, so a slow upload delays neither the server nor the next backup.
class Backups {
 public:
  struct Destination {
    std::string path;  // Empty for no backups.
    std::unique_ptr<FolderLock> lock;
    std::optional<BackupFolder> folder;
  };

  Backups(Engine& engine, DataFolder& data) : engine_(engine), data_(data), offsite_(engine) {}

  // Locks `backup-dir`, or throws. Returns nothing if the setting has not changed.
  std::optional<Destination> claim_destination();
  void move_to(Destination destination) noexcept;

  // Collects finished copies, and schedules a tick for the next hour.
  void tick() noexcept;
  bool wants_snapshot();
  // The snapshot file has just been saved.
  void snapshot_saved(bool is_empty) noexcept;

  // Returns whether there was a copy to wait for.
  bool wait_for_copy();
  // Call it before the shutdown's save. From then on, a backup that this run made of an empty
  // keyspace counts as missing.
  void prepare_to_stop() noexcept;
  // Finishes the copy that is running.
  void stop() noexcept;
  void release() noexcept { lock_.reset(); }
  // Without the command lock, after `stop`.
  void close() noexcept { offsite_.close(); }

  // Adds nothing while backups are off.
  void info(InfoReport& report) const;

 private:
  Hour this_hour() const;
  std::size_t how_many_to_keep(BackupFolder::Kind kind) const;
  bool is_missing(BackupFolder::Kind kind, Hour hour) const;
  void start_copy(Hour hour, bool is_empty);
  void finish_copy() noexcept;
  void record_failure(const std::exception& error) noexcept;

  Engine& engine_;
  DataFolder& data_;
  std::string path_;
  std::unique_ptr<FolderLock> lock_;
  std::optional<BackupFolder> folder_;

  std::optional<Hour> done_for_;
  std::optional<UnixTime> last_backup_;
  Backoff backoff_;

  // The paths of this run's latest backups, if they are of an empty keyspace.
  std::string empty_hourly_;
  std::string empty_daily_;
  bool is_stopping_ = false;

  Hour copy_for_;
  std::unique_ptr<BackgroundTask> copy_;
  OffsiteCopies offsite_;
};

}  // namespace inlay::detail
