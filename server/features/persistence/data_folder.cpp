#include "server/features/persistence/data_folder.hpp"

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
    // The parent is not the server's, and may be unreadable.
    if (error.code() != std::errc::permission_denied) throw;
  }
}

void make_with_parents(FileSystem& files, const std::string& path) {
  if (const std::string parent = parent_folder(path); parent != path && !files.exists(parent)) {
    make_with_parents(files, parent);
    sync_name_of(files, parent);
  }
  files.make_folder(path);
}

}  // namespace

std::unique_ptr<FolderLock> claim_folder(FileSystem& files, const std::string& path) {
  if (!files.exists(path)) make_with_parents(files, path);
  auto lock = files.lock_folder(path);
  if (!lock) throw FolderInUse(path);
  // The process that created an empty folder may have died before it synced the parent.
  if (files.list(path).empty()) sync_name_of(files, path);
  return lock;
}

DataFolder::DataFolder(std::shared_ptr<FileSystem> files, const Config& config)
    : files_(std::move(files)),
      config_(config),
      location_{config.dir, resolve(config.dir), nullptr} {}

AofFolder DataFolder::aof() const {
  return {*files_, path_of(settings().appenddirname), settings().appendfilename};
}

void DataFolder::claim() {
  if (!is_claimed()) location_.lock = claim_folder(*files_, path());
  if (!is_gone()) return;
  // It is not made again here: it may have been on a volume that is no longer mounted.
  if (!files_->exists(path())) {
    throw std::runtime_error("the folder " + path() +
                             " was deleted or moved; make it again to have the data saved there");
  }
  auto lock = claim_folder(*files_, path());
  if (files_->exists(snapshot_path()) || files_->exists(aof().path())) {
    throw std::runtime_error("the folder " + path() +
                             " was replaced by one with other data; empty it to have this "
                             "server's data saved there");
  }
  location_.lock = std::move(lock);
}

void DataFolder::switch_to_new_dir() {
  Location next{config_.dir, resolve(config_.dir), location_.lock};
  if (next.path != path()) next.lock = claim_folder(*files_, next.path);
  location_ = std::move(next);
}

}  // namespace inlay::detail
