#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace inlay::detail {

// A failed file operation. `what()` names the action, the path and the cause.
class FileError : public std::system_error {
 public:
  FileError(std::errc cause, std::string_view action, std::string_view path);
};

// An open file. One thread may `sync` while another reads or writes. Failures throw FileError.
class File {
 public:
  virtual ~File() = default;

  virtual std::uint64_t size() = 0;
  // Fills `buffer` unless the file ends first, and returns how many bytes it read.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;
  // After a failure, any prefix of `bytes` may have been written.
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void truncate(std::uint64_t size) = 0;
  // Makes what was written before the call survive a power loss. After a failure, that data may be
  // lost even if a later `sync` succeeds.
  virtual void sync() = 0;
  // A hint that a range is final, so that the disk can work ahead of the next `sync`.
  virtual void start_writeback(std::uint64_t /*offset*/, std::uint64_t /*size*/) noexcept {}
};

// Keeps other servers, in any process, out of a folder until it is destroyed.
class FolderLock {
 public:
  virtual ~FolderLock() = default;

  // Whether its path still leads to the folder that was locked.
  virtual bool is_in_place() = 0;
};

// The server's only way to the disk, so that tests can fail it and cut its power. A new, renamed
// or removed name is durable only after `sync_folder` of its parent. Any thread may use it.
// Failures throw FileError.
class FileSystem {
 public:
  enum class Mode : std::uint8_t {
    read,
    update,  // Reads and writes a file that exists.
    create,  // As `update`, but starts from an empty file, which it makes if need be.
  };

  virtual ~FileSystem() = default;

  virtual std::unique_ptr<File> open(const std::string& path, Mode mode) = 0;
  virtual bool exists(const std::string& path) = 0;
  virtual std::chrono::system_clock::time_point modified(const std::string& path) = 0;
  // Moves a file or a folder. A file at `to` is replaced atomically.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // Removing a file that is not there, like making a folder that is, does nothing.
  virtual void remove(const std::string& path) = 0;
  virtual void make_folder(const std::string& path) = 0;
  // The names in a folder, sorted.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  virtual void sync_folder(const std::string& folder) = 0;
  // Null when another server holds the folder.
  virtual std::unique_ptr<FolderLock> lock_folder(const std::string& folder) = 0;
};

// The operating system's. Its descriptors are closed on exec, and what it creates is for its
// owner alone.
std::shared_ptr<FileSystem> real_file_system();

}  // namespace inlay::detail
