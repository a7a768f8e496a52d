#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "storage/files/file_system.hpp"

namespace inlay::test {

// A disk in memory that knows what has been synced. It can fail any operation that changes it, and
// show what a crash or a power loss would leave. Paths are absolute, and only "/" exists at first.
// Any thread may use it.
class MemoryFileSystem final : public detail::FileSystem {
 public:
  enum class Action : std::uint8_t {
    create,
    write,
    truncate,
    sync,
    rename,
    remove,
    make_folder,
    sync_folder
  };
  struct Operation {
    std::size_t number;  // Counts from 0.
    Action action;
    std::string_view path;
  };
  // Sees each change just before it is made, on the thread that makes it, and may fail it. A failed
  // write stores half of its bytes. After a failed sync, later ones succeed but save
  // nothing more, as on Linux they may. It may call `after_crash` and `after_power_loss`, or block.
  using Fault = std::function<std::optional<std::errc>(const Operation&)>;

  MemoryFileSystem();

  void set_fault(Fault fault);
  std::size_t operation_count() const;

  // The disk as the next process finds it when this one is killed: all is there, synced or not.
  std::shared_ptr<MemoryFileSystem> after_crash() const;
  // Only what was synced.
  std::shared_ptr<MemoryFileSystem> after_power_loss() const;
  // What was synced, and by chance: any of the changes to names, and some of each file's new bytes,
  // perhaps followed by zeros.
  std::shared_ptr<MemoryFileSystem> after_power_loss(std::uint64_t seed) const;

  // Waits until a file has no unsynced bytes; false if that takes unreasonably long.
  bool wait_until_synced(const std::string& path) const;

  // Stores a file durably, with its folders.
  void put(const std::string& path, std::string_view bytes);
  std::string get(const std::string& path) { return detail::read_file(*this, path); }

  // Nothing else sets a file's time, which starts at zero.
  void set_modified(const std::string& path, std::chrono::system_clock::time_point time);

  std::unique_ptr<detail::File> open(const std::string& path, Mode mode) override;
  bool exists(const std::string& path) override;
  std::chrono::system_clock::time_point modified(const std::string& path) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void make_folder(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  void sync_folder(const std::string& folder) override;
  std::unique_ptr<detail::FolderLock> lock_folder(const std::string& folder) override;

 private:
  struct Node;
  class OpenFile;
  class Lock;
  using NodePtr = std::shared_ptr<Node>;

  void attempt(Action action, const std::string& path);
  NodePtr find(std::string_view path) const;
  NodePtr require(const std::string& path) const;
  static std::shared_ptr<MemoryFileSystem> with_root(NodePtr root);

  mutable std::mutex mutex_;
  mutable std::condition_variable synced_;
  NodePtr root_;
  Fault fault_;
  std::size_t operations_ = 0;
  std::set<NodePtr> locked_;
};

}  // namespace inlay::test
