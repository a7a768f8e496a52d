#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/core/engine.hpp"
#include "server/features/persistence/background_task.hpp"
#include "server/features/persistence/backoff.hpp"
#include "server/features/persistence/backup_folder.hpp"

namespace inlay::detail {

// Passes each daily backup to the application's `on_daily_backup`, newest first, and retries until
// it succeeds. Pending backups have marker files, so they survive a restart. The callback runs on
// its own thread.
class OffsiteCopies {
 public:
  explicit OffsiteCopies(Engine& engine) : engine_(engine) {}

  bool is_enabled() const { return engine_.services().on_daily_backup != nullptr; }
  bool is_running() const { return task_ != nullptr; }

  // Reads the markers of pending backups. Call it while no backup is being written to `folder`.
  void load_pending(const BackupFolder& folder) noexcept;
  // A backup is about to be written again, so a copy of it that is under way does not count.
  void invalidate(const std::string& daily);

  void tick() noexcept;
  // Without the command lock, once the server has stopped: tries what is pending, up to the first
  // failure.
  void close() noexcept;

  void info(InfoReport& report) const;

 private:
  void start();
  bool finish() noexcept;

  Engine& engine_;
  std::optional<BackupFolder> folder_;
  std::vector<std::string> pending_;
  std::string copying_;
  Backoff backoff_;
  std::unique_ptr<BackgroundTask> task_;
};

}  // namespace inlay::detail
