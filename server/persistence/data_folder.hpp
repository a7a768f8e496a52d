#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "server/config/config.hpp"
#include "storage/aof/folder.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

// Makes a folder unless it exists, and locks it. Its parent must exist, so that a mistyped path or
// a volume that is not mounted is not taken for an empty one. Throws an error that names it.
std::unique_ptr<FolderLock> claim_folder(FileSystem& files, const std::string& path);

// Where a server's files are. A relative `dir` is resolved once, so the host may change its working
// folder. Nothing is touched before `claim`. Used under the gate.
class DataFolder {
 public:
  DataFolder(std::shared_ptr<FileSystem> files, const Config& config);

  FileSystem& files() const { return *files_; }
  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const { return join_path(path_, name); }
  std::string snapshot_path() const { return path_of(config_.dbfilename); }
  // The AOF of Redis 6 and before.
  std::string single_aof_path() const { return path_of(config_.appendfilename); }
  AofFolder aof() const;

  // Comes before any write. Throws if another server has the folder.
  void claim();
  void release() noexcept { lock_.reset(); }

  bool dir_has_changed() const { return config_.dir != dir_; }
  // Claims the new `dir`, and only then lets go of the old one.
  void follow_dir();

 private:
  std::shared_ptr<FileSystem> files_;
  const Config& config_;
  std::string dir_;
  std::string path_;
  std::unique_ptr<FolderLock> lock_;
};

}  // namespace inlay::detail
