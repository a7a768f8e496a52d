#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platform/descriptor.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

// The folder of a `file:` store, which this process's user owns on a local file system. Any thread
// may use it.
class Folder {
 public:
  static constexpr std::string_view kSocketName = "inlay.sock";

  // Makes the folder and its parents if they are missing. `path` is absolute. Throws an error that
  // names the cause if the folder cannot be shared.
  explicit Folder(std::string path);

  const std::string& path() const { return path_; }
  // False once the path leads to another folder, or to none.
  bool is_in_place() const;

  // For this process to bind or connect to. It fits in a socket's address, whatever the length of
  // the folder's path.
  const std::string& socket_path() const { return socket_path_; }
  // For any process of this user, for as long as this object exists. It fits too.
  std::string public_socket_path() const;

  // Null if another has the lock. A forked child does not share it.
  std::unique_ptr<FolderLock> try_lock() const;
  std::optional<pid_t> lock_holder() const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::string socket_path_;
};

// The real file system, for a server that is to start in a folder whose lock is already taken. The
// server gets that lock when it asks for the folder's, and its other locks are of the same kind.
std::shared_ptr<FileSystem> file_system_with_lock(std::string folder,
                                                  std::unique_ptr<FolderLock> lock);

}  // namespace inlay::detail
