// The data folder: making it, locking it, losing it, and moving to another.

#include <string>

#include "server/core/engine.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

constexpr std::string_view kAof = "appendonly yes";

class FolderTest : public testing::Test {
 protected:
  std::string survivors(std::string_view directives = "") {
    return DiskServer(disk_->after_power_loss(), directives).contents();
  }

  Disk disk_ = new_disk();
};

TEST_F(FolderTest, ANestedDirIsMadeDurably) {
  DiskServer(disk_, "dir /a/b/c\nappendonly yes\nbackup-dir /d/e/f").given("SET k v");
  EXPECT_EQ(survivors("dir /a/b/c"), "0:k=v ");
  EXPECT_TRUE(disk_->after_power_loss()->exists("/d/e/f/daily-2030-01-01.rdb"));
}

TEST_F(FolderTest, TheAofIsRefusedWithoutADir) {
  const std::size_t before = disk_->operation_count();
  EXPECT_TRUE(mentions(start_refusal(disk_, "dir \"\"\nappendonly yes"), {"needs a `dir`"}));
  DiskServer server(disk_, "dir \"\"");
  EXPECT_TRUE(mentions(server.ask("CONFIG SET appendonly yes"), {"needs a `dir`"}));
  EXPECT_TRUE(mentions(server.ask("BGREWRITEAOF"), {"needs a `dir`"}));
  EXPECT_EQ(disk_->operation_count(), before);
}

TEST_F(FolderTest, AStartThatFindsTheFolderLockedChangesNothing) {
  const DiskServer owner(disk_, "save 3600 1");
  const std::size_t before = disk_->operation_count();
  EXPECT_TRUE(mentions(start_refusal(disk_, "appendonly yes\nbackup-dir /backups"), {"in use"}));
  EXPECT_EQ(disk_->operation_count(), before);
}

TEST_F(FolderTest, WritesAreRefusedWithinASecondOfItsLossAndUntilItIsMadeAgain) {
  for (const std::string_view directives :
       {kAof, {"save 3600 1"}, {"appendonly yes\nsave 3600 1"}}) {
    SCOPED_TRACE(directives);
    disk_ = new_disk();
    DiskServer server(disk_, directives);
    server.given("SET a 1");
    disk_->remove("/data");
    server.given("SET b 1");
    server.advance(1s);
    EXPECT_TRUE(server.ask("SET refused 1").starts_with("MISCONF"));
    server.advance(5s);
    EXPECT_TRUE(server.logs("/data was deleted or moved"));
    EXPECT_FALSE(disk_->exists("/data"));

    disk_->make_folder("/data");
    server.advance(5s);
    EXPECT_EQ(survivors(), "0:a=1 0:b=1 ");
    server.check("SET c 1", "OK");
    EXPECT_TRUE(mentions(start_refusal(disk_, kAof), {"in use"}));
  }
}

TEST_F(FolderTest, TheFirstWriteAfterAPauseFindsTheLoss) {
  DiskServer server(disk_, kAof);
  server.given("SET a 1");
  server.advance(1h);
  server.advance(1h);
  disk_->remove("/data");
  EXPECT_TRUE(server.ask("SET b 1").starts_with("MISCONF"));
}

TEST_F(FolderTest, NeitherWaitaofNorTheStopTakesALostLogForSafe) {
  DiskServer server(disk_, kAof);
  server.given("SET a 1");
  disk_->remove("/data");
  EXPECT_EQ(server.client()
                .pipeline({{"MULTI"}, {"WAITAOF", "1", "0", "0"}, {"EXEC"}})
                .back()
                .to_string(),
            "[[0, 0]]");

  disk_ = new_disk();
  DiskServer stopping(disk_, kAof);
  stopping.given("SET a 1");
  disk_->remove("/data");
  EXPECT_TRUE(stopping.engine()->close());
}

TEST_F(FolderTest, ADeletedPartOfTheAofIsWrittenAgain) {
  for (const std::string part : {"", "/appendonly.aof.manifest", "/appendonly.aof.1.base.rdb",
                                 "/appendonly.aof.1.incr.aof"}) {
    disk_ = new_disk();
    DiskServer server(disk_, kAof);
    server.given("SET a 1");
    disk_->remove("/data/appendonlydir" + part);
    server.given("SET b 1");
    server.advance(1s);
    EXPECT_EQ(survivors(), "0:a=1 0:b=1 ") << part;
  }
}

TEST_F(FolderTest, AFolderThatTookItsPlaceKeepsItsOwnData) {
  {
    DiskServer first(disk_, "appendonly yes\nsave 3600 1");
    disk_->rename("/data", "/moved");
    DiskServer(disk_, kAof).given("SET from second");
    first.ask("SET from first");
    first.advance(1min);
    EXPECT_TRUE(first.logs("replaced by one with other data"));
  }
  EXPECT_EQ(survivors(), "0:from=second ");
}

TEST_F(FolderTest, AConfigSetThatFailsLeavesEveryFolderAsItWas) {
  DiskServer server(disk_, "enable-protected-configs yes\nsave 3600 1\nbackup-dir /backups");
  server.settle();
  disk_->put("/other/appendonlydir/appendonly.aof.manifest", "junk\n");
  EXPECT_TRUE(mentions(server.ask("CONFIG SET dir /other backup-dir /copies appendonly yes"),
                       {"CONFIG SET failed", "manifest is damaged"}));
  server.settle();
  EXPECT_EQ(server.info("aof_enabled"), "0");
  EXPECT_EQ(server.info("rdb_saves"), "1");
  EXPECT_EQ(disk_->list("/other"), Names{"appendonlydir"});
  EXPECT_EQ(disk_->list("/copies"), Names{});
  EXPECT_TRUE(mentions(start_refusal(disk_, "save 1 1"), {"/data is in use"}));
  EXPECT_TRUE(
      mentions(start_refusal(disk_, "dir /new\nbackup-dir /backups"), {"/backups is in use"}));
  EXPECT_EQ(start_refusal(disk_, "dir /copies\nsave 1 1"), "started");
}

TEST_F(FolderTest, AConfigSetThatFailsKeepsNoLockThatItTook) {
  DiskServer server(disk_, "enable-protected-configs yes");
  const DiskServer other(disk_, "dir /other\nsave 1 1");
  EXPECT_TRUE(mentions(server.ask("CONFIG SET save '1 1' backup-dir /other"), {"in use"}));
  EXPECT_EQ(start_refusal(disk_, "save 1 1"), "started");
}

}  // namespace
}  // namespace inlay::test
