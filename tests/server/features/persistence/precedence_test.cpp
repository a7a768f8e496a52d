// A folder with both a snapshot and an AOF: the later one is loaded, or the start is refused.

#include <chrono>
#include <string>

#include "inlay/error.hpp"
#include "tests/support/disk_server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

constexpr std::string_view kOn = "appendonly yes\nsave 3600 1";
constexpr std::string_view kOff = "save 3600 1";
constexpr const char* kAofFolder = "/data/appendonlydir";
constexpr const char* kRecord = "/data/appendonlydir/covers-dump.rdb";

class PrecedenceTest : public testing::Test {
 protected:
  void expect_loaded(std::string_view contents) {
    for (const std::string_view directives : {kOn, kOff}) {
      const Disk copy = disk_->after_crash();
      Disk killed;
      {
        DiskServer server(copy, directives);
        EXPECT_EQ(server.contents(), contents) << directives;
        killed = copy->after_crash();
      }
      EXPECT_EQ(DiskServer(killed, kOn).contents(), contents) << directives;
      EXPECT_EQ(DiskServer(copy, kOn).contents(), contents) << directives;
    }
  }

  // And that both ways out work.
  void expect_refused(std::string_view in_snapshot, std::string_view in_aof) {
    const std::size_t before = disk_->operation_count();
    for (const std::string_view directives : {kOn, kOff}) {
      EXPECT_TRUE(mentions(start_refusal(disk_, directives),
                           {"move /data/appendonlydir away", "move /data/dump.rdb away"}));
    }
    EXPECT_EQ(disk_->operation_count(), before);
    for (const auto& [moved, contents] :
         {std::pair(kAofFolder, in_snapshot), {kSnapshot, in_aof}}) {
      const Disk copy = disk_->after_crash();
      copy->rename(moved, "/away");
      EXPECT_EQ(DiskServer(copy, kOn).contents(), contents);
    }
  }

  Disk disk_ = new_disk();
};

TEST_F(PrecedenceTest, TheWritesOfARunWithTheAofOffLast) {
  DiskServer(disk_, kOn).given("RPUSH runs 1");
  DiskServer(disk_, kOff).given("RPUSH runs 2");
  expect_loaded("0:runs=[1, 2] ");
  DiskServer(disk_, kOn).given("RPUSH runs 3");
  DiskServer(disk_, kOff).given("FLUSHALL");
  expect_loaded("");
}

TEST_F(PrecedenceTest, TheWritesSinceTheSnapshotLastWithTheAofOff) {
  {
    DiskServer server(disk_, kOn);
    server.given("SET k 1");
    server.given("SAVE");
    server.given("SET k 2");
    disk_ = disk_->after_crash();
  }
  expect_loaded("0:k=2 ");
}

TEST_F(PrecedenceTest, TheWritesAfterTheAofWasTurnedOffLast) {
  {
    DiskServer server(disk_, kOn);
    server.given("CONFIG SET appendonly no");
    server.given("SET k v");
  }
  expect_loaded("0:k=v ");
}

TEST_F(PrecedenceTest, APowerLossNeverLeavesTheAofBehindASnapshot) {
  DiskServer server(disk_, "appendonly yes\nappendfsync no");
  server.given("SET k v");
  server.given("SAVE");
  EXPECT_EQ(DiskServer(disk_->after_power_loss(), kOn).contents(), "0:k=v ");
}

TEST_F(PrecedenceTest, AnAofThatHasGrownIsNoLongerSuperseded) {
  DiskServer(disk_, kOn).given("SET k 1");
  DiskServer(disk_, kOff).given("SET k 2");
  disk_->put(kIncrement, disk_->get(kIncrement) + encode_command({"SET", "k", "3"}));
  expect_refused("0:k=2 ", "0:k=3 ");
}

TEST_F(PrecedenceTest, ASnapshotSupersedesOnlyTheAofThatItsServerLoaded) {
  DiskServer(disk_, kOn).given("SET k 1");
  DiskServer without_lock(disk_, "");
  DiskServer(disk_, kOn).given("SET k 2");
  without_lock.given("SAVE");
  EXPECT_THROW(without_lock.ask("SHUTDOWN"), ConnectionError);
  expect_refused("0:k=1 ", "0:k=2 ");
}

TEST_F(PrecedenceTest, AnEarlierSnapshotThatIsCopiedInIsNotIgnored) {
  DiskServer(disk_, kOn).given("SET k good");
  const std::string earlier = disk_->get(kSnapshot);
  DiskServer(disk_, kOn).given("SET k bad");
  disk_->put(kSnapshot, earlier);
  expect_refused("0:k=good ", "0:k=bad ");
}

TEST_F(PrecedenceTest, ABackupOfTheLatestSnapshotThatIsCopiedInIsNotIgnored) {
  {
    DiskServer server(disk_, "appendonly yes\nbackup-dir /backups");
    server.settle();
    server.given("SET k good");
    server.advance(1h);
    server.given("SET k bad");
    disk_ = disk_->after_crash();
  }
  disk_->put(kSnapshot, disk_->get("/backups/hourly-2030-01-01T01.rdb"));
  expect_refused("0:k=good ", "0:k=bad ");
}

TEST_F(PrecedenceTest, ADamagedSnapshotThatIsCopiedInCostsNoneOfTheAof) {
  DiskServer(disk_, kOn).given("SET k v");
  disk_->put(kSnapshot, "REDIS0010 junk");
  EXPECT_TRUE(mentions(start_refusal(disk_, kOn), {"dump.rdb is damaged", "move /data/dump.rdb"}));
  EXPECT_EQ(DiskServer(disk_, "appendonly yes\nrecover-damaged yes").contents(), "0:k=v ");
  EXPECT_EQ(disk_->get("/data/dump.rdb.set-aside-1"), "REDIS0010 junk");
}

// Files with no record of their order, as Redis and Inlay 0.1 leave them.
class UnrecordedTest : public PrecedenceTest {
 protected:
  void set_time(const char* path, std::chrono::seconds later) {
    disk_->set_modified(path, std::chrono::system_clock::time_point(DiskServer::kStart + later));
  }
  // An AOF that was started at once, and last written to `later`.
  void put_aof(const Names& commands, std::chrono::seconds later) {
    {
      DiskServer server(disk_, "appendonly yes");
      for (const std::string& command : commands) server.given(command);
    }
    disk_->remove(kRecord);
    set_time(kBase, 0s);
    set_time(kIncrement, later);
  }
  void put_snapshot(const Names& commands, std::chrono::seconds later) {
    const Disk other = new_disk();
    {
      DiskServer server(other, kOff, {.later = later});
      for (const std::string& command : commands) server.given(command);
    }
    disk_->put(kSnapshot, other->get(kSnapshot));
    set_time(kSnapshot, later);
  }
  void copy_without_times() {
    set_time(kSnapshot, 100h);
    set_time(kBase, 100h + 1s);
    set_time(kIncrement, 100h + 1s);
  }
};

TEST_F(UnrecordedTest, AnAofThatWasWrittenToAfterTheSnapshotIsLoaded) {
  put_aof({"SET k 1", "SET k 2"}, 2h);
  put_snapshot({"SET k 1"}, 1h);
  expect_loaded("0:k=2 ");
}

TEST_F(UnrecordedTest, AnAofThatWasRewrittenAfterTheSnapshotIsLoadedFromAnyCopy) {
  put_aof({"SET k 2"}, 2h);
  put_snapshot({"SET k 1"}, -1h);
  copy_without_times();
  expect_loaded("0:k=2 ");
}

TEST_F(UnrecordedTest, ALaterSnapshotIsLoadedAndTheAofSetAside) {
  put_aof({"SET k 1"}, 1h);
  put_snapshot({"SET k 2"}, 2h);
  expect_loaded("0:k=2 ");
  DiskServer(disk_, kOn).settle();
  EXPECT_TRUE(disk_->exists("/data/appendonlydir.set-aside-1"));
}

TEST_F(UnrecordedTest, TheTimesOfACopyAreNotBelieved) {
  put_aof({"SET k 1"}, 1h);
  put_snapshot({"SET k 2"}, 2h);
  copy_without_times();
  expect_refused("0:k=2 ", "0:k=1 ");
}

TEST_F(UnrecordedTest, ACopyOpensFromAnAofThatPassesThroughItsSnapshot) {
  const Names history = {"SET a 1",   "RPUSH l x",  "SET extra 1", "INCR a",
                         "DEL extra", "SWAPDB 0 1", "INCR a",      "RPUSH l y",
                         "FLUSHDB",   "SET z 1",    "SET z 2"};
  for (auto end = history.begin() + 1; end != history.end(); ++end) {
    SCOPED_TRACE(*end);
    disk_ = new_disk();
    put_aof(history, 2h);
    put_snapshot({history.begin(), end}, 1h);
    copy_without_times();
    expect_loaded("0:z=2 1:a=2 1:l=[x] ");
    DiskServer(disk_, kOn).settle();
    EXPECT_TRUE(disk_->exists("/data/dump.rdb.set-aside-1"));
  }
}

TEST_F(UnrecordedTest, ASnapshotOfKeysThatTheAofNeverHadAloneIsNotPassedThrough) {
  put_aof({"SET a 1", "SET b 1", "SET c 1"}, 1h);
  put_snapshot({"SET b 1"}, 2h);
  copy_without_times();
  expect_refused("0:b=1 ", "0:a=1 0:b=1 0:c=1 ");
}

TEST_F(UnrecordedTest, AnEmptySnapshotIsOlderOnlyIfItIsFromTheStartOfTheAof) {
  put_aof({"SET k v"}, 1h);
  put_snapshot({}, 0h);
  copy_without_times();
  expect_loaded("0:k=v ");
  put_snapshot({}, 2h);
  copy_without_times();
  expect_refused("", "0:k=v ");
}

TEST_F(UnrecordedTest, AnOldSnapshotThatIsCopiedInIsNotIgnored) {
  put_aof({"SET k good", "SET k bad"}, 1h);
  put_snapshot({"SET k good"}, -1h);
  set_time(kSnapshot, 2h);
  expect_refused("0:k=good ", "0:k=bad ");
}

TEST_F(UnrecordedTest, ACopyOpensExactlyIfBothHoldTheSame) {
  const Names data = {"SET string v",
                      "RPUSH list a b",
                      "SADD set a b",
                      "HSET hash f v",
                      "ZADD zset 1 a",
                      "XADD stream 1-1 f v",
                      "XGROUP CREATE stream group 0",
                      "SET expired v PXAT 1893457800001"};
  for (const std::string change :
       {"PING", "SET string w", "LMOVE list list LEFT RIGHT", "SADD set c", "HSET hash f w",
        "HEXPIRE hash 9999 FIELDS 1 f", "ZADD zset 2 a", "XADD stream 2-1 f v",
        "XGROUP SETID stream group $", "EXPIRE set 9999", "MOVE string 1", "RENAME set other"}) {
    disk_ = new_disk();
    put_aof(data, 1h);
    Names changed = data;
    changed.push_back(change);
    put_snapshot(changed, 2h);
    copy_without_times();
    const auto start = [&] {
      DiskServer(disk_, kOn, {.later = 2h}).check("EXISTS list expired", "1");
    };
    if (change == "PING") {
      start();
    } else {
      EXPECT_THROW(start(), std::runtime_error) << change;
    }
  }
}

}  // namespace
}  // namespace inlay::test
