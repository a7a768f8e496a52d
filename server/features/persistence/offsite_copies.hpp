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

// Hands each daily backup to the host's callback, newest first, until that has succeeded. What is
// pending is marked in the backups' folder, and so lasts through a restart. The callback runs on a
// thread of its own. Used under the command lock, except where stated.
class OffsiteCopies {
 public:
  explicit OffsiteCopies(Engine& engine) : engine_(engine) {}

  bool is_wanted() const { return engine_.services().on_daily_backup != nullptr; }
  bool is_running() const { return task_ != nullptr; }

  // Reads what is pending. No backup is being written to `folder`.
  void look_in(const BackupFolder& folder) noexcept;
  // A backup is about to be written again, so a copy of it that is under way does not count.
  void withdraw(const std::string& daily);

  void tick() noexcept;
  // Without the command lock, once the server has stopped: tries what is pending, up to the first
  // failure.
  void close() noexcept;

  std::string info() const;

 private:
  void start();
  bool conclude() noexcept;

  Engine& engine_;
  std::optional<BackupFolder> folder_;
  std::vector<std::string> pending_;
  std::string copying_;
  Backoff backoff_;
  std::unique_ptr<BackgroundTask> task_;
};

}  // namespace inlay::detail
