// Crashes and failures at every step that touches the disk. By default these run a seeded sample;
// INLAY_CRASH_HISTORIES=n tries every step of n histories for each setting.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/number.hpp"
#include "server/api/assembly.hpp"
#include "server/features/persistence/backup_folder.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/rdb/loader.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

using detail::Random;
using Operation = MemoryFileSystem::Operation;

struct Setting {
  const char* name;
  const char* directives;
  bool logs;
  bool syncs_each_write;
  bool makes_backups = true;
};

constexpr Setting kSettings[] = {
    {"defaults", "", true, false, false},
    {"always", "appendonly yes\nappendfsync always\nsave \"\"\n", true, true},
    {"everysec", "appendonly yes\nappendfsync everysec\n", true, false},
    {"no", "appendonly yes\nappendfsync no\nsave \"\"\n", true, false},
    {"snapshots", "save 600 1\n", false, false},
};

constexpr std::string_view kBackups =
    "backup-dir /backups\nbackup-keep-hourly 1\nbackup-keep-daily 1\n";

DiskServer::Setup with_defaults() { return {.persists_by_default = true}; }

// The operations from `first` on fail, `count` of them.
struct Outage {
  std::size_t first = 0;
  std::size_t count = 0;
};

// One seeded history of writes, saves, rewrites and backups on a disk that may fail. It notes the
// data after each step, what was promised when, and what crashes on the way would leave.
class History {
 public:
  History(const Setting& setting, std::uint64_t seed, Outage outage, std::uint64_t crash_one_in)
      : setting_(setting), steps_(seed), chance_(seed + outage.first), crash_one_in_(crash_one_in) {
    disk_->set_fault([this, outage](const Operation& operation) -> std::optional<std::errc> {
      if (operation.number >= outage.first) maybe_crash(operation.number);
      if (repaired_ || operation.number < outage.first ||
          operation.number - outage.first >= outage.count) {
        return std::nullopt;
      }
      return std::errc::io_error;
    });
    run();
    disk_->set_fault(nullptr);
  }

  std::size_t operation_count() const { return disk_->operation_count(); }

  // Returns how many crashes it checked.
  std::size_t check_restarts() {
    for (const Crash& crash : crashes_) {
      SCOPED_TRACE(std::string(crash.kind) + " before operation " +
                   std::to_string(crash.operation));
      EXPECT_NO_THROW(check_restart(crash));
      if (testing::Test::HasFailure()) break;
    }
    return crashes_.size();
  }

 private:
  struct Crash {
    Disk disk;
    std::size_t promised;  // The state that it must have reached.
    bool had_backup;
    const char* kind;
    std::size_t operation;
  };

  void maybe_crash(std::size_t operation) {
    const std::lock_guard lock(mutex_);
    if (chance_.below(crash_one_in_) != 0) return;
    // Read first: a promise made after this was made after the crash.
    const std::size_t written = written_;
    const std::size_t synced = synced_;
    const bool had_backup = has_backup_;
    crashes_.push_back({disk_->after_crash(), written, had_backup, "kill", operation});
    crashes_.push_back({disk_->after_power_loss(), synced, had_backup, "power loss", operation});
    crashes_.push_back({disk_->after_power_loss(chance_.next()), synced, had_backup,
                        "partial power loss", operation});
  }

  void run() {
    std::optional<DiskServer> server;
    const std::string directives =
        setting_.directives + std::string(setting_.makes_backups ? kBackups : "");
    try {
      server.emplace(disk_, directives, with_defaults());
    } catch (const detail::FileError&) {
      repaired_ = true;
      server.emplace(disk_, directives, with_defaults());
    }
    for (int step = 0; step < 36; ++step) take_step(*server, step);

    repaired_ = true;
    // A job that has just failed must end first, or its retry would be timed from after the minute.
    server->settle();
    pass(*server, 1min);
    server->check("SET healed yes", "OK");
    note_write(*server);
    server.reset();
    written_ = synced_ = states_.size() - 1;
    crash_one_in_ = 1;
    maybe_crash(disk_->operation_count());
  }

  // Each step changes the data at most once.
  void take_step(DiskServer& server, int step) {
    const std::string n = std::to_string(step);
    switch (step % 3 == 2 ? 6 + (step / 3 + offset_) % 6 : steps_.below(6)) {
      case 0: return write(server, {"SET lock " + n + " PX 1000"});
      case 1: return write(server, {"MULTI", "INCR from", "INCR to", "RPUSH log " + n, "EXEC"});
      case 2: return write(server, {"MULTI", "SET moved " + n, "MOVE moved 1", "INCR to", "EXEC"});
      case 3: return write(server, {"MSET a " + n + " b " + n});
      case 4: return write(server, {"SWAPDB 0 1"});
      case 5: return write(server, {"RPUSH log " + n});
      case 6: server.ask(setting_.logs ? "BGREWRITEAOF" : "BGSAVE"); return;
      case 7: return make_durable(server);
      case 8: server.ask("BGSAVE SCHEDULE"); return;
      case 9: return pass(server, 25h);
      case 10: return restart_log(server);
      default: return pass(server, 5s);
    }
  }

  void write(DiskServer& server, const Names& commands) {
    std::string reply;
    for (const std::string& command : commands) reply = server.ask(command);
    if (reply.starts_with("MISCONF") || reply.starts_with("EXECABORT")) return note_state(server);
    note_write(server);
  }

  void note_state(DiskServer& server) { states_.push_back(server.contents()); }

  void note_write(DiskServer& server) {
    // Promised at once, since noting the state gives other threads time to crash.
    if (setting_.logs && has_base_) written_ = states_.size();
    if (setting_.syncs_each_write && has_base_) synced_ = states_.size();
    note_state(server);
  }

  void make_durable(DiskServer& server) {
    server.settle();
    // In a transaction WAITAOF does not wait.
    const bool durable = setting_.logs
                             ? server.client()
                                       .pipeline({{"MULTI"}, {"WAITAOF", "1", "0", "0"}, {"EXEC"}})
                                       .back()
                                       .to_string() == "[[1, 0]]"
                             : server.ask("SAVE") == "OK";
    if (!durable) return;
    has_base_ = true;
    written_ = synced_ = states_.size() - 1;
  }

  void restart_log(DiskServer& server) {
    if (!setting_.logs) return;
    has_base_ = false;
    server.given("CONFIG SET appendonly no");
    // A write that only a snapshot has makes the AOF the older of the two.
    if (steps_.below(2) == 0) {
      write(server, {"INCR unlogged"});
      if (server.ask("SAVE") == "OK") written_ = synced_ = states_.size() - 1;
    }
    server.given("CONFIG SET appendonly yes");
  }

  void pass(DiskServer& server, std::chrono::milliseconds time) {
    // A lock may be in either database, and each expiry is a change of its own.
    const std::string before = states_.back();
    for (const std::string_view lock : {"0:lock=", "1:lock="}) {
      const std::size_t at = before.find(lock);
      if (at == std::string::npos) continue;
      states_.push_back(before.substr(0, at) + before.substr(before.find(' ', at) + 1));
    }
    server.advance(time);
    note_state(server);
    if (setting_.makes_backups && server.info("backup_last_time") != "-1") has_backup_ = true;
  }

  void check_restart(const Crash& crash) {
    const Names backups = detail::BackupFolder(*crash.disk, "/backups").newest_first();
    EXPECT_GE(backups.size(), crash.had_backup ? 2U : 0U);
    for (const std::string& path : backups) {
      detail::verify_snapshot(detail::bytes_source(crash.disk->get(path)),
                              detail::standard_registry().types);
    }

    const std::string with_aof_off = DiskServer(crash.disk, "").contents();
    DiskServer server(crash.disk, setting_.directives, with_defaults());
    const std::string found = server.contents();
    EXPECT_EQ(with_aof_off, found);
    EXPECT_NE(std::find(states_.begin() + crash.promised, states_.end(), found), states_.end())
        << "found:    " << found << "\npromised: " << states_[crash.promised];

    server.given("SET after restart");
    server.given(setting_.logs ? "WAITAOF 1 0 0" : "SAVE");
    EXPECT_EQ(
        DiskServer(crash.disk->after_power_loss(), setting_.directives, with_defaults()).contents(),
        server.contents());
  }

  const Setting& setting_;
  Random steps_;
  std::uint64_t offset_ = steps_.below(6);
  Disk disk_ = new_disk();
  Names states_ = {""};
  bool has_base_ = true;
  std::atomic<std::size_t> written_ = 0;
  std::atomic<std::size_t> synced_ = 0;
  std::atomic<bool> has_backup_ = false;
  std::atomic<bool> repaired_ = false;

  std::mutex mutex_;
  Random chance_;
  std::uint64_t crash_one_in_;
  std::vector<Crash> crashes_;
};

class CrashTest : public testing::TestWithParam<Setting> {
 protected:
  CrashTest() {
    const char* text = std::getenv("INLAY_CRASH_HISTORIES");
    if (text != nullptr) histories_ = detail::parse_integer(text).value();
    is_full_ = text != nullptr;
  }
  ~CrashTest() override {
    if (is_full_) std::cout << crashes_ << " crashes, " << outages_ << " outages\n";
  }

  std::int64_t histories_ = 1;
  bool is_full_ = false;
  std::size_t crashes_ = 0;
  std::size_t outages_ = 0;
};

TEST_P(CrashTest, EveryRestartGivesAWholePrefixWithAllThatWasPromised) {
  for (std::int64_t seed = 1; seed <= histories_ && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    crashes_ += History(GetParam(), seed, {}, is_full_ ? 1 : 10).check_restarts();
  }
  EXPECT_GT(crashes_, 10U);
}

TEST_P(CrashTest, AFailureOfAnyOperationBreaksNoPromiseAndHeals) {
  for (std::int64_t seed = 1; seed <= histories_; ++seed) {
    const std::size_t operations =
        History(GetParam(), seed, {}, std::numeric_limits<std::uint64_t>::max()).operation_count();
    Random sample(seed);
    for (std::size_t first = 2; first < operations; first += is_full_ ? 1 : 1 + sample.below(60)) {
      const Outage outage{first, std::cmp_equal(first % 2, seed % 2) ? 1 : 2 + sample.below(20)};
      SCOPED_TRACE("seed " + std::to_string(seed) + ", " + std::to_string(outage.count) +
                   " failures from operation " + std::to_string(first));
      crashes_ += History(GetParam(), seed, outage, is_full_ ? 25 : 100).check_restarts();
      ++outages_;
      if (HasFailure()) return;
    }
  }
  EXPECT_GT(outages_, 1U);
}

INSTANTIATE_TEST_SUITE_P(Settings, CrashTest, testing::ValuesIn(kSettings),
                         [](const auto& setting) { return setting.param.name; });

}  // namespace
}  // namespace inlay::test
