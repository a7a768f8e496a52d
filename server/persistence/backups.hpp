#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/engine/engine.hpp"
#include "server/persistence/background_task.hpp"
#include "server/persistence/backup_folder.hpp"
#include "server/persistence/data_folder.hpp"
#include "server/persistence/setback.hpp"

namespace inlay::detail {

// When cold backups are made. Once in each hour of the server's clock it asks for a snapshot, and
// copies that on a thread that never takes the gate. The host gets each daily copy on another, so
// that a slow upload holds up neither the server nor the next backup. Used under the gate.
class Backups {
 public:
  Backups(Engine& engine, DataFolder& data) : engine_(engine), data_(data) {}

  // Claims `backup-dir`, if that has changed, or throws.
  void follow_config();

  // Deals with what has finished, and asks for the next alarm.
  void tick();
  bool wants_snapshot();
  // The snapshot file has just been saved.
  void snapshot_saved() noexcept;

  // Returns whether there was a copy to wait for.
  bool wait_for_copy();
  // Lets go of the folder.
  void stop() noexcept;
  // Without the gate, after `stop`: waits for the host's callback.
  void close() noexcept { delivery_.reset(); }

  // INFO's lines; none while backups are off.
  std::string info() const;

 private:
  Hour this_hour() const;
  bool is_missing(BackupFolder::Kind kind, Hour hour) const;
  void start_copy(Hour hour);
  void conclude_copy();
  void conclude_delivery();
  void note_failure(const std::exception& error) noexcept;

  Engine& engine_;
  DataFolder& data_;
  std::string path_;
  std::unique_ptr<FolderLock> lock_;
  std::optional<BackupFolder> folder_;

  std::optional<Hour> done_for_;
  std::optional<UnixTime> last_backup_;
  Setback setback_;

  Hour copy_for_;
  std::string new_daily_;  // Set by the copy's thread.
  std::unique_ptr<BackgroundTask> copy_;

  std::string undelivered_;
  std::string delivering_;
  bool delivery_due_ = false;
  std::unique_ptr<BackgroundTask> delivery_;
};

}  // namespace inlay::detail
