#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/client.hpp"
#include "tests/support/memory_file_system.hpp"

namespace inlay::detail {
class Engine;
struct Registry;
}  // namespace inlay::detail

namespace inlay::test {

using namespace std::chrono_literals;
using Disk = std::shared_ptr<MemoryFileSystem>;
using Action = MemoryFileSystem::Action;
using Names = std::vector<std::string>;

// Where a DiskServer first keeps its data.
constexpr const char* kSnapshot = "/data/dump.rdb";
constexpr const char* kBase = "/data/appendonlydir/appendonly.aof.1.base.rdb";
constexpr const char* kIncrement = "/data/appendonlydir/appendonly.aof.1.incr.aof";
constexpr std::string_view kSyncedAof = "appendonly yes\nappendfsync always";

// A server on a disk in memory, with its data in /data and a frozen clock.
class DiskServer {
 public:
  // 2030-01-01 00:30 UTC.
  static constexpr std::chrono::seconds kStart{1'893'457'800};

  struct Setup {
    std::chrono::milliseconds later{0};  // Than `kStart`.
    std::function<void(const std::string&)> on_daily_backup{};
    // Off: there is no AOF and no `save` rule unless the directives ask for one.
    bool persists_by_default = false;
    const detail::Registry* registry = nullptr;  // Or else the standard one.
  };

  // `directives` are lines of redis.conf. Throws if the server does not start.
  DiskServer(Disk disk, std::string_view directives, Setup setup);
  DiskServer(Disk disk, std::string_view directives);
  DiskServer(const DiskServer&) = delete;
  DiskServer& operator=(const DiskServer&) = delete;
  ~DiskServer();

  // Commands are written as in redis-cli. A reply is its bare text, "nil", or "[a, b]".
  std::string ask(std::string_view command);
  void check(std::string_view command, std::string_view expected,
             const char* file = __builtin_FILE(), int line = __builtin_LINE());
  // Runs a command that must not fail.
  void given(std::string_view command, const char* file = __builtin_FILE(),
             int line = __builtin_LINE());
  std::string info(std::string_view field);
  // Every key of the first two databases, with its value and deadline. Strings and lists only.
  std::string contents();

  // On return, what is due has been done, saves and rewrites too.
  void advance(std::chrono::milliseconds time);
  void settle() { advance(0ms); }

  // Waits for a line of the log that holds `text`; false if that takes unreasonably long.
  bool logs(std::string_view text);

  Client& client() { return client_; }
  Client connect();
  const std::shared_ptr<detail::Engine>& engine() { return engine_; }

 private:
  std::mutex log_mutex_;
  std::condition_variable logged_;
  std::string log_;
  std::shared_ptr<detail::Engine> engine_;
  Client client_;
};

// A disk with an empty /data.
Disk new_disk();
// Why a server does not start, or "started".
std::string start_refusal(const Disk& disk, std::string_view directives);

// The dump.rdb of a server that has run one command.
std::string snapshot_of(std::string_view command);
testing::AssertionResult mentions(const std::string& text, const Names& parts);

// Fails one kind of action on the paths that hold `part`, until the fault is replaced.
void fail_on(MemoryFileSystem& disk, Action action, std::string part = "",
             std::errc cause = std::errc::no_space_on_device);

// Holds whoever creates a file whose path holds `part`, until it is opened or destroyed.
class FileCreationBlocker {
 public:
  FileCreationBlocker(MemoryFileSystem& disk, std::string part);
  FileCreationBlocker(const FileCreationBlocker&) = delete;
  FileCreationBlocker& operator=(const FileCreationBlocker&) = delete;
  ~FileCreationBlocker() { open(); }

  void open();

 private:
  std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace inlay::test
