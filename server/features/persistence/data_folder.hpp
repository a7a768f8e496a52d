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

// Where a server's files are. A relative `dir` is resolved once, so the host may change its working
// folder. Nothing is touched before `claim`. Used under the command lock.
class DataFolder {
 public:
  // A copy keeps the folder locked.
  struct Place {
    std::string dir;  // As configured.
    std::string path;
    std::shared_ptr<FolderLock> lock;
  };

  DataFolder(std::shared_ptr<FileSystem> files, const Config& config);

  FileSystem& files() const { return *files_; }
  const std::string& path() const { return place_.path; }
  std::string path_of(std::string_view name) const { return join_path(path(), name); }
  std::string snapshot_path() const {
    return path_of(config_.get<PersistenceSettings>().dbfilename);
  }
  // The AOF of Redis 6 and before.
  std::string single_aof_path() const {
    return path_of(config_.get<PersistenceSettings>().appendfilename);
  }
  AofFolder aof() const;

  // Comes before any write. Throws if another server has the folder, or if the one that was claimed
  // is gone and no folder without data has been put in its place.
  void claim();
  bool is_claimed() const { return place_.lock != nullptr; }
  // Whether the folder that was claimed has been deleted or moved.
  bool is_gone() const { return is_claimed() && !place_.lock->is_in_place(); }
  void release() noexcept { place_.lock.reset(); }

  bool dir_has_changed() const { return config_.dir != place_.dir; }
  // Claims the new `dir`, and only then lets go of the old one.
  void follow_dir();
  const Place& place() const { return place_; }
  void return_to(Place place) noexcept { place_ = std::move(place); }

 private:
  std::shared_ptr<FileSystem> files_;
  const Config& config_;
  Place place_;
};

}  // namespace inlay::detail
