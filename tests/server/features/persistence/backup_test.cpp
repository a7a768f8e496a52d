// Hourly and daily backups, and their off-site copies.

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <stdexcept>
#include <string>

#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

class BackupTest : public testing::Test {
 protected:
  // The documented way to restore.
  std::string restored(const std::string& name) {
    const Disk fresh = new_disk();
    fresh->put(kSnapshot, disk_->after_power_loss()->get("/backups/" + name));
    return DiskServer(fresh, "appendonly yes").contents();
  }
  void await_callback(DiskServer& server) {
    while (server.info("backup_in_progress") == "1") server.settle();
  }

  Disk disk_ = new_disk();
};

TEST_F(BackupTest, FortyDaysLeaveFortyEightHoursAndThirtyDays) {
  const Names strangers = {"daily-2020-01-01.rdb.gz", "hourly-notes.rdb"};
  for (const std::string& name : strangers) disk_->put("/backups/" + name, "someone else's");
  Names delivered;
  {
    DiskServer server(
        disk_, "backup-dir /backups",
        {.on_daily_backup = [&](const std::string& path) { delivered.push_back(path); }});
    server.settle();
    for (int hour = 1; hour < 40 * 24; ++hour) {
      if (hour % 24 == 0) await_callback(server);
      server.client().call("SET", "hour", hour);
      server.advance(1h);
    }
  }

  const auto date = [](int day) {
    return fmt::format("2030-{:02}-{:02}", 1 + day / 31, 1 + day % 31);
  };
  Names kept = {strangers[0]};
  Names dailies;
  for (int day = 0; day < 40; ++day) {
    dailies.push_back("/backups/daily-" + date(day) + ".rdb");
    if (day >= 10) kept.push_back("daily-" + date(day) + ".rdb");
  }
  for (int hour = 38 * 24; hour < 40 * 24; ++hour) {
    kept.push_back(fmt::format("hourly-{}T{:02}.rdb", date(hour / 24), hour % 24));
  }
  kept.push_back(strangers[1]);
  EXPECT_EQ(disk_->list("/backups"), kept);
  EXPECT_EQ(delivered, dailies);
  EXPECT_EQ(restored("daily-2030-01-11.rdb"), "0:hour=240 ");
  EXPECT_EQ(restored("hourly-2030-02-09T23.rdb"), "0:hour=959 ");
}

TEST_F(BackupTest, ARestartKeepsTheBackupOfItsHour) {
  disk_->put(kSnapshot, snapshot_of("SET k first"));
  DiskServer(disk_, "backup-dir /backups").settle();
  disk_->put(kSnapshot, snapshot_of("SET k second"));
  DiskServer(disk_, "backup-dir /backups", {.later = 10min}).settle();
  EXPECT_EQ(restored("hourly-2030-01-01T00.rdb"), "0:k=first ");
}

TEST_F(BackupTest, ALongOutageDeletesNoMoreThanItAdds) {
  constexpr std::string_view kKeepTwo =
      "backup-dir /backups\nbackup-keep-hourly 0\nbackup-keep-daily 2";
  DiskServer server(disk_, kKeepTwo);
  for (const auto gap : {0h, 24h, 24h * 365}) server.advance(gap);
  EXPECT_EQ(disk_->list("/backups"), (Names{"daily-2030-01-02.rdb", "daily-2031-01-02.rdb"}));
}

TEST_F(BackupTest, AFailedCopyPrunesNothingRefusesNoWriteAndIsRetried) {
  DiskServer server(disk_, "backup-dir /backups\nbackup-keep-hourly 1\nbackup-keep-daily 0");
  server.settle();
  fail_on(*disk_, Action::sync, "/backups");
  server.advance(1h);
  EXPECT_EQ(disk_->list("/backups"), Names{"hourly-2030-01-01T00.rdb"});
  EXPECT_EQ(server.info("backup_last_status"), "err");
  EXPECT_TRUE(server.logs("The backup failed"));
  server.check("SET k v", "OK");

  disk_->set_fault(nullptr);
  server.advance(1min);
  EXPECT_EQ(disk_->list("/backups"), Names{"hourly-2030-01-01T01.rdb"});
  EXPECT_EQ(server.info("backup_last_status"), "ok");
}

TEST_F(BackupTest, ADailyWhoseNameWasNotSyncedIsMadeAgainAndDelivered) {
  std::atomic<int> calls = 0;
  fail_on(*disk_, Action::sync_folder, "/backups");
  DiskServer server(disk_, "backup-dir /backups\nbackup-keep-hourly 0",
                    {.on_daily_backup = [&](const std::string&) { ++calls; }});
  server.settle();
  disk_->set_fault(nullptr);
  server.advance(1min);
  await_callback(server);
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(disk_->after_power_loss()->list("/backups"), Names{"daily-2030-01-01.rdb"});
}

TEST_F(BackupTest, ACopyThatDoesNotVerifyIsNotKept) {
  disk_->set_fault([this](const MemoryFileSystem::Operation& operation) {
    if (operation.action == Action::create && operation.path.starts_with("/backups")) {
      disk_->open(kSnapshot, MemoryFileSystem::Mode::update)->write(14, "rot");
    }
    return std::optional<std::errc>();
  });
  DiskServer server(disk_, "backup-dir /backups");
  server.settle();
  EXPECT_EQ(server.info("backup_last_status"), "err");
  EXPECT_EQ(disk_->list("/backups"), Names{});
}

TEST_F(BackupTest, ASlowCallbackHoldsUpNeitherCommandsNorBackups) {
  disk_->put(kSnapshot, snapshot_of("SET k old"));
  std::promise<void> called;
  std::promise<void> release;
  DiskServer server(disk_, "backup-dir /backups", {.on_daily_backup = [&](const std::string&) {
                      called.set_value();
                      release.get_future().wait();
                    }});
  called.get_future().wait();
  server.check("SET k v", "OK");
  server.advance(1h);
  EXPECT_EQ(restored("hourly-2030-01-01T01.rdb"), "0:k=v ");
  release.set_value();
}

TEST_F(BackupTest, AnOffsiteCopyIsTriedEachMinuteUntilItSucceeds) {
  std::atomic<int> calls = 0;
  DiskServer server(disk_, "backup-dir /backups", {.on_daily_backup = [&](const std::string&) {
                      if (++calls <= 3) throw std::runtime_error("the link is down");
                    }});
  ASSERT_TRUE(server.logs("the link is down"));
  for (int minute = 1; minute <= 3; ++minute) {
    EXPECT_EQ(calls, minute);
    EXPECT_EQ(server.info("backup_offsite_status"), "err");
    EXPECT_EQ(server.info("backup_offsite_pending"), "1");
    server.advance(1min);
    await_callback(server);
  }
  EXPECT_EQ(server.info("backup_offsite_status"), "ok");
  EXPECT_EQ(server.info("backup_offsite_pending"), "0");
  server.advance(1h);
  await_callback(server);
  EXPECT_EQ(calls, 4);
}

TEST_F(BackupTest, OffsiteCopiesThatFailedAreMadeAfterARestart) {
  Disk crashed;
  {
    DiskServer server(disk_, "backup-dir /backups", {.on_daily_backup = [](const std::string&) {
                        throw std::runtime_error("the link is down");
                      }});
    server.settle();
    server.advance(24h);
    crashed = disk_->after_power_loss();
  }
  Names copied;
  for (int run = 0; run < 2; ++run) {
    const DiskServer server(crashed, "backup-dir /backups",
                            {.later = 24h, .on_daily_backup = [&](const std::string& path) {
                               copied.push_back(path);
                             }});
  }
  EXPECT_EQ(copied, (Names{"/backups/daily-2030-01-02.rdb", "/backups/daily-2030-01-01.rdb"}));
}

TEST_F(BackupTest, TheShortestRunMakesItsOffsiteCopy) {
  disk_->put(kSnapshot, snapshot_of("SET k v"));
  for (int day = 0; day < 20; ++day) {
    int calls = 0;
    {
      const DiskServer run(
          disk_, "backup-dir /backups",
          {.later = day * 24h, .on_daily_backup = [&](const std::string&) { ++calls; }});
    }
    ASSERT_EQ(calls, 1) << day;
  }
}

TEST_F(BackupTest, AShortFirstRunCopiesItsDataAndNotOnlyItsEmptyStart) {
  std::string offsite;
  {
    DiskServer server(
        disk_, "backup-dir /backups",
        {.on_daily_backup = [&](const std::string& path) { offsite = disk_->get(path); }});
    server.settle();
    server.given("SET k v");
  }
  disk_->put("/backups/fetched", offsite);
  EXPECT_EQ(restored("fetched"), "0:k=v ");
  EXPECT_EQ(restored("hourly-2030-01-01T00.rdb"), "0:k=v ");
}

TEST_F(BackupTest, TwoServersCannotShareABackupFolder) {
  const DiskServer first(disk_, "backup-dir /backups");
  EXPECT_EQ(start_refusal(disk_, "dir /other\nbackup-dir /backups"),
            "the folder /backups is in use by another server");
}

}  // namespace
}  // namespace inlay::test
