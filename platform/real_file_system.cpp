#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "platform/descriptor.hpp"
#include "platform/file_system.hpp"
#include "platform/system_calls.hpp"

namespace inlay::detail {
namespace {

// Repeats a system call that one of the host's signals interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

template <class Call>
auto checked(std::string_view action, std::string_view path, Call call) {
  const auto result = uninterrupted(call);
  if (result >= 0) return result;
  const auto cause = static_cast<std::errc>(errno);
  throw FileError(cause, action, path);
}

struct stat status_of(const std::string& path) {
  struct stat status{};
  checked("inspect", path, [&] { return ::stat(path.c_str(), &status); });
  return status;
}

Descriptor open_path(const std::string& path, int flags) {
  return Descriptor(
      checked("open", path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0600); }));
}

class RealFile final : public File {
 public:
  RealFile(std::string path, int flags) : path_(std::move(path)), fd_(open_path(path_, flags)) {}

  std::uint64_t size() override {
    struct stat status{};
    checked("inspect", path_, [&] { return ::fstat(fd_.get(), &status); });
    return status.st_size;
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    std::size_t done = 0;
    while (done < buffer.size()) {
      const auto count = checked("read", path_, [&] {
        return ::pread(fd_.get(), &buffer[done], buffer.size() - done, offset + done);
      });
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      done += checked("write", path_, [&] {
        return ::pwrite(fd_.get(), &bytes[done], bytes.size() - done, offset + done);
      });
    }
  }

  void truncate(std::uint64_t size) override {
    checked("truncate", path_, [&] { return ::ftruncate(fd_.get(), size); });
  }

  void sync() override {
    checked("sync", path_, [&] { return sync_file_data(fd_.get()); });
  }

  void start_writeback(std::uint64_t offset, std::uint64_t size) noexcept override {
    begin_writeback(fd_.get(), offset, size);
  }

 private:
  std::string path_;
  Descriptor fd_;
};

// Locks the folder itself, so that a crash leaves no lock file behind.
class RealFolderLock final : public FolderLock {
 public:
  explicit RealFolderLock(std::string path)
      : path_(std::move(path)), fd_(open_path(path_, O_RDONLY | O_DIRECTORY)) {}
  // Closing alone would leave the lock with a child that the host has forked.
  ~RealFolderLock() override { ::flock(fd_.get(), LOCK_UN); }

  bool take() {
    if (uninterrupted([&] { return ::flock(fd_.get(), LOCK_EX | LOCK_NB); }) == 0) return true;
    if (errno == EWOULDBLOCK) return false;
    throw FileError(static_cast<std::errc>(errno), "lock", path_);
  }

  bool is_in_place() override {
    struct stat locked{};
    struct stat named{};
    checked("inspect", path_, [&] { return ::fstat(fd_.get(), &locked); });
    if (::stat(path_.c_str(), &named) == 0) {
      return named.st_dev == locked.st_dev && named.st_ino == locked.st_ino;
    }
    if (errno == ENOENT || errno == ENOTDIR) return false;
    throw FileError(static_cast<std::errc>(errno), "inspect", path_);
  }

 private:
  std::string path_;
  Descriptor fd_;
};

class RealFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> open(const std::string& path, Mode mode) override {
    const int access = mode == Mode::read ? O_RDONLY : O_RDWR;
    return std::make_unique<RealFile>(path,
                                      access | (mode == Mode::create ? O_CREAT | O_TRUNC : 0));
  }

  // Any answer but "no such file" is an error: data that cannot be seen is not absent.
  bool exists(const std::string& path) override {
    struct stat status{};
    if (::lstat(path.c_str(), &status) == 0) return true;
    if (errno == ENOENT) return false;
    throw FileError(static_cast<std::errc>(errno), "inspect", path);
  }

  std::chrono::system_clock::time_point modified(const std::string& path) override {
    using namespace std::chrono;
    const timespec time = modification_time(status_of(path));
    return system_clock::from_time_t(time.tv_sec) +
           duration_cast<system_clock::duration>(nanoseconds(time.tv_nsec));
  }

  void rename(const std::string& from, const std::string& to) override {
    checked("rename", from, [&] { return std::rename(from.c_str(), to.c_str()); });
  }

  void remove(const std::string& path) override {
    checked("remove", path, [&] { return ::unlink(path.c_str()) < 0 && errno != ENOENT ? -1 : 0; });
  }

  void make_folder(const std::string& path) override {
    checked("make the folder", path,
            [&] { return ::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST ? -1 : 0; });
  }

  std::vector<std::string> list(const std::string& folder) override {
    std::vector<std::string> names;
    try {
      for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        names.push_back(entry.path().filename());
      }
    } catch (const std::filesystem::filesystem_error& error) {
      throw FileError(static_cast<std::errc>(error.code().value()), "list", folder);
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  void sync_folder(const std::string& folder) override {
    const Descriptor fd = open_path(folder, O_RDONLY | O_DIRECTORY);
    // EINVAL is how a file system says that it cannot sync a folder at all.
    checked("sync", folder, [&] { return ::fsync(fd.get()) < 0 && errno != EINVAL ? -1 : 0; });
  }

  std::unique_ptr<FolderLock> lock_folder(const std::string& folder) override {
    auto lock = std::make_unique<RealFolderLock>(folder);
    if (!lock->take()) return nullptr;
    return lock;
  }
};

}  // namespace

FileError::FileError(std::errc cause, std::string_view action, std::string_view path)
    : std::system_error(std::make_error_code(cause),
                        std::string("cannot ").append(action).append(" ").append(path)) {}

std::shared_ptr<FileSystem> real_file_system() { return std::make_shared<RealFileSystem>(); }

}  // namespace inlay::detail
