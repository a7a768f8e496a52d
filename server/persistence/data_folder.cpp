#include "server/persistence/data_folder.hpp"

#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace inlay::detail {
namespace {

std::string resolve(const std::string& dir) {
  if (dir.starts_with('/')) return dir;
  // A server that keeps no files must start even if its working folder is gone.
  std::error_code ignored;
  const std::string working = std::filesystem::current_path(ignored);
  return dir.empty() || dir == "." ? working : join_path(working, dir);
}

void sync_name_of(FileSystem& files, const std::string& folder) {
  try {
    files.sync_folder(parent_folder(folder));
  } catch (const FileError& error) {
    // The parent is not the server's: it may be unreadable, or on a volume that has no syncing.
    if (error.code() != std::errc::permission_denied &&
        error.code() != std::errc::invalid_argument) {
      throw;
    }
  }
}

}  // namespace

std::unique_ptr<FolderLock> claim_folder(FileSystem& files, const std::string& path) {
  if (!files.exists(path)) files.make_folder(path);
  // Whoever made an empty folder may not have got as far as syncing its name.
  if (files.list(path).empty()) sync_name_of(files, path);
  auto lock = files.lock_folder(path);
  if (!lock) throw std::runtime_error("the folder " + path + " is in use by another server");
  return lock;
}

DataFolder::DataFolder(std::shared_ptr<FileSystem> files, const Config& config)
    : files_(std::move(files)), config_(config), dir_(config.dir), path_(resolve(dir_)) {}

AofFolder DataFolder::aof() const {
  return {*files_, path_of(config_.appenddirname), config_.appendfilename};
}

void DataFolder::claim() {
  if (!lock_) lock_ = claim_folder(*files_, path_);
}

void DataFolder::follow_dir() {
  std::string path = resolve(config_.dir);
  if (path != path_) lock_ = claim_folder(*files_, path);
  path_ = std::move(path);
  dir_ = config_.dir;
}

}  // namespace inlay::detail
