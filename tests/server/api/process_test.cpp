// What the server shares with its host: the locale, child processes and the processor. Hosts that
// bring libraries of their own are separate programs, in tests/packaging.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <locale>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "inlay/server.hpp"
#include "inlay/testing.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Value;

// Turkish has a decimal comma, and its lower case of 'I' is not 'i'.
class TurkishHostTest : public ::testing::Test {
 protected:
  struct Punctuation : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  void SetUp() override {
    ChildProcess compiler(
        {"/usr/bin/localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder_.path() / "comma"});
    ASSERT_EQ(compiler.wait(), 0) << compiler.output();
    setenv("LOCPATH", folder_.path().c_str(), 1);
    std::locale::global(std::locale(std::locale::classic(), new Punctuation));
    ASSERT_NE(std::setlocale(LC_ALL, "comma"), nullptr);
    ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  }

  void TearDown() override {
    std::locale::global(std::locale::classic());
    unsetenv("LOCPATH");
  }

  ScratchFolder folder_;
};

TEST_F(TurkishHostTest, NoReplyAndNoFileDependsOnTheLocale) {
  const Options options{.dir = folder_.path(), .appendonly = true, .directives = {"TIMEOUT 1000"}};
  const auto script = [](const std::string& text) {
    return std::vector<std::string>{"EVAL", "return " + text, "0"};
  };
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"INCRBYFLOAT", "n", "1234.5"}, "1234.5"},
      {{"INCRBYFLOAT", "n", "1,5"}, "ERR value is not a valid float"},
      {{"HINCRBYFLOAT", "h", "f", "0.25"}, "0.25"},
      {{"ZINCRBY", "z", "1234.5", "m"}, "1234.5"},
      {{"ZCOUNT", "z", "(1234.25", "INF"}, "1"},
      {{"GEOADD", "g", "13.5", "38.5", "a", "13.5", "39.5", "b"}, "2"},
      {{"GEODIST", "g", "a", "a", "MI"}, "0.0000"},
      {{"RPUSH", "l", "1.5", "1.25"}, "2"},
      {{"SORT", "l", "LIMIT", "0", "2"}, "[1.25, 1.5]"},
      {{"RPUSH", "words", "a", "B"}, "2"},
      {{"SORT", "words", "ALPHA"}, "[B, a]"},
      {{"BLPOP", "none", "0.001"}, "nil"},
      {{"CONFIG", "GET", "TIMEOUT"}, "[TIMEOUT, 1000]"},
      {script("tostring(1.5 + tonumber('0.25'))"), "1.75"},
      {script("string.format('%.1f', 2.5) .. string.lower('I')"), "2.5i"},
      {script("cjson.encode(cjson.decode('[1.5]'))"), "[1.5]"},
      {script("redis.call('ECHO', 0.5)"), "0.5"},
      {script("'a' < 'B'"), "nil"},
  };
  {
    const Server server(options);
    SocketClient remote(server.port());
    for (const auto& [args, reply] : cases) EXPECT_EQ(plain(remote.call(args)), reply) << args[1];
    EXPECT_THAT(remote.ask("INFO"), Not(::testing::ContainsRegex(":[0-9]+,[0-9]")));

    Client local = server.connect();
    EXPECT_EQ(local.call("ZINCRBY", "z", 0.25, "m").real(), 1234.75);
    EXPECT_EQ(local.call(script("tostring(1.5)")).string(), "1.5");
    EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  }
  const Server restarted(options);
  EXPECT_EQ(restarted.connect().call("GET", "n").string(), "1234.5");
  EXPECT_EQ(restarted.connect().call("ZSCORE", "z", "m").string(), "1234.75");
}

TEST(ParentHostTest, ASpawnedChildInheritsNothingOfTheServer) {
  const auto descriptors_of_a_child = [] {
    ChildProcess child({"/bin/ls", "/proc/self/fd"});
    EXPECT_EQ(child.wait(), 0);
    return child.output();
  };
  const std::string before = descriptors_of_a_child();
  const ScratchFolder folder;
  const Server server(
      {.unixsocket = folder.path() / "socket", .dir = folder.path(), .appendonly = true});
  SocketClient remote(server.port());
  EXPECT_EQ(remote.ask("SET k v"), "OK");
  EXPECT_EQ(descriptors_of_a_child(), before);
}

// A child that has not called exec holds a copy of every descriptor.
TEST(ParentHostTest, AForkedChildKeepsNoConnectionPortOrFolder) {
  const ScratchFolder folder;
  std::optional<Server> server(Options{.dir = folder.path(), .appendonly = true});
  const std::uint16_t port = server->port();
  SocketClient remote(port);
  EXPECT_EQ(remote.ask("SET k v"), "OK");

  std::array<int, 2> lifeline{};
  ASSERT_EQ(pipe(lifeline.data()), 0);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    close(lifeline[1]);
    char byte = 0;
    _exit(static_cast<int>(read(lifeline[0], &byte, 1)));
  }

  server.reset();
  EXPECT_THROW(remote.read(), ConnectionClosed);
  EXPECT_NO_THROW({
    server.emplace(Options{.port = port, .dir = folder.path(), .appendonly = true});
    EXPECT_EQ(SocketClient(port).ask("GET k"), "v");
  });
  for (const int end : lifeline) close(end);
  EXPECT_EQ(waitpid(child, nullptr, 0), child);
}

TEST(ParentHostTest, AForkedChildCanNeitherUseNorHarmTheServer) {
  const ScratchFolder folder;
  const std::string socket = folder.path() / "socket";
  std::optional<Server> server(Options{.unixsocket = socket, .dir = folder.path()});
  std::optional<TestControls> controls(*server);
  std::optional<Client> client(server->connect());
  std::optional<Client> blocked(server->connect());
  SocketClient remote(server->port());
  EXPECT_EQ(client->call("SET", "k", "v").string(), "OK");
  std::jthread waiter([&] { blocked->call("BLPOP", "jobs", 0); });
  ASSERT_TRUE(controls->wait_for_blocked(1));

  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    int refused = 0;
    for (const std::function<void()>& use : std::vector<std::function<void()>>{
             [&] { client->call("SET", "k", "child"); }, [&] { client->pipeline({{"PING"}}); },
             [&] { client->receive(0ms); }, [&] { server->connect(); }, [&] { server->close(); },
             [&] { controls->reset(); }}) {
      try {
        use();
      } catch (const UsageError&) {
        ++refused;
      }
    }
    blocked.reset();
    client.reset();
    controls.reset();
    server.reset();
    _exit(refused);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), 6);

  EXPECT_FALSE(std::filesystem::exists(folder.path() / "dump.rdb"));
  EXPECT_THROW(Server({.dir = folder.path()}), StartError);
  EXPECT_EQ(remote.ask("GET k"), "v");
  EXPECT_EQ(SocketClient(server->port()).ask("GET k"), "v");
  EXPECT_EQ(SocketClient::over_unix_socket(socket).ask("RPUSH jobs one"), "1");
}

// The values of a field in files such as /proc/self/task/*/status.
std::vector<std::string> values_in(const char* folder, const char* file, std::string_view field) {
  std::vector<std::string> values;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename() == std::to_string(getpid())) continue;
    std::ifstream lines(entry.path().string() + file);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(field)) values.push_back(line.substr(field.size()));
    }
  }
  return values;
}

TEST(IdleHostTest, AServerWithNothingDueDoesNotWake) {
  const ScratchFolder folder;
  const Server server({.dir = folder.path(), .appendonly = true});
  SocketClient remote(server.port());
  EXPECT_EQ(remote.ask("SET k v EX 3600"), "OK");
  remote.send({"BLPOP", "queue", "0"});
  Client listener = server.connect();

  const auto switches = [] {
    return values_in("/proc/self/task", "/status", "voluntary_ctxt_switches:");
  };
  const auto all_sleep = [] {
    return Value(values_in("/proc/self/task", "/status", "State:"), Each(HasSubstr("sleeping")));
  };
  const auto are_alarms_far = [] {
    const std::vector<std::string> alarms = values_in("/proc/self/fdinfo", "", "it_value: (");
    return !alarms.empty() && std::ranges::all_of(alarms, [](const std::string& left) {
      return std::stoi(left) >= 60;
    });
  };
  // What the last commands set going, such as an fsync, takes a while to end. A server that polled
  // would never have a spell in which no thread woke and no alarm was near.
  bool is_quiet = false;
  for (int spell = 0; spell < 100 && !is_quiet; ++spell) {
    const std::vector<std::string> before = switches();
    ASSERT_EQ(listener.receive(150ms), std::nullopt);
    is_quiet = switches() == before && all_sleep() && are_alarms_far();
  }
  EXPECT_TRUE(is_quiet);
}

}  // namespace
}  // namespace inlay::test
