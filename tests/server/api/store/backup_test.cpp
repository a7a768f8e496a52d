#include <filesystem>
#include <fstream>

#include "tests/server/api/store/folder_fixture.hpp"
#include "tests/support/server_process.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
namespace fs = std::filesystem;

class StoreBackupTest : public FolderTest {
 protected:
  static void fill(const Store& store) {
    store.connect().pipeline(
        {{"SET", "plain", "old"},
         {"SET", "timed", "v", "PXAT", "99999999999999"},
         {"XADD", "stream", "1-1", "f", "v"},
         {"FUNCTION", "LOAD",
          "#!lua name=a\nredis.register_function('f', function() return 1 end)"},
         {"SELECT", "3"},
         {"RPUSH", "list", "a", "b"}});
  }
  static void change(const Store& store) {
    store.pipeline({{"SET", "plain", "new"}, {"SET", "later", "v"}, {"FUNCTION", "FLUSH"}});
  }
  static void expect_filled(const Store& store) {
    std::string found;
    for (const Reply& reply : store.connect().pipeline({{"DBSIZE"},
                                                        {"GET", "plain"},
                                                        {"PEXPIRETIME", "timed"},
                                                        {"XLEN", "stream"},
                                                        {"FCALL", "f", "0"},
                                                        {"SELECT", "3"},
                                                        {"LLEN", "list"}})) {
      found += reply.to_string() + " ";
    }
    EXPECT_EQ(found, "3 \"old\" 99999999999999 1 1 OK 2 ");
  }

  // The output without its line end.
  static std::string run(std::vector<std::string> arguments, int status = 0) {
    arguments.insert(arguments.begin(), INLAY_SERVER_PATH);
    ChildProcess program(arguments);
    EXPECT_EQ(program.wait(), status) << program.output();
    return program.output().substr(0, program.output().find('\n'));
  }
};

TEST_F(StoreBackupTest, AJoinedProcessBacksUpAndRestoresAndTheResultSurvivesAKill) {
  OwnerProcess owner(url_);
  const Store store = open(url_);
  fill(store);
  const std::string backup = store.backup();
  EXPECT_THAT(backup, StartsWith(folder_ + "/backups/manual-"));
  change(store);
  EXPECT_NE(store.backup(), backup);
  store.restore(backup);
  expect_filled(store);
  owner.kill();
  expect_filled(store);

  const Store memory = open("memory:");
  memory.restore(backup);
  expect_filled(memory);
  EXPECT_THROW(memory.backup(), UsageError);
}

TEST_F(StoreBackupTest, ABackupGoesToTheBackupDir) {
  const std::string elsewhere = scratch_.path() / "elsewhere";
  const Store store = open(url_, {.directives = {"backup-dir " + elsewhere}});
  EXPECT_THAT(store.backup(), StartsWith(elsewhere + "/manual-"));
}

TEST_F(StoreBackupTest, ASnapshotThatCannotBeSavedFailsTheBackup) {
  const Store store = open(url_);
  fs::create_directories(folder_ + "/dump.rdb/in the way");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { store.backup(); }, throws_with<Error>("cannot back up"));
  }
}

TEST_F(StoreBackupTest, ABackupThatCannotBeRestoredChangesNothing) {
  const Store store = open(url_);
  store.call("SET", "large", std::string(1000, 'x'));
  const std::string damaged = store.backup();
  fs::resize_file(damaged, fs::file_size(damaged) - 12);
  store.call("DEL", "large");
  fill(store);
  for (const std::string& path : {damaged, folder_ + "/missing.rdb", folder_}) {
    EXPECT_THAT([&] { store.restore(path); }, throws_with<Error>("cannot restore " + path));
  }
  const Store narrow = open("memory:", {.directives = {"databases 2"}});
  EXPECT_THROW(narrow.restore(store.backup()), Error);
  expect_filled(store);
  store.close();
  EXPECT_THAT(run({"--restore", damaged, folder_}, 1), HasSubstr("cannot restore"));
  expect_filled(open(url_));
}

TEST_F(StoreBackupTest, TheCommandLineWorksOnALiveFolder) {
  const Store store = open(url_);
  fill(store);
  const std::string backup = run({"--backup", folder_});
  change(store);
  run({"--restore", backup, url_});
  expect_filled(store);
}

TEST_F(StoreBackupTest, TheCommandLineRestoresAClosedFolderThatIsDamaged) {
  fill(open(url_));
  const std::string backup = run({"--backup", folder_});
  change(open(url_));
  std::ofstream(folder_ + "/appendonlydir/appendonly.aof.manifest") << "nonsense";
  EXPECT_THROW(open(url_), StartError);
  run({"--restore", backup, folder_});
  expect_filled(open(url_));
  EXPECT_TRUE(fs::exists(folder_ + "/appendonlydir.set-aside-1"));
}

TEST_F(StoreBackupTest, TheCommandLineTakesDirectivesAndRefusesMistakes) {
  fill(open(url_, {.directives = {"appenddirname log"}}));
  const std::string backup = run({"--backup", folder_, "--appenddirname", "log"});
  const std::string other = scratch_.path() / "new folder";
  run({"--restore", backup, other, "--dbfilename", "data.rdb"});
  expect_filled(open("file:" + other, {.directives = {"dbfilename data.rdb"}}));

  EXPECT_THAT(run({"--backup"}, 1), HasSubstr("usage"));
  EXPECT_THAT(run({"--restore", backup}, 1), HasSubstr("usage"));
  EXPECT_THAT(run({"--backup", folder_ + "-typo"}, 1), HasSubstr("no data"));
  EXPECT_FALSE(fs::exists(folder_ + "-typo"));
}

}  // namespace
}  // namespace inlay::test
