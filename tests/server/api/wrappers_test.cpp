// inlay-server, started in the ways that tools and init scripts start redis-server.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/socket_address.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class WrappersTest : public ::testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder.path() / name; }
  pid_t pid_in_file() const {
    pid_t pid = 0;
    std::ifstream(path("redis.pid")) >> pid;
    return pid;
  }

  ScratchFolder folder;
  std::string dir = folder.path();
};

TEST_F(WrappersTest, ADaemonIsReadyWhenItsParentReturns) {
  std::ofstream(path("redis.conf"))
      << "daemonize yes\nport 0\nsave 900 1\nslave-read-only yes\nlist-max-ziplist-entries 512\n"
      << "list-max-ziplist-value 64\nlogfile redis.log\npidfile redis.pid\nunixsocket "
         "redis.socket\n"
      << "dir " << dir;
  ChildProcess parent({INLAY_SERVER_PATH, path("redis.conf")});
  ASSERT_EQ(parent.wait(), 0) << parent.output();

  SocketClient client = SocketClient::over_unix_socket(path("redis.socket"));
  const pid_t daemon = pid_in_file();
  EXPECT_THAT(client.ask("INFO server"), HasSubstr("process_id:" + std::to_string(daemon) + "\r"));
  EXPECT_EQ(getsid(daemon), daemon);
  client.send({"SHUTDOWN"});
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_TRUE(std::filesystem::exists(path("dump.rdb")));
}

TEST_F(WrappersTest, ADaemonThatCannotStartSaysSoAndLeavesThePidFileAlone) {
  const ServerProcess holder({"--pidfile", path("redis.pid")});
  const std::string port = std::to_string(holder.port());
  ChildProcess parent({INLAY_SERVER_PATH, "--daemonize", "yes", "--port", port, "--dir", dir,
                       "--pidfile", path("redis.pid")});
  EXPECT_EQ(parent.wait(), 1);
  EXPECT_THAT(parent.output(), HasSubstr("# Warning: Could not create server TCP listening socket "
                                         "127.0.0.1:" +
                                         port + ": bind: Address already in use\n"));
  EXPECT_EQ(pid_in_file(), holder.pid());
}

TEST_F(WrappersTest, ThePidFileGoesWithTheServer) {
  ServerProcess server({"--pidfile", path("redis.pid")});
  EXPECT_EQ(pid_in_file(), server.pid());
  EXPECT_EQ(server.stop(SIGINT), 0);
  EXPECT_FALSE(std::filesystem::exists(path("redis.pid")));
}

TEST_F(WrappersTest, LogsThatEachListenerIsReady) {
  ServerProcess server({"--unixsocket", path("redis.socket"), "--listen-tcp", "yes"});
  EXPECT_EQ(server.stop(SIGTERM), 0);
  EXPECT_THAT(server.output(), HasSubstr(" * Ready to accept connections tcp\n"));
  EXPECT_THAT(server.output(), HasSubstr(" * Ready to accept connections unix\n"));
  EXPECT_THAT(server.output(), HasSubstr("ready to exit"));
}

TEST_F(WrappersTest, ABadSettingIsAFatalConfigError) {
  for (const char* flag : {"--maxmemory lots", "--rename-command nothing other",
                           "--rename-command get set", "--daemonize yes"}) {
    ChildProcess server({INLAY_SERVER_PATH, "--port", "0", "--dir", dir, "--loglevel", "nothing",
                         "--exit-with-parent", "yes", flag});
    EXPECT_EQ(server.wait(), 1) << flag;
    EXPECT_THAT(server.output(), StartsWith("*** FATAL CONFIG FILE ERROR")) << flag;
  }
}

TEST_F(WrappersTest, StandardInputComesBetweenTheFileAndTheFlags) {
  std::ofstream(path("redis.conf")) << "timeout 1\nmaxclients 1\ndatabases 1\n";
  for (const std::string arguments :
       {R"("$1" - --databases 3)", R"("$1" --databases 3 --save -)"}) {
    ChildProcess shell({"sh", "-c",
                        R"(printf 'maxclients 2\ndatabases 2' | "$0" --print-config )" + arguments,
                        INLAY_SERVER_PATH, path("redis.conf")});
    EXPECT_EQ(shell.wait(), 0) << shell.output();
    EXPECT_THAT(shell.output(), HasSubstr("\ntimeout 1\ndatabases 3\nmaxclients 2\n"));
  }
}

TEST_F(WrappersTest, TellsSystemdThatItIsReadyAndThatItStops) {
  const detail::Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto address = detail::SocketAddress::of_path(path("notify"));
  ASSERT_EQ(bind(manager.get(), &address.any, address.size), 0);
  const auto next_message = [&] {
    std::array<char, 64> text{};
    recv(manager.get(), text.data(), text.size() - 1, MSG_DONTWAIT);
    return std::string(text.data());
  };

  ChildProcess server({"env", "NOTIFY_SOCKET=" + path("notify"), INLAY_SERVER_PATH, "--port", "0",
                       "--dir", dir, "--supervised", "systemd"});
  server.await_line("ready port=");
  EXPECT_EQ(server.stop(SIGTERM), 0);
  EXPECT_EQ(next_message(), "READY=1\n");
  EXPECT_EQ(next_message(), "STOPPING=1\n");
}

TEST_F(WrappersTest, ARenamedCommandHasOnlyItsNewName) {
  const std::string secret(40, 'x');
  const ServerProcess server({"--rename-command", "CONFIG", secret, "--rename-command", "FLUSHALL",
                              "", "--rename-command", "GET", "Fetch"});
  SocketClient client(server.port());
  client.ask("SET k v");
  EXPECT_EQ(client.ask("fetch k"), "v");
  EXPECT_THAT(client.ask("GET k"), HasSubstr("unknown command 'GET'"));
  EXPECT_THAT(client.ask("FLUSHALL"), HasSubstr("unknown command"));
  EXPECT_THAT(client.ask("CONFIG GET timeout"), HasSubstr("unknown command"));
  EXPECT_EQ(client.ask(secret + " GET timeout"), "[timeout, 0]");
  EXPECT_THAT(plain(client.call({"EVAL", "return redis.call('flushall')", "0"})),
              HasSubstr("Unknown Redis command"));
  EXPECT_EQ(client.ask("COMMAND LIST FILTERBY PATTERN flush*"), "[flushdb]");
  EXPECT_EQ(client.ask("ACL SETUSER default -get -flushall"), "OK");
  EXPECT_THAT(client.ask("FETCH k"), HasSubstr("NOPERM"));
}

TEST_F(WrappersTest, TheAofOutlastsARename) {
  {
    const ServerProcess server(
        {"--dir", dir, "--appendonly", "yes", "--rename-command", "RPUSH", "ADD"});
    EXPECT_EQ(SocketClient(server.port()).ask("ADD list a"), "1");
  }
  const ServerProcess server(
      {"--dir", dir, "--appendonly", "yes", "--rename-command", "RPUSH", ""});
  EXPECT_EQ(SocketClient(server.port()).ask("LRANGE list 0 -1"), "[a]");
}

}  // namespace
}  // namespace inlay::test
