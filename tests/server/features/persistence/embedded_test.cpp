// The public API on the real disk.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "inlay/server.hpp"
#include "storage/files/file_system.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class EmbeddedTest : public testing::Test {
 protected:
  static std::string setting(const Options& options, const char* name) {
    return Server(options).connect().call("CONFIG", "GET", name).array()[1].string();
  }

  ScratchFolder scratch_;
  std::string dir_ = scratch_.path() / "nested" / "data";
};

TEST_F(EmbeddedTest, AFolderAloneHasEveryAcknowledgedWriteInItsFiles) {
  const Server server({.dir = dir_});
  Client client = server.connect();
  for (int i = 0; i < 1000; ++i) client.call("SET", i, i);
  const fs::path copy = scratch_.path() / "copy";
  fs::copy(dir_, copy, fs::copy_options::recursive);
  EXPECT_EQ(Server({.dir = copy}).connect().call("DBSIZE").integer(), 1000);
}

TEST_F(EmbeddedTest, TheAofIsOnUnlessSaveOrAppendonlyIsGiven) {
  EXPECT_EQ(setting({}, "appendonly"), "no");
  EXPECT_EQ(setting({.directives = {"dir " + dir_}}, "appendonly"), "yes");
  EXPECT_EQ(setting({.directives = {"dir " + dir_}}, "save"), "3600 1 300 100 60 10000");
  EXPECT_EQ(setting({.dir = dir_}, "appendfsync"), "everysec");
  EXPECT_EQ(setting({.dir = dir_, .appendonly = false}, "appendonly"), "no");
  EXPECT_EQ(setting({.dir = dir_, .directives = {"appendonly no"}}, "appendonly"), "no");
  EXPECT_EQ(setting({.dir = dir_, .directives = {"save 60 1"}}, "appendonly"), "no");
  EXPECT_EQ(setting({.dir = dir_, .directives = {"save \"\""}}, "appendonly"), "no");
  EXPECT_EQ(setting({.dir = dir_, .appendonly = true, .directives = {"save 60 1"}}, "appendonly"),
            "yes");
}

TEST_F(EmbeddedTest, AFolderWithOnlyASnapshotOpensWhole) {
  Server({.dir = dir_, .appendonly = false}).connect().call("SET", "k", "v");
  EXPECT_EQ(Server({.dir = dir_}).connect().call("GET", "k").string(), "v");
}

TEST_F(EmbeddedTest, SettingsThatCannotWorkAreRefused) {
  EXPECT_THAT([] { Server({.appendonly = true}); }, ThrowsMessage<StartError>(HasSubstr("`dir`")));
  EXPECT_THAT([] { Server({.directives = {"backup-command true"}}); },
              ThrowsMessage<StartError>(HasSubstr("on_daily_backup")));
}

TEST_F(EmbeddedTest, CloseSavesAndFreesTheFolder) {
  Server server({.dir = dir_, .appendonly = false});
  Client client = server.connect();
  client.call("SET", "k", "v");
  server.close();
  server.close();
  EXPECT_THROW(client.call("PING"), ConnectionError);
  EXPECT_EQ(Server({.dir = dir_}).connect().call("GET", "k").string(), "v");
}

TEST_F(EmbeddedTest, CloseReportsAFailedSaveAndStopsAllTheSame) {
  for (const bool appendonly : {true, false}) {
    Server server({.dir = dir_, .appendonly = appendonly});
    Client client = server.connect();
    client.call("SET", "k", "v");
    fs::remove_all(dir_);
    EXPECT_THAT([&] { server.close(); }, ThrowsMessage<SaveError>(HasSubstr(dir_)));
    EXPECT_THROW(client.call("PING"), ConnectionError);
    EXPECT_NO_THROW(server.close());
  }
}

TEST_F(EmbeddedTest, LogsToTheFileAndTheCallback) {
  std::string lines;
  Server({.dir = dir_,
          .directives = {"logfile inlay.log"},
          .log = [&](LogLevel, std::string_view line) { lines += line; }})
      .close();
  EXPECT_THAT(lines, HasSubstr("DB saved on disk"));
  EXPECT_THAT(detail::read_file(*detail::real_file_system(), dir_ + "/inlay.log"),
              HasSubstr(" * DB saved on disk\n"));
}

TEST_F(EmbeddedTest, EverythingThatItMakesIsForItsOwnerAlone) {
  Server({.dir = dir_, .directives = {"logfile inlay.log", "backup-dir ../backups/app"}}).close();
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(scratch_.path())) {
    files += entry.is_regular_file() ? 1 : 0;
    EXPECT_EQ(entry.status().permissions(),
              static_cast<fs::perms>(entry.is_directory() ? 0700 : 0600))
        << entry;
  }
  EXPECT_EQ(files, 8);
}

TEST_F(EmbeddedTest, AFolderThatCannotBeSyncedIsNoFailure) {
  EXPECT_NO_THROW(detail::real_file_system()->sync_folder("/proc"));  // Its fsync gives EINVAL.
}

TEST_F(EmbeddedTest, ALockedFolderIsRefusedBeforeASocketOrALogIsOpened) {
  const Server owner({.dir = dir_});
  const Options same_port{.port = owner.port(), .dir = dir_, .directives = {"logfile second.log"}};
  EXPECT_THAT([&] { const Server second(same_port); },
              ThrowsMessage<StartError>(HasSubstr("in use by another server")));
  EXPECT_FALSE(fs::exists(dir_ + "/second.log"));
}

TEST_F(EmbeddedTest, EachWinnerOfARaceForTheFolderHasItsUnixSocket) {
  const std::string socket = scratch_.path() / "socket";
  const Options options{.listen = false, .unixsocket = socket, .dir = dir_, .appendonly = false};
  const auto own_it_five_times = [&] {
    for (int wins = 0; wins < 5;) {
      try {
        const Server server(options);
        SocketClient::over_unix_socket(socket).ask("RPUSH wins x");
        ++wins;
      } catch (const StartError& error) {
        ASSERT_THAT(error.what(), HasSubstr("in use by another server"));
        std::this_thread::yield();
      }
    }
  };
  {
    const std::jthread first(own_it_five_times);
    const std::jthread second(own_it_five_times);
    own_it_five_times();
  }
  EXPECT_EQ(Server(options).connect().call("LLEN", "wins").integer(), 15);
}

TEST(ValkeyAofTest, AFarFieldDeadlineIsBroughtForward) {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "appendonly.aof")
      << encode_command({"HSET", "h", "f", "v"})
      << encode_command({"HPEXPIREAT", "h", "9223372036854775807", "FIELDS", "1", "f"});
  const Server server({.listen = false, .dir = folder.path()});
  EXPECT_EQ(server.connect().call("HPEXPIRETIME", "h", "FIELDS", 1, "f").to_string(),
            "[281474976710655]");
}

}  // namespace
}  // namespace inlay::test
