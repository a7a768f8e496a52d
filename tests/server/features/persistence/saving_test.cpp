// Snapshots and the AOF while the disk works, and while it fails.

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "inlay/error.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

constexpr std::string_view kAlways = "appendonly yes\nappendfsync always";
constexpr std::string_view kNeverSync = "appendonly yes\nappendfsync no";
constexpr std::string_view kDiskFull =
    "MISCONF Errors writing to the AOF file: No space left on device";
constexpr const char* kFirstIncrement = "/data/appendonlydir/appendonly.aof.1.incr.aof";

class SavingTest : public testing::Test {
 protected:
  // What a server finds if the power goes now.
  std::string survivors(std::string_view directives = "") {
    return DiskServer(disk_->after_power_loss(), directives).contents();
  }

  Disk disk_ = new_disk();
};

TEST_F(SavingTest, AServerWithNoFolderTouchesNoFile) {
  disk_->put("/dump.rdb", "not a snapshot");
  const std::size_t before = disk_->operation_count();
  {
    DiskServer server(disk_, "dir \"\"");
    server.given("SET k v");
    server.given("FLUSHALL");
    server.advance(48h);
  }
  EXPECT_EQ(disk_->operation_count(), before);
}

TEST_F(SavingTest, SaveIsDurableOnceItReplies) {
  DiskServer server(disk_, "");
  server.given("MSET a 1 b 2");
  server.advance(7s);
  EXPECT_EQ(server.info("rdb_changes_since_last_save"), "2");
  server.check("SAVE", "OK");
  EXPECT_EQ(survivors(), "0:a=1 0:b=2 ");
  EXPECT_EQ(disk_->list("/data"), Names{"dump.rdb"});
  EXPECT_EQ(server.info("rdb_changes_since_last_save"), "0");
  server.check("LASTSAVE", std::to_string((DiskServer::kStart + 7s).count()));
}

TEST_F(SavingTest, ASnapshotIsOfTheMomentOfBgsave) {
  DiskServer server(disk_, "rdbcompression no");
  // More than the queue holds, so that the walk is halfway while the changes come.
  for (int i = 0; i < 400; ++i) {
    server.client().call("SET", i, std::string(20'000, static_cast<char>('a' + i % 26)));
  }
  server.given("SET brief v PX 10");
  const std::string before = server.contents();

  FileCreationBlocker blocker(*disk_, "dump.rdb");
  server.check("BGSAVE", "Background saving started");
  for (int i = 0; i < 300; i += 3) {
    server.client().call("APPEND", i, "more");
    server.client().call("RENAME", i + 1, i + 1000);
    server.client().call("DEL", i + 2);
  }
  server.given("SWAPDB 0 1");
  EXPECT_EQ(server.info("rdb_bgsave_in_progress"), "1");
  const std::string changes = server.info("rdb_changes_since_last_save");
  blocker.open();
  server.advance(1s);

  EXPECT_TRUE(survivors() == before);
  EXPECT_EQ(server.info("rdb_changes_since_last_save"), std::to_string(std::stoi(changes) - 401));
}

TEST_F(SavingTest, ASaveRuleNeedsBothItsTimeAndItsChanges) {
  DiskServer server(disk_, "save 60 2");
  server.given("MSET a 1 b 1");
  server.advance(59s);
  EXPECT_EQ(survivors(), "");
  server.advance(1s);
  EXPECT_EQ(survivors(), "0:a=1 0:b=1 ");

  server.given("SET a 2");
  server.advance(1h);
  EXPECT_EQ(server.info("rdb_saves"), "1");
  server.given("SET b 2");
  EXPECT_EQ(server.info("rdb_saves"), "2");
}

TEST_F(SavingTest, ASaveGoesOnWithNoClientDrivingIt) {
  DiskServer server(disk_, "");
  server.given("SET k v");
  server.given("BGSAVE");
  ASSERT_TRUE(server.logs("DB saved on disk"));
  EXPECT_EQ(survivors(), "0:k=v ");
}

TEST_F(SavingTest, ARewriteAskedForDuringASaveFollowsIt) {
  DiskServer server(disk_, kAlways);
  FileCreationBlocker blocker(*disk_, "dump.rdb");
  server.given("BGSAVE");
  server.check("BGSAVE", "ERR Background save already in progress");
  server.check("SAVE", "ERR Background save already in progress");
  server.check("BGREWRITEAOF", "Background append only file rewriting scheduled");
  EXPECT_EQ(server.info("aof_rewrite_scheduled"), "1");
  EXPECT_EQ(server.info("aof_rewrites"), "0");
  blocker.open();
  server.settle();
  EXPECT_EQ(server.info("aof_rewrite_scheduled"), "0");
  EXPECT_EQ(server.info("aof_rewrites"), "1");
}

TEST_F(SavingTest, ASaveWaitsForARewriteOnlyIfAskedTo) {
  DiskServer server(disk_, kAlways);
  FileCreationBlocker blocker(*disk_, "base.rdb");
  server.check("BGREWRITEAOF", "Background append only file rewriting started");
  server.check("BGREWRITEAOF", "ERR Background append only file rewriting already in progress");
  EXPECT_TRUE(server.ask("BGSAVE").starts_with("ERR Another child process is active"));
  server.check("BGSAVE SCHEDULE", "Background saving scheduled");
  server.check("BGSAVE LATER", "ERR syntax error");
  blocker.open();
  server.settle();
  EXPECT_TRUE(disk_->exists("/data/dump.rdb"));
}

TEST_F(SavingTest, BgsaveInATransactionSavesTheWholeOfIt) {
  DiskServer server(disk_, "");
  for (const char* command : {"MULTI", "SET a 1", "BGSAVE", "SET b 2"}) server.given(command);
  server.check("EXEC", "[OK, Background saving scheduled, OK]");
  server.settle();
  EXPECT_EQ(survivors(), "0:a=1 0:b=2 ");
}

TEST_F(SavingTest, FlushallEmptiesTheSnapshotToo) {
  DiskServer server(disk_, "save 3600 1");
  server.given("SET k v");
  server.given("SAVE");
  server.given("BGSAVE");
  server.given("FLUSHALL");
  EXPECT_EQ(server.info("rdb_bgsave_in_progress"), "0");
  EXPECT_EQ(survivors(), "");
}

TEST_F(SavingTest, FlushallLetsARewriteFinish) {
  DiskServer server(disk_, kAlways);
  server.given("SET old v");
  FileCreationBlocker blocker(*disk_, "base.rdb");
  server.given("BGREWRITEAOF");
  server.given("FLUSHALL");
  server.given("SET new v");
  EXPECT_EQ(server.info("aof_rewrite_in_progress"), "1");
  blocker.open();
  server.settle();
  EXPECT_EQ(survivors(kAlways), "0:new=v ");
}

TEST_F(SavingTest, StoppingSavesOnlyWithRules) {
  DiskServer(disk_, "").given("SET a 1");
  EXPECT_EQ(survivors(), "");
  DiskServer(disk_, "save 3600 1").given("SET b 1");
  EXPECT_EQ(survivors(), "0:b=1 ");
}

TEST_F(SavingTest, ShutdownOptionsOverrideTheRulesAndFreeTheFolder) {
  DiskServer unsaved(disk_, "save 3600 1");
  unsaved.given("SET a 1");
  unsaved.check("SHUTDOWN SAVE NOSAVE", "ERR syntax error");
  unsaved.check("SHUTDOWN ABORT NOW", "ERR syntax error");
  unsaved.check("SHUTDOWN ABORT", "ERR No shutdown in progress.");
  EXPECT_THROW(unsaved.ask("SHUTDOWN NOSAVE NOW"), ConnectionError);

  DiskServer saved(disk_, "");
  saved.given("SET b 1");
  EXPECT_THROW(saved.ask("SHUTDOWN SAVE"), ConnectionError);
  EXPECT_EQ(survivors(), "0:b=1 ");
}

TEST_F(SavingTest, AShutdownThatCannotSaveIsRefusedUnlessForced) {
  DiskServer server(disk_, "save 3600 1");
  server.given("SET k v");
  fail_on(*disk_, Action::write);
  server.check("SHUTDOWN", "ERR Errors trying to SHUTDOWN. Check logs.");
  EXPECT_TRUE(server.logs("dump.rdb.partial: No space left on device"));
  server.check("GET k", "v");
  EXPECT_THROW(server.ask("SHUTDOWN FORCE"), ConnectionError);
}

TEST_F(SavingTest, AFailingSaveRefusesWritesUntilOneSucceeds) {
  DiskServer server(disk_, "save 3600 100");
  server.given("SET k 1");
  server.given("SAVE");
  server.given("SET k 2");
  fail_on(*disk_, Action::write);
  server.given("BGSAVE");
  server.settle();

  EXPECT_TRUE(server.ask("SET k 3").starts_with("MISCONF Redis is configured to save RDB"));
  server.check("GET k", "2");
  EXPECT_EQ(server.info("rdb_last_bgsave_status"), "err");
  EXPECT_TRUE(server.logs("Saving failed"));
  EXPECT_EQ(disk_->list("/data"), Names{"dump.rdb"});
  EXPECT_EQ(survivors(), "0:k=1 ");

  disk_->set_fault(nullptr);
  server.advance(5s);
  server.check("SET k 3", "OK");
}

TEST_F(SavingTest, WritesGoOnDespiteFailingSavesIfSoConfigured) {
  DiskServer server(disk_, "save 3600 1\nstop-writes-on-bgsave-error no");
  fail_on(*disk_, Action::rename);
  server.given("BGSAVE");
  server.settle();
  EXPECT_EQ(server.info("rdb_last_bgsave_status"), "err");
  server.check("SET k v", "OK");
}

TEST_F(SavingTest, TwoServersCannotShareAFolder) {
  {
    const DiskServer first(disk_, kAlways);
    EXPECT_EQ(start_refusal(disk_, "save 1 1"), "the folder /data is in use by another server");
  }
  DiskServer second(disk_, kAlways);
  second.given("SAVE");
  DiskServer(disk_, "").check("SAVE", "ERR the folder /data is in use by another server");
}

TEST_F(SavingTest, ANewDirTakesTheNextSnapshot) {
  DiskServer server(disk_, "enable-protected-configs yes\nsave 3600 1");
  server.given("CONFIG SET dir /other");
  server.given("SAVE");
  EXPECT_EQ(disk_->list("/other"), Names{"dump.rdb"});
  server.given("CONFIG SET appendonly yes");
  EXPECT_NE(server.ask("CONFIG SET dir /data").find("dir cannot change"), std::string::npos);
}

using AofTest = SavingTest;

TEST_F(AofTest, AlwaysSyncsBeforeTheReply) {
  DiskServer server(disk_, kAlways);
  server.given("SELECT 1");
  server.given("RPUSH list a b");
  EXPECT_EQ(survivors(kAlways), "1:list=[a, b] ");
}

TEST_F(AofTest, EverysecWritesBeforeTheReplyAndSyncsUnprompted) {
  DiskServer server(disk_, "appendonly yes");
  server.given("SET k v");
  EXPECT_EQ(DiskServer(disk_->after_crash(), kAlways).contents(), "0:k=v ");
  ASSERT_TRUE(disk_->wait_until_synced(kFirstIncrement));
  EXPECT_EQ(survivors(kAlways), "0:k=v ");
}

TEST_F(AofTest, ABatchOfWritesSharesOneSync) {
  DiskServer server(disk_, kAlways);
  std::atomic<int> syncs = 0;
  disk_->set_fault([&](const MemoryFileSystem::Operation& operation) {
    syncs += operation.action == Action::sync ? 1 : 0;
    return std::optional<std::errc>();
  });
  server.client().pipeline({50, {"INCR", "n"}});
  disk_->set_fault(nullptr);
  // The tick that delivers the start's log line may come in between, and commits too.
  EXPECT_LE(syncs, 2);
  EXPECT_EQ(survivors(kAlways), "0:n=50 ");
}

TEST_F(AofTest, ConcurrentCallersEachGetADurableReply) {
  DiskServer server(disk_, kAlways);
  {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int i = 0; i < 4; ++i) {
      callers.emplace_back([client = server.connect(), this]() mutable {
        for (int round = 0; round < 5; ++round) {
          const std::int64_t count = client.call("INCR", "n").integer();
          EXPECT_GE(std::stoll(DiskServer(disk_->after_power_loss(), kAlways).ask("GET n")), count);
        }
      });
    }
  }
  server.check("GET n", "20");
}

TEST_F(AofTest, APipelineThatIsNotLoggedKeepsOnlyTheRepliesToItsReads) {
  DiskServer server(disk_, kAlways);
  fail_on(*disk_, Action::write);
  const auto replies = server.client().pipeline({{"SET", "a", "1"}, {"ECHO", "x"}, {"INCR", "a"}});
  EXPECT_EQ(replies[0].string(), kDiskFull);
  EXPECT_EQ(replies[1].string(), "x");
  EXPECT_EQ(replies[2].string(), kDiskFull);
}

TEST_F(AofTest, AScriptThatIsStoppedHalfwayLeavesNoTrace) {
  for (const bool by_command : {false, true}) {
    disk_ = new_disk();
    std::jthread caller;
    {
      DiskServer server(disk_, "appendonly yes\nsave 3600 1\nbusy-reply-threshold 1");
      server.given("SET whole v");
      caller = std::jthread([client = server.connect()]() mutable {
        try {
          client.call("EVAL", "redis.call('SET', 'half', 'v') while true do end", 0);
        } catch (const ConnectionError&) {
        }
      });
      while (!server.ask("PING").starts_with("BUSY")) {
      }
      EXPECT_TRUE(server.ask("SHUTDOWN").starts_with("BUSY"));
      if (by_command) {
        EXPECT_THROW(server.ask("SHUTDOWN NOSAVE"), ConnectionError);
      }
    }
    EXPECT_EQ(survivors(kAlways), "0:whole=v ");
    EXPECT_FALSE(disk_->exists("/data/dump.rdb"));
  }
}

TEST_F(AofTest, ReadsAndIdleTimeTouchNoFile) {
  DiskServer server(disk_, kAlways);
  server.given("SET k v");
  const std::size_t before = disk_->operation_count();
  server.given("GET k");
  server.given("DEL missing");
  server.advance(24h);
  EXPECT_EQ(disk_->operation_count(), before);
}

TEST_F(AofTest, StoppingSyncsWhateverThePolicy) {
  {
    DiskServer server(disk_, kNeverSync);
    server.given("SET k v");
    EXPECT_EQ(survivors(kAlways), "");
  }
  EXPECT_EQ(survivors(kAlways), "0:k=v ");
}

TEST_F(AofTest, TimestampsAreWrittenOnRequest) {
  DiskServer server(disk_, "appendonly yes\naof-timestamp-enabled yes");
  server.given("SET k v");
  EXPECT_TRUE(disk_->get(kFirstIncrement).starts_with("#TS:1893457800\r\n*2\r\n"));
}

TEST_F(AofTest, ARewriteKeepsTheWritesThatComeDuringIt) {
  DiskServer server(disk_, kAlways);
  server.given("INCR n");
  FileCreationBlocker blocker(*disk_, "base.rdb");
  server.given("BGREWRITEAOF");
  server.given("INCR n");
  EXPECT_EQ(survivors(kAlways), "0:n=2 ");
  blocker.open();
  server.settle();
  server.given("INCR n");

  EXPECT_EQ(survivors(kAlways), "0:n=3 ");
  EXPECT_EQ(disk_->list("/data/appendonlydir"),
            (Names{"appendonly.aof.2.base.rdb", "appendonly.aof.2.incr.aof",
                   "appendonly.aof.manifest", "covers-dump.rdb"}));
  const std::size_t base = disk_->get("/data/appendonlydir/appendonly.aof.2.base.rdb").size();
  const std::size_t increment = disk_->get("/data/appendonlydir/appendonly.aof.2.incr.aof").size();
  EXPECT_EQ(server.info("aof_base_size"), std::to_string(base));
  EXPECT_EQ(server.info("aof_current_size"), std::to_string(base + increment));
}

TEST_F(AofTest, ARewriteStartsOnceBothSizeAndGrowthCallForIt) {
  DiskServer server(disk_, "appendonly yes\nrdbcompression no\nauto-aof-rewrite-min-size 2000");
  const auto rewrites_after_writing = [&](std::size_t bytes) {
    server.client().call("APPEND", "k", std::string(bytes, 'x'));
    server.settle();
    return server.info("aof_rewrites");
  };
  EXPECT_EQ(rewrites_after_writing(1500), "0");
  EXPECT_EQ(rewrites_after_writing(1500), "1");
  EXPECT_EQ(rewrites_after_writing(2500), "1");
  EXPECT_EQ(rewrites_after_writing(1000), "2");
  server.given("CONFIG SET auto-aof-rewrite-percentage 0");
  EXPECT_EQ(rewrites_after_writing(50'000), "2");
}

TEST_F(AofTest, ARewriteWithTheAofOffLeavesALogToStartFrom) {
  DiskServer server(disk_, "");
  server.given("SET k v");
  server.given("BGREWRITEAOF");
  server.settle();
  EXPECT_EQ(server.info("aof_enabled"), "0");
  EXPECT_EQ(survivors(kAlways), "0:k=v ");
}

TEST_F(AofTest, TurningItOnLogsTheDataSoFarAndAllThatFollows) {
  DiskServer server(disk_, "appendfsync always");
  server.given("SET before v");
  FileCreationBlocker blocker(*disk_, "base.rdb");
  server.given("CONFIG SET appendonly yes");
  EXPECT_EQ(server.info("aof_rewrite_in_progress"), "1");
  server.given("SET during v");
  Peer waiter(server.engine());
  waiter.check("WAITAOF 1 0 0", "none");
  blocker.open();
  server.settle();
  EXPECT_EQ(waiter.next(), "[1, 0]");
  server.given("SET then v");

  server.given("CONFIG SET appendonly no");
  server.given("SET unlogged v");
  EXPECT_EQ(survivors(kAlways), "0:before=v 0:during=v 0:then=v ");
}

TEST_F(AofTest, StoppingFinishesTheFirstLog) {
  {
    DiskServer server(disk_, "");
    server.given("SET k v");
    fail_on(*disk_, Action::write);
    server.given("CONFIG SET appendonly yes");
    server.settle();
    EXPECT_EQ(server.info("aof_last_bgrewrite_status"), "err");
    disk_->set_fault(nullptr);
  }
  EXPECT_EQ(survivors(kAlways), "0:k=v ");
}

TEST_F(AofTest, WaitaofSyncsAndFindsNoReplica) {
  DiskServer server(disk_, kNeverSync);
  server.given("SET k v");
  server.check("WAITAOF 0 0 0", "[0, 0]");
  server.check("WAITAOF 1 0 0", "[1, 0]");
  EXPECT_EQ(survivors(kAlways), "0:k=v ");

  Peer waiter(server.engine());
  waiter.check("WAITAOF 0 1 50", "none");
  server.advance(51ms);
  EXPECT_EQ(waiter.next(), "[1, 0]");
}

TEST_F(AofTest, WaitaofChecksItsArguments) {
  DiskServer server(disk_, "");
  server.check("WAITAOF 2 0 0", "ERR value is out of range, value must between 0 and 1");
  server.check("WAITAOF 0 -1 0", "ERR value is out of range, must be positive");
  server.check("WAITAOF 0 0 -1", "ERR timeout is negative");
  server.check("WAITAOF 1 0 0",
               "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
}

TEST_F(AofTest, AFullDiskRefusesWritesAndServesReadsUntilThereIsRoom) {
  DiskServer server(disk_, kAlways);
  server.given("SET a 1");
  fail_on(*disk_, Action::write);
  server.check("SET in-doubt 1", kDiskFull);
  server.check("SET refused 1", kDiskFull);
  server.check("MGET a refused", "[1, nil]");
  EXPECT_EQ(server.info("aof_last_write_status"), "err");
  EXPECT_TRUE(server.logs("incr.aof: No space left on device"));
  EXPECT_EQ(DiskServer(disk_->after_crash(), kAlways).contents(), "0:a=1 ");

  disk_->set_fault(nullptr);
  server.advance(1s);
  server.check("SET z 1", "OK");
  EXPECT_TRUE(server.logs("The AOF works again"));
  EXPECT_EQ(survivors(kAlways), "0:a=1 0:in-doubt=1 0:z=1 ");
}

TEST_F(AofTest, ARefusedWriteLooksWhetherTheDiskIsBack) {
  DiskServer server(disk_, kAlways);
  fail_on(*disk_, Action::write);
  server.check("SET k 1", kDiskFull);
  disk_->set_fault(nullptr);
  server.ask("SET k 2");
  server.check("SET k 3", "OK");
}

TEST_F(AofTest, AMendedLogTakesWritesBeforeItsRetryWasDue) {
  const std::vector<Names> menders = {
      {"MULTI", "WAITAOF 1 0 0", "EXEC"},
      {"BGREWRITEAOF"},
      {"CONFIG SET appendonly no", "CONFIG SET appendonly yes", "WAITAOF 1 0 0"},
  };
  for (const Names& commands : menders) {
    SCOPED_TRACE(commands.front());
    disk_ = new_disk();
    DiskServer server(disk_, kAlways);
    fail_on(*disk_, Action::write);
    server.check("SET in-doubt 1", kDiskFull);
    // A refusal brings the retry forward. Let that one fail too, so that the next is a second away.
    server.settle();

    disk_->set_fault(nullptr);
    for (const std::string& command : commands) server.given(command);
    server.check("SET z 1", "OK");
    EXPECT_EQ(survivors(kAlways), "0:in-doubt=1 0:z=1 ");
  }
}

TEST_F(AofTest, AFailedSyncIsMendedByANewLog) {
  DiskServer server(disk_, kAlways);
  server.given("SET a 1");
  fail_on(*disk_, Action::sync, "", std::errc::io_error);
  server.check("SET b 1", "MISCONF Errors writing to the AOF file: Input/output error");
  server.settle();
  server.check("SET c 1", "MISCONF Errors writing to the AOF file: Input/output error");

  disk_->set_fault(nullptr);
  server.advance(5s);
  server.check("SET d 1", "OK");
  EXPECT_EQ(survivors(kAlways), "0:a=1 0:b=1 0:d=1 ");
  EXPECT_EQ(disk_->list("/data/appendonlydir").size(), 4U);
}

TEST_F(AofTest, AFailedBackgroundSyncIsNoticedUnprompted) {
  DiskServer server(disk_, "appendonly yes");
  fail_on(*disk_, Action::sync, "aof.1.incr", std::errc::io_error);
  server.ask("SET k v");
  ASSERT_TRUE(server.logs("The AOF works again"));
  EXPECT_EQ(survivors(kAlways), "0:k=v ");
}

TEST_F(AofTest, AFailedRewriteLeavesTheOldLogInUse) {
  DiskServer server(disk_, kAlways);
  server.given("INCR n");
  fail_on(*disk_, Action::write, "base.rdb");
  server.given("BGREWRITEAOF");
  server.settle();
  EXPECT_EQ(server.info("aof_last_bgrewrite_status"), "err");
  server.check("INCR n", "2");
  EXPECT_EQ(survivors(kAlways), "0:n=2 ");
}

}  // namespace
}  // namespace inlay::test
