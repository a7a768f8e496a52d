// What a server starts from, when its files are whole and when they are damaged.

#include <fmt/core.h>

#include <initializer_list>
#include <string>

#include "tests/support/disk_server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

constexpr std::string_view kRecover = "appendonly yes\nrecover-damaged yes\nbackup-dir /backups";
constexpr const char* kManifest = "/data/appendonlydir/appendonly.aof.manifest";

std::string log_of(std::initializer_list<Names> commands) {
  std::string bytes;
  for (const Names& command : commands) bytes += encode_command(command);
  return bytes;
}

class RecoveryTest : public testing::Test {
 protected:
  void put_log(std::string_view increment) {
    disk_->put(kManifest, "file appendonly.aof.1.incr.aof seq 1 type i\n");
    disk_->put(kIncrement, increment);
  }
  // Returns the file as damaged.
  std::string damage(const std::string& path) {
    std::string bytes = disk_->get(path);
    bytes[bytes.size() - 10] ^= 1;
    disk_->put(path, bytes);
    return bytes;
  }
  std::string loaded(std::string_view directives = kSyncedAof) {
    return DiskServer(disk_, directives).contents();
  }

  Disk disk_ = new_disk();
};

TEST_F(RecoveryTest, AFirstAofStartsFromTheSnapshot) {
  disk_->put(kSnapshot, snapshot_of("SET k v"));
  EXPECT_EQ(loaded(), "0:k=v ");
  disk_->remove(kSnapshot);
  EXPECT_EQ(loaded(), "0:k=v ");
}

TEST_F(RecoveryTest, AnAofIsLoadedButNotChangedWhileItIsOff) {
  const std::string torn = log_of({{"SET", "k", "v"}}) + "*3\r\n$";
  put_log(torn);
  EXPECT_EQ(loaded("save 1 1"), "0:k=v ");
  EXPECT_EQ(disk_->get(kIncrement), torn);
}

TEST_F(RecoveryTest, ASnapshotLeavesOutWhatHasExpired) {
  disk_->put(kSnapshot, snapshot_of("SET k v EX 10"));
  DiskServer(disk_, "", {.later = 4s}).check("PTTL k", "6000");
  DiskServer late(disk_, "", {.later = 11s});
  late.check("DBSIZE", "0");
  EXPECT_EQ(late.info("rdb_last_load_keys_expired"), "1");
}

TEST_F(RecoveryTest, NothingExpiresDuringReplay) {
  {
    DiskServer server(disk_, kSyncedAof);
    server.given("SET in-base 1 EX 10");
    server.given("BGREWRITEAOF");
    server.settle();
    for (const char* command : {"SET logged 1 EX 10", "SET doomed 1 EX 10", "INCR doomed",
                                "PERSIST in-base", "PERSIST logged"}) {
      server.given(command);
    }
  }
  EXPECT_EQ(DiskServer(disk_, kSyncedAof, {.later = 1h}).contents(), "0:in-base=1 0:logged=1 ");
}

TEST_F(RecoveryTest, FunctionsComeBackFromTheSnapshotAndTheLog) {
  const auto library = [](std::string_view name) {
    return fmt::format("#!lua name={0}\nredis.register_function('{0}', function() return 1 end)",
                       name);
  };
  {
    DiskServer server(disk_, kSyncedAof);
    server.client().call("FUNCTION", "LOAD", library("in_base"));
    server.given("BGREWRITEAOF");
    server.settle();
    server.client().call("FUNCTION", "LOAD", library("logged"));
  }
  DiskServer server(disk_, kSyncedAof);
  server.check("FCALL in_base 0", "1");
  server.check("FCALL logged 0", "1");
}

TEST_F(RecoveryTest, WritesAfterTheRepairOfAnyTornTailSurvive) {
  const std::string whole = log_of({{"SET", "a", "1"}});
  const std::string tail = log_of({{"MULTI"}, {"INCR", "a"}, {"INCR", "b"}, {"EXEC"}});
  for (std::size_t size = 1; size < tail.size(); size += 3) {
    disk_ = new_disk();
    put_log(whole + tail.substr(0, size));
    DiskServer server(disk_, kSyncedAof);
    server.given("SET z 1");
    ASSERT_EQ(DiskServer(disk_->after_power_loss(), kSyncedAof).contents(), "0:a=1 0:z=1 ") << size;
    ASSERT_EQ(disk_->get(fmt::format("{}.torn-{}", kIncrement, whole.size())),
              tail.substr(0, size));
  }
}

TEST_F(RecoveryTest, ATornTailCanBeMadeToRefuseTheStart) {
  put_log("*1\r\n$4\r\nPI");
  EXPECT_TRUE(mentions(start_refusal(disk_, "appendonly yes\naof-load-truncated no"),
                       {kIncrement, "aof-load-truncated", "offset 0"}));
  EXPECT_EQ(disk_->get(kIncrement).size(), 10U);
}

TEST_F(RecoveryTest, AFullDiskDoesNotKeepATornLogFromLoading) {
  put_log(log_of({{"SET", "k", "v"}}) + "*3\r\n$");
  fail_on(*disk_, Action::write);
  EXPECT_EQ(loaded(), "0:k=v ");
}

TEST_F(RecoveryTest, ATearBeforeLaterWritesIsDamage) {
  disk_->put(kManifest, "file one seq 1 type i\nfile two seq 2 type i\n");
  disk_->put("/data/appendonlydir/one", log_of({{"SET", "k", "v"}}) + "*3\r\n$");
  disk_->put("/data/appendonlydir/two", log_of({{"DEL", "k"}}));
  EXPECT_TRUE(
      mentions(start_refusal(disk_, kSyncedAof), {"appendonlydir/one is damaged", "offset 27"}));
  disk_->put("/data/appendonlydir/two", "");
  EXPECT_EQ(loaded(), "0:k=v ");
}

TEST_F(RecoveryTest, LoadsABaseOfCommandsAndStartsEachFileInDatabaseZero) {
  disk_->put(kManifest,
             "file base.aof seq 1 type b\nfile gone seq 1 type h\nfile \"an incr\" seq 2 type i\n");
  disk_->put("/data/appendonlydir/base.aof", log_of({{"SELECT", "1"}, {"RPUSH", "l", "a", "b"}}));
  disk_->put("/data/appendonlydir/an incr", "#TS:1\r\n" + log_of({{"set", "k", "v"}}));
  EXPECT_EQ(loaded(), "0:k=v 1:l=[a, b] ");
}

TEST_F(RecoveryTest, TakesOverASingleFileAofAndKeepsIt) {
  const std::string old = snapshot_of("SET n 1") + log_of({{"INCR", "n"}}) + "*2\r\n";
  disk_->put("/data/appendonly.aof", old);
  DiskServer(disk_, kSyncedAof).check("INCR n", "3");
  EXPECT_EQ(loaded(), "0:n=3 ");
  EXPECT_EQ(disk_->get("/data/appendonly.aof.set-aside-1"), old);
}

TEST_F(RecoveryTest, DamageInsideTheAofNamesTheFileTheOffsetAndTheWayOut) {
  const std::string bytes = log_of({{"SET", "k", "v"}}) + "junk" + log_of({{"DEL", "k"}});
  put_log(bytes);
  const std::size_t before = disk_->operation_count();
  EXPECT_TRUE(mentions(start_refusal(disk_, "appendonly yes\nsave 1 1"),
                       {kIncrement, "offset 27", "cut it to 27 bytes", "`recover-damaged yes`"}));
  EXPECT_EQ(disk_->operation_count(), before);

  disk_->put(kIncrement, bytes.substr(0, 27));
  EXPECT_EQ(loaded(), "0:k=v ");
}

TEST_F(RecoveryTest, ALostPartOfTheAofRefusesTheStart) {
  DiskServer(disk_, kSyncedAof).given("SET k v");
  for (const char* path : {kManifest, kBase, kIncrement}) {
    const Disk copy = disk_->after_crash();
    copy->remove(path);
    EXPECT_TRUE(mentions(start_refusal(copy, kSyncedAof), {path, "missing"}));
  }
  disk_->put(kBase, "");
  EXPECT_TRUE(mentions(start_refusal(disk_, kSyncedAof), {kBase, "empty"}));
}

TEST_F(RecoveryTest, ACommandThatCannotBeReplayedIsNeverDropped) {
  disk_->put(kSnapshot, snapshot_of("SET k v"));
  put_log(log_of({{"SET", "k", "v"}, {"TS.ADD", "series", "1", "1"}}));
  EXPECT_TRUE(mentions(start_refusal(disk_, kRecover), {kIncrement, "TS.ADD", "offset 27"}));
}

TEST_F(RecoveryTest, ADamagedSnapshotRefusesTheStartAndStays) {
  disk_->put(kSnapshot, snapshot_of("SET k value"));
  const std::string bytes = damage(kSnapshot);
  EXPECT_TRUE(mentions(start_refusal(disk_, "save 1 1"), {kSnapshot, "offset", "recover-damaged"}));
  EXPECT_TRUE(mentions(start_refusal(disk_, kRecover), {"no good snapshot or backup"}));
  EXPECT_EQ(disk_->list("/data"), Names{"dump.rdb"});
  EXPECT_EQ(disk_->get(kSnapshot), bytes);
}

TEST_F(RecoveryTest, RecoversFromTheSnapshotAndSetsTheAofAside) {
  disk_->put(kSnapshot, snapshot_of("SET from snapshot"));
  const std::string bytes = log_of({{"SET", "partly", "loaded"}}) + "junk\r\n";
  put_log(bytes);
  DiskServer(disk_, kRecover).given("SET then more");
  EXPECT_EQ(loaded(), "0:from=snapshot 0:then=more ");
  EXPECT_EQ(disk_->get("/data/appendonlydir.set-aside-1/appendonly.aof.1.incr.aof"), bytes);
}

TEST_F(RecoveryTest, RecoversFromTheNewestBackupThatIsGood) {
  disk_->put("/backups/daily-2029-12-30.rdb", snapshot_of("SET from older"));
  disk_->put("/backups/hourly-2029-12-31T07.rdb", snapshot_of("SET from good"));
  disk_->put("/backups/hourly-2029-12-31T08.rdb", snapshot_of("SET from damaged"));
  disk_->put(kSnapshot, snapshot_of("SET from snapshot"));
  damage("/backups/hourly-2029-12-31T08.rdb");
  const std::string bytes = damage(kSnapshot);
  EXPECT_EQ(loaded("recover-damaged yes\nbackup-dir /backups"), "0:from=good ");
  EXPECT_EQ(disk_->get("/data/dump.rdb.set-aside-1"), bytes);
}

TEST_F(RecoveryTest, AnEmptyFolderIsFilledFromABackupOnlyOnRequest) {
  disk_->put("/backups/daily-2029-12-30.rdb", snapshot_of("SET from backup"));
  for (const char* directives : {"backup-dir /backups", "backup-dir /backups\nappendonly yes"}) {
    EXPECT_TRUE(
        mentions(start_refusal(disk_, directives),
                 {"/backups/daily-2029-12-30.rdb", "`recover-damaged yes`", "start empty"}));
  }
  EXPECT_EQ(disk_->list("/data"), Names{});
  EXPECT_EQ(disk_->list("/backups"), Names{"daily-2029-12-30.rdb"});
  EXPECT_EQ(loaded(kRecover), "0:from=backup ");
}

TEST_F(RecoveryTest, PrefersABackupThatIsNewerThanTheSnapshot) {
  {
    DiskServer server(disk_, "backup-dir /backups", {.later = 2h});
    server.settle();
    server.given("SET from backup");
    server.advance(1h);
  }
  disk_->put(kSnapshot, snapshot_of("SET from snapshot"));
  put_log("junk\r\n");
  EXPECT_EQ(loaded(kRecover), "0:from=backup ");
}

TEST_F(RecoveryTest, APowerLossDuringRecoveryNeverLeadsToAnEmptyStart) {
  disk_->put("/backups/daily-2029-12-30.rdb", snapshot_of("SET from backup"));
  disk_->put(kSnapshot, "REDIS0010 junk");
  put_log("junk\r\n");
  constexpr std::string_view kRecoverOnly =
      "appendonly yes\nrecover-damaged yes\nbackup-dir /backups\n"
      "backup-keep-hourly 0\nbackup-keep-daily 0";
  std::vector<Disk> images;
  disk_->set_fault([&](const MemoryFileSystem::Operation& operation) {
    images.push_back(disk_->after_power_loss(operation.number));
    return std::optional<std::errc>();
  });
  EXPECT_EQ(loaded(kRecoverOnly), "0:from=backup ");
  ASSERT_GT(images.size(), 20U);
  for (const Disk& image : images) {
    EXPECT_EQ(DiskServer(image, kRecoverOnly).contents(), "0:from=backup ");
  }
}

}  // namespace
}  // namespace inlay::test
