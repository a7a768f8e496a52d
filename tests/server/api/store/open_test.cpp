#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "tests/server/api/store/folder_fixture.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;
namespace fs = std::filesystem;

using OpenTest = FolderTest;

TEST_F(OpenTest, MemoryStoresShareNothingAndOpenAPortOnlyForTheirUrl) {
  const Store store = open("memory:");
  store.call("SET", "k", "v");
  EXPECT_TRUE(open("memory:").call("GET", "k").is_nil());
  EXPECT_EQ(info_field(store, "tcp_port"), "0");
  EXPECT_EQ(open(store.url()).call("GET", "k").string(), "v");
  EXPECT_EQ(store.url(), store.url());
}

TEST_F(OpenTest, AForkedChildIsRefusedAMemoryStore) {
  const Store store = open("memory:");
  ForkedProcess child([&](const Line&) {
    try {
      store.call("PING");
    } catch (const UsageError&) {
      return;
    }
    throw std::runtime_error("it was served");
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(OpenTest, AServerGivesItsUrlAndTheLibraryItsVersion) {
  const Server tcp;
  EXPECT_EQ(tcp.url(), "redis://127.0.0.1:" + std::to_string(tcp.port()));
  EXPECT_THAT(open(tcp.url()).call("INFO").string(),
              HasSubstr("inlay_version:" + std::string(version()) + "\r"));
  const Server local({.listen = false, .unixsocket = scratch_.path() / "a b?.sock"});
  EXPECT_EQ(open(local.url()).call("PING").string(), "PONG");
  EXPECT_EQ(Server({.listen = false}).url(), "");
}

TEST_F(OpenTest, MakesANestedFolderAndKeepsItsData) {
  open(url_ + "/a/b%20c/").call("SET", "k", "v");
  EXPECT_EQ(open("file://" + folder_ + "/a/b c").call("GET", "k").string(), "v");
  EXPECT_EQ(open("FILE://localhost" + folder_ + "/a/b c\n").call("GET", "k").string(), "v");
  EXPECT_FALSE(fs::exists(folder_ + "/a/b c/inlay.sock"));
  EXPECT_FALSE(fs::exists(folder_ + "/a/b c/inlay.shm"));
}

TEST_F(OpenTest, RefusesAUrlThatDoesNotParse) {
  for (const char* url :
       {"", "/var/data", "file:", "file://", "file://host/data", "file:/a?b=c", "file:/a%zz",
        "file:/a%", "file:/a%00b", "memory:x", "ftp://x", "redis:"}) {
    EXPECT_THAT([&] { open(url); }, throws_with<UsageError>("malformed URL")) << url;
  }
}

TEST_F(OpenTest, RefusesDirectivesThatWouldBreakSharing) {
  const Store owner = open(url_);
  for (const char* line : {"appendonly no", "dir /tmp", "unixsocket x", "unixsocketperm 777",
                           "maxmemory lots", "maxmemory \"1"}) {
    EXPECT_THROW(open(url_, {.directives = {line}}), StartError) << line;
  }
  EXPECT_THROW(open("memory:", {.directives = {"dir " + folder_}}), StartError);
}

TEST_F(OpenTest, TheSecondOpenJoinsThroughAPrivateSocket) {
  const Store first = open(url_);
  const Store second = open(url_);
  EXPECT_EQ(first.call("INCR", "n").integer(), 1);
  EXPECT_EQ(second.call("INCR", "n").integer(), 2);
  EXPECT_THAT(first.call("CLIENT", "INFO").string(), HasSubstr("addr=in-process"));
  EXPECT_THAT(second.call("CLIENT", "INFO").string(), HasSubstr("inlay.sock"));
  EXPECT_EQ(info_field(first, "tcp_port"), "0");
  EXPECT_EQ(fs::status(folder_ + "/inlay.sock").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(second.url(), "unix://" + folder_ + "/inlay.sock");
  EXPECT_EQ(SocketClient::over_unix_socket(folder_ + "/inlay.sock").ask("GET n"), "2");
}

TEST_F(OpenTest, APathMayBeLongerThanASocketsAddress) {
  const std::string url = url_ + "/" + std::string(200, 'x') + "/" + std::string(200, 'y');
  const Store first = open(url);
  const Store second = open(url);
  first.call("SET", "k", "v");
  const std::string address = second.url();
  first.close();
  EXPECT_EQ(second.call("GET", "k").string(), "v");
  EXPECT_EQ(Client::connect(address).call("GET", "k").string(), "v");
}

TEST_F(OpenTest, APortIsOpenedOnRequestAndItsPasswordIsNotAskedOfAJoinedProcess) {
  const OpenOptions options{.directives = {"requirepass secret"}, .port = 0};
  const Store first = open(url_, options);
  const Store second = open(url_, options);
  EXPECT_EQ(second.call("INCR", "n").integer(), 1);
  ASSERT_THAT(second.url(), StartsWith("redis://127.0.0.1:"));
  Client outsider = Client::connect(second.url());
  EXPECT_TRUE(outsider.call("INLAY.JOIN", 1).is_error());
  EXPECT_THAT(outsider.call("GET", "n").string(), StartsWith("NOAUTH"));
}

TEST_F(OpenTest, RefusesAFolderOfAnotherUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
  fs::create_directory(folder_);
  ASSERT_EQ(::chown(folder_.c_str(), 12345, 12345), 0);
  EXPECT_THAT([&] { open(url_); }, throws_with<StartError>("belongs to user 12345"));
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(OpenTest, RefusesAFileInPlaceOfTheFolder) {
  std::ofstream(folder_) << "text";
  EXPECT_THAT([&] { open(url_); }, throws_with<StartError>(folder_));
}

TEST_F(OpenTest, AnOwnerAndAJoinerOfDifferentVersionsRefuseEachOther) {
  {
    const Store owner = open(url_);
    EXPECT_THAT(Client::connect(owner.url()).call("INLAY.JOIN", 999).string(),
                StartsWith("INCOMPATIBLE it runs Inlay " + std::string(version())));
  }
  const Server other({.listen = false, .unixsocket = "inlay.sock", .dir = folder_});
  EXPECT_THAT([&] { open(url_); }, throws_with<StartError>("process " + std::to_string(::getpid()) +
                                                           ", is incompatible"));
}

TEST_F(OpenTest, AServerAndAStoreExcludeEachOther) {
  {
    const Store store = open(url_);
    EXPECT_THAT([&] { Server({.listen = false, .dir = folder_}); },
                throws_with<StartError>("in use"));
  }
  const Server server({.listen = false, .dir = folder_});
  EXPECT_THAT([&] { open(url_, {.timeouts = {.connect_timeout = 50ms}}); },
              throws_with<ConnectionError>("process " + std::to_string(::getpid()) +
                                           ", does not share it"));
}

TEST_F(OpenTest, ADeletedFolderIsNotMadeAgainByAHandOver) {
  const Store first = open(url_);
  const Store second = open(url_);
  fs::remove_all(folder_);
  EXPECT_THROW(first.close(), SaveError);
  EXPECT_THAT([&] { second.call("PING"); }, throws_with<ConnectionError>("deleted or moved"));
  EXPECT_FALSE(fs::exists(folder_));
}

}  // namespace
}  // namespace inlay::test
