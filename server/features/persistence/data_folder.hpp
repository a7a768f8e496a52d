#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "server/config/config.hpp"
#include "server/features/persistence/settings.hpp"
#include "storage/aof/folder.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

class FolderInUse : public std::runtime_error {
 public:
  explicit FolderInUse(const std::string& path)
      : std::runtime_error("the folder " + path + " is in use by another server") {}
};

// Makes a folder and its parents, unless they exist, and locks it. Throws FileError, or at once and
// with nothing changed, FolderInUse.
std::unique_ptr<FolderLock> claim_folder(FileSystem& files, const std::string& path);

// Where a server's files are. A relative `dir` is resolved once, so the application may change its
// working folder. Nothing is touched before `claim`.
class DataFolder {
 public:
  // A copy keeps the folder locked.
  struct Location {
    std::string dir;  // As configured.
    std::string path;
    std::shared_ptr<FolderLock> lock;
  };

  DataFolder(std::shared_ptr<FileSystem> files, const Config& config);

  FileSystem& files() const { return *files_; }
  const std::string& path() const { return location_.path; }
  std::string path_of(std::string_view name) const { return join_path(path(), name); }
  std::string snapshot_path() const { return path_of(settings().dbfilename); }
  // The AOF of Redis 6 and before.
  std::string single_aof_path() const { return path_of(settings().appendfilename); }
  AofFolder aof() const;

  // Locks the folder; call it before any write. Throws if another server has the lock, or if the
  // locked folder was deleted or moved and has not been replaced by one without data.
  void claim();
  bool is_claimed() const { return location_.lock != nullptr; }
  // Whether the folder that was claimed has been deleted or moved.
  bool is_gone() const { return is_claimed() && !location_.lock->is_in_place(); }
  void release() noexcept { location_.lock.reset(); }

  bool dir_has_changed() const { return config_.dir != location_.dir; }
  // Claims the new `dir`, and only then unlocks the old one.
  void switch_to_new_dir();
  const Location& location() const { return location_; }
  void restore(Location location) noexcept { location_ = std::move(location); }

 private:
  const PersistenceSettings& settings() const { return config_.get<PersistenceSettings>(); }

  std::shared_ptr<FileSystem> files_;
  const Config& config_;
  Location location_;
};

}  // namespace inlay::detail
