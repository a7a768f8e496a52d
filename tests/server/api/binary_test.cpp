#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "inlay/version.hpp"
#include "server/api/assembly.hpp"
#include "server/config/directive.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

namespace fs = std::filesystem;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string output_of(std::vector<std::string> arguments, int expected_status) {
  arguments.insert(arguments.begin(), INLAY_SERVER_PATH);
  ChildProcess process(arguments);
  EXPECT_EQ(process.wait(), expected_status) << process.output();
  return process.output();
}

class BinaryTest : public ::testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder.path() / name; }
  std::string content_of(const std::string& name) const {
    std::ifstream file(path(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }

  ScratchFolder folder;
  std::string dir = folder.path();
};

TEST_F(BinaryTest, PrintsItsVersionAndEveryFlag) {
  const std::string version = output_of({"--version"}, 0);
  EXPECT_TRUE(version.starts_with("Redis server v=8.8.0 sha=")) << version;
  EXPECT_TRUE(version.ends_with(" inlay=" + std::string(inlay::version()) + "\n")) << version;
  const std::string help = output_of({"--help"}, 0);
  for (const auto& group : detail::standard_registry().directives.effective) {
    for (const auto& directive : group.directives) {
      EXPECT_TRUE(contains(help, "  --" + std::string(directive.name) + " <")) << directive.name;
    }
  }
}

TEST_F(BinaryTest, PrintsItsSettingsButNotThePassword) {
  const std::string text = output_of({"--print-config", "--requirepass", "hunter2"}, 0);
  EXPECT_TRUE(text.starts_with("port 6379\nbind 127.0.0.1\n"));
  EXPECT_FALSE(contains(text, "hunter2"));
}

TEST_F(BinaryTest, AFailedStartNamesItsCause) {
  const ServerProcess holder;
  const std::string port = std::to_string(holder.port());
  EXPECT_EQ(output_of({"--port", port, "--dir", dir, "--logfile", "inlay.log"}, 1),
            "inlay-server: cannot listen on 127.0.0.1:" + port + ": Address already in use\n");
  EXPECT_TRUE(contains(output_of({"--no-such-flag"}, 1), "no-such-flag"));
  EXPECT_TRUE(contains(output_of({path("absent.conf")}, 1), "absent.conf"));
  EXPECT_TRUE(
      contains(output_of({"--port", "0", "--dir", dir, "--logfile", path("no/log")}, 1), "no/log"));
}

TEST_F(BinaryTest, LogsToTheFileAndOnlyAnnouncesItselfOnStandardOutput) {
  std::ofstream(path("redis.conf")) << "hz 100\nlogfile inlay.log\ndir " << dir;
  ServerProcess server({path("redis.conf")});
  EXPECT_EQ(server.stop(SIGTERM), 0);
  EXPECT_EQ(server.output(), "inlay-server ready port=" + std::to_string(server.port()) +
                                 " pid=" + std::to_string(server.pid()) + "\n");
  EXPECT_TRUE(contains(content_of("inlay.log"), "no effect in Inlay: hz\n"));
}

TEST_F(BinaryTest, ASignalSavesAndStopsEvenBehindAPassword) {
  int starts = 0;
  for (const int signal : {SIGTERM, SIGINT, SIGTERM}) {
    ServerProcess server({"--dir", dir, "--save", "3600 1", "--requirepass", "secret"});
    SocketClient client(server.port());
    client.ask("AUTH secret");
    EXPECT_EQ(client.ask("INCR starts"), std::to_string(++starts));
    EXPECT_EQ(server.stop(signal), 0);
    EXPECT_EQ(client.read_to_end(), "");
  }
}

TEST_F(BinaryTest, ASignalTakesTheConfiguredShutdownOptions) {
  ServerProcess server({"--dir", dir, "--save", "3600 1", "--shutdown-on-sigint", "nosave"});
  SocketClient(server.port()).ask("SET key value");
  EXPECT_EQ(server.stop(SIGINT), 0);
  EXPECT_FALSE(fs::exists(path("dump.rdb")));
}

TEST_F(BinaryTest, ASignalDoesNotStopAServerThatCannotSave) {
  ServerProcess server({"--dir", dir, "--save", "3600 1"});
  SocketClient client(server.port());
  client.ask("SET key value");
  fs::create_directories(path("dump.rdb/in the way"));
  server.signal(SIGTERM);
  server.await_line("Still running");
  EXPECT_EQ(client.ask("GET key"), "value");
}

TEST_F(BinaryTest, ASignalStopsABusyScript) {
  ServerProcess server({"--busy-reply-threshold", "1"});
  SocketClient author(server.port());
  author.send({"EVAL", "while true do end", "0"});
  SocketClient(server.port()).ask_until("GET key", "BUSY");
  EXPECT_EQ(server.stop(SIGTERM), 0);
}

TEST_F(BinaryTest, ASignalKeepsHalfAScriptOutOfTheSnapshotAndTheLog) {
  for (const char* appendonly : {"yes", "no"}) {
    const ScratchFolder data;
    const std::vector<std::string> flags = {
        "--dir",  data.path(), "--appendonly",           appendonly,
        "--save", "3600 1",    "--busy-reply-threshold", "1"};
    {
      ServerProcess server(flags);
      SocketClient author(server.port());
      author.ask("SET whole v");
      author.ask("SAVE");
      author.send({"EVAL", "redis.call('SET', 'half', 'v') while true do end", "0"});
      SocketClient(server.port()).ask_until("GET whole", "BUSY");
      // Without the AOF, the final snapshot is missed.
      EXPECT_EQ(server.stop(SIGTERM), std::string_view(appendonly) == "yes" ? 0 : 1);
    }
    const ServerProcess server(flags);
    SocketClient client(server.port());
    EXPECT_EQ(client.ask("GET whole"), "v");
    EXPECT_EQ(client.ask("EXISTS half"), "0");
  }
}

TEST_F(BinaryTest, ShutdownEndsTheProcessAfterTheEarlierReplies) {
  ServerProcess server;
  SocketClient client(server.port());
  client.send_bytes("PING\r\nSHUTDOWN\r\nPING\r\n");
  EXPECT_EQ(client.read_to_end(), "+PONG\r\n");
  EXPECT_EQ(server.wait(), 0);
}

TEST_F(BinaryTest, ExitsWithItsParent) {
  ChildProcess shell(
      {"sh", "-c", R"("$0" --port 0 --save "" --exit-with-parent yes & wait)", INLAY_SERVER_PATH});
  const std::string line = shell.await_line("ready port=");
  SocketClient client(static_cast<std::uint16_t>(std::stoi(line.substr(line.find('=') + 1))));
  EXPECT_EQ(client.ask("PING"), "PONG");
  shell.signal(SIGKILL);
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(BinaryTest, OutlivesTheThreadThatStartedIt) {
  std::optional<ServerProcess> server;
  std::thread([&] { server.emplace(); }).join();
  SocketClient client(server->port());
  for (int i = 0; i < 100; ++i) ASSERT_EQ(client.ask("PING"), "PONG");
}

TEST_F(BinaryTest, PortZeroBesideAUnixSocketOpensNoPort) {
  ChildProcess server(
      {INLAY_SERVER_PATH, "--port", "0", "--unixsocket", path("inlay.sock"), "--save", ""});
  EXPECT_TRUE(contains(server.await_line("ready port="), "port=0 "));
  EXPECT_EQ(SocketClient::over_unix_socket(path("inlay.sock")).ask("CONFIG GET listen-tcp"),
            "[listen-tcp, no]");
}

TEST_F(BinaryTest, AForcedStopThatCannotSaveFails) {
  ServerProcess server({"--dir", dir, "--save", "3600 1", "--shutdown-on-sigterm", "force"});
  fs::create_directories(path("dump.rdb/in the way"));
  EXPECT_EQ(server.stop(SIGTERM), 1);
  EXPECT_TRUE(contains(server.output(), "inlay-server: cannot rename")) << server.output();
}

TEST_F(BinaryTest, ReplacesTheUnixSocketThatACrashLeft) {
  ServerProcess({"--unixsocket", path("inlay.sock")}).stop(SIGKILL);
  ASSERT_TRUE(fs::exists(path("inlay.sock")));
  const ServerProcess server({"--unixsocket", path("inlay.sock")});
  EXPECT_EQ(SocketClient::over_unix_socket(path("inlay.sock")).ask("PING"), "PONG");
}

TEST_F(BinaryTest, RunsTheBackupCommandWithoutAShell) {
  ServerProcess server({"--dir", dir, "--backup-dir", path("backups"), "--backup-command", "echo",
                        "copying", "$HOME;"});
  SocketClient(server.port()).ask("SET key value");
  const std::string line = server.await_line("copying");
  const std::string start = "copying $HOME; ";
  ASSERT_TRUE(line.starts_with(start)) << line;
  EXPECT_TRUE(fs::is_regular_file(line.substr(start.size()))) << line;
}

TEST_F(BinaryTest, ConfigSetMovesThePortOrKeepsTheOldOne) {
  const ServerProcess server;
  const ServerProcess holder;
  SocketClient client(server.port());
  EXPECT_TRUE(contains(client.ask("CONFIG SET timeout 9 port " + std::to_string(holder.port())),
                       "'port') - Unable to listen on this port"));
  EXPECT_EQ(SocketClient(server.port()).ask("CONFIG GET timeout"), "[timeout, 0]");

  const std::uint16_t port = free_port();
  EXPECT_EQ(client.ask("CONFIG SET port " + std::to_string(port)), "OK");
  EXPECT_EQ(SocketClient(port).ask("PING"), "PONG");
  EXPECT_THROW(SocketClient{server.port()}, std::system_error);
}

TEST_F(BinaryTest, ConfigRewriteLastsOverARestart) {
  std::ofstream(path("redis.conf")) << "# Mine\ndir " << dir << "\n";
  {
    const ServerProcess server({path("redis.conf")});
    SocketClient client(server.port());
    client.ask("CONFIG SET maxmemory-policy allkeys-lfu");
    client.ask("ACL SETUSER reader on >secret ~* +get");
    EXPECT_EQ(client.ask("CONFIG REWRITE"), "OK");
  }
  const ServerProcess server({path("redis.conf")});
  SocketClient client(server.port());
  EXPECT_EQ(client.ask("CONFIG GET maxmemory-policy"), "[maxmemory-policy, allkeys-lfu]");
  EXPECT_EQ(client.ask("AUTH reader secret"), "OK");
  EXPECT_TRUE(content_of("redis.conf").starts_with("# Mine\n"));
}

TEST_F(BinaryTest, AWriteThatMissesTheLogIsNotAcknowledged) {
  const ServerProcess server({"--dir", dir, "--appendonly", "yes"});
  SocketClient client(server.port());
  EXPECT_EQ(client.ask("SET kept 1"), "OK");
  server.limit(RLIMIT_FSIZE, 1);
  client.send_bytes(encode_command({"GET", "kept"}) + encode_command({"SET", "lost", "1"}) +
                    encode_command({"GET", "kept"}));
  EXPECT_EQ(plain(client.read()), "1");
  EXPECT_TRUE(client.read().starts_with("-MISCONF"));
  EXPECT_EQ(plain(client.read()), "1");
}

TEST_F(BinaryTest, TheLogShowsNoPasswordAndNoForgedLine) {
  ServerProcess server({"--loglevel", "debug", "--requirepass", "hunter1"});
  SocketClient client(server.port());
  client.ask("AUTH hunter2");
  client.ask("AUTH hunter1");
  client.ask("CONFIG SET requirepass hunter3");
  client.ask("ACL SETUSER ann on >hunter4");
  client.call({"EVAL", "redis.log(redis.LOG_WARNING, ARGV[1])", "0", "real\r\nforged"});
  EXPECT_TRUE(contains(server.await_line("real"), "real\\x0d\\x0aforged"));
  EXPECT_EQ(server.stop(SIGTERM), 0);
  EXPECT_FALSE(contains(server.output(), "hunter")) << server.output();
}

TEST_F(BinaryTest, TakesTheStockFileOfRedis) {
  const auto file = reference_program("INLAY_REDIS_BIN", "../etc/redis.conf");
  if (!file || !fs::exists(*file)) GTEST_SKIP() << "INLAY_REDIS_BIN has no ../etc/redis.conf";
  EXPECT_TRUE(contains(output_of({"--print-config", *file}, 0), "::1"));
}

TEST_F(BinaryTest, KnowsEveryDirectiveOfRedis) {
  const auto program = reference_program("INLAY_REDIS_BIN", "redis-server");
  if (!program) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  const ServerProcess redis(*program, {"--dir", dir});
  SocketClient client(redis.port());
  client.send({"CONFIG", "GET", "*"});
  std::vector<std::string> lines;
  std::istringstream reply(client.read());
  for (std::string line; std::getline(reply, line, '\n');)
    lines.push_back(line.erase(line.size() - 1));
  ASSERT_GT(lines.size(), 800);
  detail::Config config;
  for (std::size_t i = 2; i < lines.size(); i += 4) {
    const detail::Directive* directive = detail::standard_registry().directives.find(lines[i]);
    ASSERT_NE(directive, nullptr) << lines[i];
    EXPECT_NO_THROW(directive->set(config, std::span(&lines[i + 2], 1))) << lines[i];
  }
}

}  // namespace
}  // namespace inlay::test
