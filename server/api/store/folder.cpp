#include "server/api/store/folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <utility>

#include "platform/network_file_system.hpp"
#include "platform/other_process.hpp"
#include "platform/process_hooks.hpp"
#include "platform/system_calls.hpp"
#include "server/features/persistence/data_folder.hpp"

namespace inlay::detail {
namespace {

bool fits_in_address(std::string_view path) { return path.size() < sizeof(sockaddr_un::sun_path); }

bool leads_to(const std::string& path, int descriptor) {
  struct stat opened{};
  struct stat named{};
  if (::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0) {
    return named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
  }
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw FileError(static_cast<std::errc>(errno), "inspect", path);
}

// The same `flock` that every server takes on its folder, so the two kinds exclude each other.
class UninheritedLock final : public FolderLock {
 public:
  static std::unique_ptr<FolderLock> take(const std::string& path) {
    auto lock = std::make_unique<UninheritedLock>(path);
    if (::flock(lock->descriptor_.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno == EWOULDBLOCK) return nullptr;
    throw FileError(static_cast<std::errc>(errno), "lock", path);
  }

  explicit UninheritedLock(std::string path)
      : path_(std::move(path)),
        descriptor_([this] { return ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }) {
    if (!descriptor_) throw FileError(static_cast<std::errc>(errno), "open", path_);
  }
  // A child of `posix_spawn` has a copy of the descriptor until its exec.
  ~UninheritedLock() override { ::flock(descriptor_.get(), LOCK_UN); }

  bool is_in_place() override { return leads_to(path_, descriptor_.get()); }

 private:
  std::string path_;
  UninheritedDescriptor descriptor_;
};

class FileSystemWithLock final : public FileSystem {
 public:
  FileSystemWithLock(std::string folder, std::unique_ptr<FolderLock> lock)
      : folder_(std::move(folder)), lock_(std::move(lock)) {}

  std::unique_ptr<FolderLock> lock_folder(const std::string& folder) override {
    return lock_ && folder == folder_ ? std::move(lock_) : UninheritedLock::take(folder);
  }

  std::unique_ptr<File> open(const std::string& path, Mode mode) override {
    return real_->open(path, mode);
  }
  bool exists(const std::string& path) override { return real_->exists(path); }
  std::chrono::system_clock::time_point modified(const std::string& path) override {
    return real_->modified(path);
  }
  void rename(const std::string& from, const std::string& to) override { real_->rename(from, to); }
  void remove(const std::string& path) override { real_->remove(path); }
  void make_folder(const std::string& path) override { real_->make_folder(path); }
  std::vector<std::string> list(const std::string& folder) override { return real_->list(folder); }
  void sync_folder(const std::string& folder) override { real_->sync_folder(folder); }

 private:
  std::shared_ptr<FileSystem> real_ = real_file_system();
  std::string folder_;
  std::unique_ptr<FolderLock> lock_;
};

Descriptor open_or_make(const std::string& path) {
  FileSystemWithLock files(path, nullptr);
  try {
    if (!files.exists(path)) claim_folder(files, path);
  } catch (const FolderInUse&) {
    // Another process has made it at the same moment.
  }
  Descriptor folder = refer_to_folder(path);
  if (!folder) throw FileError(static_cast<std::errc>(errno), "open the folder", path);
  return folder;
}

}  // namespace

Folder::Folder(std::string path) : path_(std::move(path)), descriptor_(open_or_make(path_)) {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) {
    throw FileError(static_cast<std::errc>(errno), "inspect", path_);
  }
  if (status.st_uid != ::geteuid()) {
    throw std::runtime_error(fmt::format(
        "the folder {} belongs to user {}, and this process runs as user {}; only processes of "
        "the folder's user can share it",
        path_, status.st_uid, ::geteuid()));
  }
  if (const auto type = network_file_system_of(descriptor_.get())) {
    throw std::runtime_error(fmt::format(
        "the folder {} is on {}, where its lock cannot be trusted; use a local disk, or a server "
        "and a redis:// URL",
        path_, *type));
  }

  // This way to the folder is short, and never leads to another that has taken its name.
  const std::string through_descriptor = fmt::format("/proc/self/fd/{}", descriptor_.get());
  const bool has_proc = ::access(through_descriptor.c_str(), F_OK) == 0;
  socket_path_ = join_path(has_proc ? through_descriptor : path_, kSocketName);
  if (!fits_in_address(socket_path_)) {
    throw std::runtime_error("the path " + path_ + " is too long for a system without /proc");
  }
}

bool Folder::is_in_place() const { return leads_to(path_, descriptor_.get()); }

std::string Folder::public_socket_path() const {
  std::string plain = join_path(path_, kSocketName);
  if (fits_in_address(plain)) return plain;
  return fmt::format("/proc/{}/fd/{}/{}", ::getpid(), descriptor_.get(), kSocketName);
}

std::unique_ptr<FolderLock> Folder::try_lock() const { return UninheritedLock::take(path_); }

std::optional<pid_t> Folder::lock_holder() const { return detail::lock_holder(descriptor_.get()); }

std::shared_ptr<FileSystem> file_system_with_lock(std::string folder,
                                                  std::unique_ptr<FolderLock> lock) {
  return std::make_shared<FileSystemWithLock>(std::move(folder), std::move(lock));
}

}  // namespace inlay::detail
