// Each limit at its edge. After every test, the server still answers and has its data.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

constexpr std::size_t kMiB = 1 << 20;

class LimitsTest : public ::testing::Test {
 protected:
  void start(const std::vector<std::string>& flags = {}) {
    server.emplace(flags);
    // A sanitizer reserves terabytes of addresses.
    if (!is_sanitized()) server->limit(RLIMIT_AS, 1536 * kMiB);
    admin.emplace(server->port());
    admin->ask("SET witness intact");
  }

  void TearDown() override {
    if (!admin) return;
    EXPECT_EQ(admin->ask("PING"), "PONG");
    EXPECT_EQ(admin->ask("GET witness"), "intact");
  }

  SocketClient connect() const { return SocketClient(server->port()); }

  // What the server says to `bytes` before it closes the connection.
  std::string last_words_to(std::string_view bytes) const {
    SocketClient client = connect();
    try {
      client.send_bytes(bytes);
    } catch (const ConnectionClosed&) {
      // It need not wait for the rest.
    }
    return client.read_to_end();
  }

  // A number from the server's /proc/<pid>/<file>.
  std::size_t figure(const std::string& file, std::string_view label) const {
    std::ifstream lines("/proc/" + std::to_string(server->pid()) + "/" + file);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(label)) return std::stoul(line.substr(label.size()));
    }
    throw std::runtime_error("no such figure");
  }
  std::size_t resident_bytes() const { return figure("smaps_rollup", "Rss:") * 1024; }
  bool is_sanitized() const { return figure("status", "VmSize:") > std::size_t{1} << 30; }

  // Whether all of the server's threads are ever seen asleep. One that spins is always runnable.
  bool comes_to_rest() const {
    const auto is_asleep = [](const std::filesystem::path& task) {
      std::string line;
      std::getline(std::ifstream(task / "stat"), line);
      return line.find(") S ") != std::string::npos;
    };
    const std::string tasks = "/proc/" + std::to_string(server->pid()) + "/task";
    for (int look = 0; look < 100'000; ++look) {
      if (std::all_of(std::filesystem::directory_iterator(tasks), {}, is_asleep)) return true;
    }
    return false;
  }

  std::optional<ServerProcess> server;
  std::optional<SocketClient> admin;
};

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (; times > 0; --times) result += text;
  return result;
}

std::string protocol_error(const std::string& cause) {
  return "-ERR Protocol error: " + cause + "\r\n";
}

TEST_F(LimitsTest, BulkLength) {
  start({"--proto-max-bulk-len", "1mb"});
  EXPECT_EQ(connect().call({"SET", "key", std::string(kMiB, 'v')}), "+OK\r\n");
  EXPECT_EQ(last_words_to("*2\r\n$4\r\nECHO\r\n$1048577\r\n"),
            protocol_error("invalid bulk length"));
}

TEST_F(LimitsTest, NoCommandGrowsAStringPastTheBulkLength) {
  start({"--proto-max-bulk-len", "1mb"});
  EXPECT_EQ(admin->ask("SETRANGE key 1048575 v"), "1048576");
  EXPECT_EQ(admin->ask("SETBIT key 8388607 1"), "0");
  for (const char* command : {"APPEND key v", "SETRANGE key 1048576 v", "SETBIT key 8388608 1",
                              "BITFIELD key SET u8 8388608 1"}) {
    EXPECT_TRUE(admin->ask(command).starts_with("ERR")) << command;
  }
  EXPECT_EQ(admin->ask("STRLEN key"), "1048576");
}

TEST_F(LimitsTest, LuaMemory) {
  start({"--lua-memory-limit", "16mb"});
  const std::string script =
      "local t = {} for i = 1, ARGV[1] * 16 do t[i] = i .. ('x'):rep(65536) end return 1";
  EXPECT_EQ(admin->call({"EVAL", script, "0", "12"}), ":1\r\n");
  EXPECT_NE(admin->call({"EVAL", script, "0", "16"}).find("not enough memory"), std::string::npos);
}

TEST_F(LimitsTest, ArgumentCount) {
  start({"--proto-max-args", "100"});
  EXPECT_EQ(connect().call(std::vector<std::string>(100, "DEL")), ":0\r\n");
  EXPECT_EQ(last_words_to("*101\r\n"), protocol_error("invalid multibulk length"));
}

TEST_F(LimitsTest, InlineLength) {
  start();
  SocketClient client = connect();
  const std::string longest = "DEL " + std::string(65536 - 4, 'k');
  client.send_bytes(longest + "\n");
  EXPECT_EQ(client.read(), ":0\r\n");
  EXPECT_EQ(last_words_to(longest + "k\n"), protocol_error("too big inline request"));
}

TEST_F(LimitsTest, AnEndlessLengthLineIsCutOff) {
  start();
  EXPECT_EQ(last_words_to("*1\r\n$" + std::string(kMiB, '1')),
            protocol_error("too big bulk count string"));
  EXPECT_EQ(last_words_to("*" + std::string(kMiB, '1')),
            protocol_error("too big mbulk count string"));
}

TEST_F(LimitsTest, DeclaredSizesTakeNoMemory) {
  start();
  const std::size_t before = resident_bytes();
  std::vector<SocketClient> clients;
  for (int i = 0; i < 5; ++i) {
    clients.emplace_back(server->port()).send_bytes("*67108864\r\n$3\r\nSET\r\n$536870912\r\nabc");
  }
  admin->ask_until("CLIENT LIST ID 6", " qbuf=35 ");
  EXPECT_NE(admin->ask("INFO clients").find("connected_clients:6\r\n"), std::string::npos);
  EXPECT_LT(resident_bytes(), before + 8 * kMiB);
}

TEST_F(LimitsTest, AScriptThatAllocatesWithoutEndFails) {
  start({"--lua-memory-limit", "32mb"});
  const std::string script = "local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e5) .. i end";
  EXPECT_TRUE(admin->call({"EVAL", script, "0"}).starts_with('-'));
  EXPECT_EQ(admin->ask("EVAL 'return 1' 0"), "1");
}

TEST_F(LimitsTest, ATrillionRandomMembersAreRefused) {
  start();
  admin->ask("SADD s a b c");
  EXPECT_TRUE(admin->call({"SRANDMEMBER", "s", "-1099511627776"}).starts_with("-ERR"));
}

TEST_F(LimitsTest, AFailedAllocationClosesOnlyThatConnection) {
  start();
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer cannot run under a memory cap";
  server->limit(RLIMIT_AS, figure("status", "VmSize:") * 1024 + 8 * kMiB);
  // The allocator has up to 64 MiB reserved already.
  EXPECT_EQ(last_words_to("*1\r\n$200000000\r\n" + std::string(100 * kMiB, 'v')), "");
}

TEST_F(LimitsTest, QueryBuffer) {
  start({"--client-query-buffer-limit", "1mb"});
  const std::string start = "*2\r\n$3\r\nDEL\r\n$2000000\r\n";
  SocketClient client = connect();
  client.send_bytes(start + std::string(kMiB - start.size(), 'k'));
  admin->ask_until("CLIENT LIST", " qbuf=1048576 ");
  client.send_bytes("k");
  EXPECT_EQ(client.read_to_end(), "");
  admin->ask_until("INFO stats", "client_query_buffer_limit_disconnections:1\r\n");
}

TEST_F(LimitsTest, ARequestOverTheQueryBufferDoesNotRunEvenIfItEndsInTheSameRead) {
  start({"--client-query-buffer-limit", "1mb"});
  EXPECT_EQ(last_words_to(encode_command({"SET", "witness", std::string(kMiB, 'v')})), "");
}

TEST_F(LimitsTest, QueuedCommandsCountAgainstTheQueryBuffer) {
  start({"--client-query-buffer-limit", "1mb"});
  SocketClient client = connect();
  const std::vector<std::string> command = {"SET", "witness", std::string(400'000, 'v')};
  client.ask("MULTI");
  EXPECT_EQ(client.call(command), "+QUEUED\r\n");
  EXPECT_EQ(client.call(command), "+QUEUED\r\n");
  EXPECT_THROW(client.call(command), ConnectionClosed);
}

TEST_F(LimitsTest, FramesAreSmallUntilAuthentication) {
  start();
  admin->ask("CONFIG SET requirepass secret");
  EXPECT_TRUE(connect().call({"AUTH", std::string(16384, 'x')}).starts_with("-WRONGPASS"));
  EXPECT_EQ(last_words_to("*1\r\n$16385\r\n"), protocol_error("unauthenticated bulk length"));
  EXPECT_EQ(last_words_to("*11\r\n"), protocol_error("unauthenticated multibulk length"));

  SocketClient client = connect();
  client.send_bytes(encode_command({"AUTH", "secret"}) +
                    encode_command(std::vector<std::string>(11, "DEL")));
  EXPECT_EQ(client.read(), "+OK\r\n");
  EXPECT_EQ(client.read(), ":0\r\n");
}

TEST_F(LimitsTest, MaxClients) {
  start({"--maxclients", "2"});
  {
    SocketClient second = connect();
    EXPECT_EQ(second.ask("PING"), "PONG");
    EXPECT_EQ(connect().read_to_end(), "-ERR max number of clients reached\r\n");
  }
  admin->ask_until("INFO clients", "connected_clients:1\r\n");
  EXPECT_EQ(connect().ask("PING"), "PONG");
}

TEST_F(LimitsTest, SizeOfOneReply) {
  start({"--max-reply-size", "2009"});
  admin->call({"SET", "key", std::string(2000, 'v')});
  EXPECT_EQ(admin->call({"GET", "key"}).size(), 2009);
  admin->ask("APPEND key v");
  EXPECT_TRUE(admin->call({"GET", "key"}).starts_with("-ERR"));
}

TEST_F(LimitsTest, AClientThatDoesNotReadIsHeldBackAndLosesNothing) {
  start();
  const std::string value(kMiB, 'v');
  admin->call({"SET", "big", value});
  SocketClient client = connect();
  client.send_bytes(repeated("GET big\r\nINCR served\r\n", 100));
  admin->ask_until("EXISTS served", "1");
  for (int i = 0; i < 200; ++i) admin->ask("PING");
  EXPECT_LT(std::stoi(admin->ask("GET served")), 50);
  for (int i = 1; i <= 100; ++i) {
    ASSERT_TRUE(plain(client.read()) == value);
    ASSERT_EQ(plain(client.read()), std::to_string(i));
  }
}

TEST_F(LimitsTest, AClientMaySendAHugePipelineBeforeItReads) {
  start();
  SocketClient client = connect();
  const std::string value(100'000, 'v');
  client.send_bytes(repeated(encode_command({"ECHO", value}), 400));
  for (int i = 0; i < 400; ++i) ASSERT_TRUE(plain(client.read()) == value);
}

TEST_F(LimitsTest, HardOutputLimit) {
  start({"--client-output-buffer-limit", "normal 20010 0 0"});
  admin->call({"SET", "key", std::string(19999, 'v')});
  EXPECT_EQ(connect().call({"GET", "key"}).size(), 20009);
  admin->ask("APPEND key v");
  EXPECT_EQ(last_words_to("GET key\r\n"), "");
}

TEST_F(LimitsTest, AnOutputLimitThatIsTooLowCanBeSetBack) {
  start({"--client-output-buffer-limit", "normal 1 1 0"});
  EXPECT_EQ(admin->ask("CONFIG SET client-output-buffer-limit 'normal 0 0 0'"), "OK");
}

TEST_F(LimitsTest, SoftOutputLimitDropsAClientThatStaysOverIt) {
  start({"--client-output-buffer-limit", "normal 0 8mb 0"});
  admin->call({"SET", "big", std::string(30 * kMiB, 'v')});
  SocketClient client = connect();
  client.send({"GET", "big"});
  server->await_line("client-output-buffer-limit");
  EXPECT_LT(client.read_to_end().size(), 30 * kMiB);
}

TEST_F(LimitsTest, ASubscriberThatDoesNotReadIsDroppedAndOthersGoOn) {
  start({"--client-output-buffer-limit", "pubsub 1mb 0 0"});
  SocketClient slow = connect();
  SocketClient quick = connect();
  slow.ask("SUBSCRIBE news");
  quick.ask("SUBSCRIBE news");
  const std::string message(100'000, 'm');
  std::string receivers = ":2\r\n";
  for (int i = 0; i < 500 && receivers != ":1\r\n"; ++i) {
    receivers = admin->call({"PUBLISH", "news", message});
    ASSERT_GT(quick.read().size(), message.size());
  }
  EXPECT_EQ(receivers, ":1\r\n");
  admin->ask_until("INFO stats", "client_output_buffer_limit_disconnections:1\r\n");
}

TEST_F(LimitsTest, ATrackingClientThatDoesNotReadIsDropped) {
  start({"--client-output-buffer-limit", "pubsub 1mb 0 0"});
  SocketClient slow = connect();
  slow.ask("HELLO 3");
  slow.ask("CLIENT TRACKING ON BCAST");
  for (int i = 0; i < 200; ++i) admin->call({"SET", std::string(100'000, 'k'), "v"});
  admin->ask_until("INFO stats", "client_output_buffer_limit_disconnections:1\r\n");
}

TEST_F(LimitsTest, MaxmemoryClientsDropsTheLargestClient) {
  start({"--maxmemory-clients", "4mb"});
  const std::string start = "*2\r\n$3\r\nDEL\r\n$8000000\r\n";
  SocketClient modest = connect();
  modest.send_bytes("*2\r\n$3\r\nDEL\r\n$500000\r\n" + std::string(500'000, 'k'));
  EXPECT_EQ(last_words_to(start + std::string(5 * kMiB, 'k')), "");
  modest.send_bytes("\r\n");
  EXPECT_EQ(modest.read(), ":0\r\n");
}

TEST_F(LimitsTest, WithoutDescriptorsAcceptingRestsAndThenGoesOn) {
  start();
  if (is_sanitized()) GTEST_SKIP() << "UBSan needs a descriptor of its own to check a virtual call";
  server->limit(RLIMIT_NOFILE, 20);
  std::deque<SocketClient> clients;
  for (int i = 0; i < 30; ++i) clients.emplace_back(server->port()).send({"PING"});
  server->await_line("Too many open files");
  EXPECT_EQ(admin->ask("PING"), "PONG");
  EXPECT_TRUE(comes_to_rest());
  for (; !clients.empty(); clients.pop_front()) ASSERT_EQ(clients.front().read(), "+PONG\r\n");
}

TEST_F(LimitsTest, PagesThatWereKeptForLargeValuesGoBackUnasked) {
  start();
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's own memory hides the server's";
  const std::size_t before = resident_bytes();
  admin->call({"HSET", "k", "f", std::string(20 * kMiB, 'v')});
  admin->call({"HGET", "k", "f"});
  admin->call({"DEL", "k"});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (resident_bytes() > before + 10 * kMiB) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
  }
}

TEST_F(LimitsTest, AnIdleConnectionCostsUnder8KiBWhateverItDidBefore) {
  start();
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer's own memory hides the server's";
  constexpr std::size_t kClients = 500;
  const std::string value(70'000, 'v');
  admin->call({"ECHO", value});
  const std::size_t before = resident_bytes();
  std::vector<SocketClient> clients;
  while (clients.size() < kClients) clients.emplace_back(server->port()).call({"ECHO", value});
  EXPECT_LT((resident_bytes() - before) / kClients, 8192);
}

}  // namespace
}  // namespace inlay::test
