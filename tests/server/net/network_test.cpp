#include <arpa/inet.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "inlay/server.hpp"
#include "server/api/assembly.hpp"
#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

namespace fs = std::filesystem;

class NetworkTest : public ::testing::Test {
 protected:
  SocketClient connect() const { return SocketClient(server.port()); }

  // A client that is blocked in `command` once this returns.
  SocketClient blocked_in(const std::string& commands) {
    SocketClient waiter = connect();
    waiter.send_bytes(commands);
    client.ask_until("INFO clients", "blocked_clients:1\r\n");
    return waiter;
  }

  Server server;
  SocketClient client = connect();
};

// An address of one of this machine's interfaces, as text.
std::optional<std::string> own_address(int family, bool loopback) {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return std::nullopt;
  std::optional<std::string> found;
  for (const ifaddrs* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family) continue;
    const std::string text =
        family == AF_INET ? inet_ntoa(reinterpret_cast<sockaddr_in*>(entry->ifa_addr)->sin_addr)
                          : "::1";
    if ((std::string_view(entry->ifa_name) == "lo") == loopback) found = text;
  }
  freeifaddrs(all);
  return found;
}

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  std::erase_if(numbers, [](int number) { return fcntl(number, F_GETFD) < 0; });
  return numbers;
}

TEST_F(NetworkTest, RunsInlineCommands) {
  client.send_bytes("set \"a b\" 'c d'\r\n\r\nget \"a b\"\n");
  EXPECT_EQ(client.read(), "+OK\r\n");
  EXPECT_EQ(client.read(), "$3\r\nc d\r\n");
}

TEST_F(NetworkTest, TakesARequestThatArrivesAByteAtATime) {
  const std::string value("\0\r\n$*\xff", 6);
  SocketClient other = connect();
  for (const char byte : encode_command({"ECHO", value})) {
    client.send_bytes({&byte, 1});
    other.ask("PING");
  }
  EXPECT_EQ(plain(client.read()), value);
}

TEST_F(NetworkTest, AnswersAPipelineInOrderHoweverItIsSplit) {
  std::mt19937 random(1);
  std::vector<std::string> values;
  std::string requests;
  for (int i = 0; i < 3000; ++i) {
    values.push_back(std::to_string(i) + std::string(random() % (i % 100 == 0 ? 200000 : 50), 'x'));
    requests += encode_command({"ECHO", values.back()});
  }
  for (std::string_view rest = requests; !rest.empty();) {
    const std::string_view piece = rest.substr(0, 1 + random() % 90000);
    client.send_bytes(piece);
    rest.remove_prefix(piece.size());
  }
  for (const std::string& value : values) ASSERT_TRUE(plain(client.read()) == value);
}

// The prefetch takes each request for the client's last command, whatever it is.
TEST_F(NetworkTest, APipelineMayFollowALargeValuesCommandWithAnyOther) {
  client.call({"EVAL", R"(for i = 1, 3000 do redis.call('HSET', 'h', i, i)
    redis.call('SADD', 's', 'm' .. i) redis.call('ZADD', 'z', i, i) redis.call('SET', i, i) end)",
               "0"});
  for (const char* last : {"HGET h 1", "SISMEMBER s m1", "ZADD z 1 1"}) {
    client.send_bytes(std::string(last) + "\r\n");
    client.read();
    client.send_bytes(
        encode_command({"PING"}) + encode_command({}) + encode_command({"HGET", "h", "2999"}) +
        encode_command({"STRLEN", "17"}) + encode_command({"GETRANGE", "17", "0", "0"}) +
        encode_command({"SISMEMBER", "s", "m7"}) + encode_command({"ZADD", "z", "CH", "5", "5"}) +
        encode_command({"HGET", "missing", "1"}));
    for (const char* reply :
         {"+PONG\r\n", "$4\r\n2999\r\n", ":2\r\n", "$1\r\n1\r\n", ":1\r\n", ":0\r\n", "$-1\r\n"}) {
      EXPECT_EQ(client.read(), reply) << last;
    }
  }
}

TEST_F(NetworkTest, CarriesAValueLargerThanTheSocketsBuffers) {
  std::string value(20 << 20, 'v');
  for (std::size_t i = 0; i < value.size(); i += 4099) value[i] = static_cast<char>(i);
  EXPECT_EQ(client.call({"SET", "big", value}), "+OK\r\n");
  EXPECT_TRUE(plain(client.call({"GET", "big"})) == value);
}

TEST_F(NetworkTest, AnswersWhatCameBeforeAMalformedFrameAndThenCloses) {
  client.send_bytes("PING\r\n*1\r\n:1\r\nSET after 1\r\n");
  EXPECT_EQ(client.read_to_end(), "+PONG\r\n-ERR Protocol error: expected '$', got ':'\r\n");
  EXPECT_EQ(connect().ask("EXISTS after"), "0");
}

TEST_F(NetworkTest, RunsNothingAfterQuit) {
  client.send_bytes(encode_command({"QUIT"}) + encode_command({"SET", "after", "1"}));
  EXPECT_EQ(client.read_to_end(), "+OK\r\n");
  EXPECT_EQ(connect().ask("EXISTS after"), "0");
}

TEST_F(NetworkTest, AnswersAllThatAClientSentBeforeItStoppedSending) {
  std::string requests;
  std::string replies;
  for (int i = 1; i <= 2000; ++i) {
    requests += "INCR n\r\n";
    replies += ":" + std::to_string(i) + "\r\n";
  }
  client.send_bytes(requests);
  client.finish_sending();
  EXPECT_EQ(client.read_to_end(), replies);
}

TEST_F(NetworkTest, SurvivesAClientThatResetsWithRepliesPending) {
  client.call({"SET", "big", std::string(1 << 20, 'v')});
  {
    SocketClient rude = connect();
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(rude.descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    for (int i = 0; i < 30; ++i) rude.send({"GET", "big"});
    rude.read();
  }
  client.ask_until("INFO clients", "connected_clients:1\r\n");
  EXPECT_EQ(client.ask("STRLEN big"), "1048576");
}

TEST_F(NetworkTest, DropsAnHttpRequestBeforeItsBodyRuns) {
  for (const std::string head : {"POST / HTTP/1.1\r\n", "PUT / HTTP/1.1\r\nHost: localhost\r\n"}) {
    SocketClient browser = connect();
    browser.send_bytes(head + "\r\nSET body ran\r\n");
    EXPECT_EQ(browser.read_to_end(), "");
  }
  EXPECT_EQ(client.ask("EXISTS body"), "0");
}

TEST_F(NetworkTest, HoldsBackWhatFollowsABlockedCommand) {
  SocketClient waiter = blocked_in("BLPOP queue 0\r\nINCR n\r\n");
  waiter.send({"INCR", "n"});
  EXPECT_EQ(client.ask("EXISTS n"), "0");
  client.ask("RPUSH queue job");
  EXPECT_EQ(plain(waiter.read()), "[queue, job]");
  EXPECT_EQ(plain(waiter.read()), "1");
  EXPECT_EQ(plain(waiter.read()), "2");
}

TEST_F(NetworkTest, AWaiterThatDisconnectsTakesNothing) {
  blocked_in("BLPOP queue 0\r\nPING\r\n");
  client.ask_until("INFO clients", "blocked_clients:0\r\n");
  client.ask("RPUSH queue job");
  EXPECT_EQ(client.ask("LLEN queue"), "1");
}

TEST_F(NetworkTest, ABlockedCommandTimesOutUnprompted) {
  EXPECT_EQ(client.call({"BLPOP", "queue", "0.005"}), "*-1\r\n");
}

TEST_F(NetworkTest, AnInProcessCallWakesSockets) {
  SocketClient waiter = blocked_in("BLPOP queue 0\r\n");
  client.ask("SUBSCRIBE news");
  Client local = server.connect();
  local.call("RPUSH", "queue", "job");
  local.call("PUBLISH", "news", "hello");
  EXPECT_EQ(plain(waiter.read()), "[queue, job]");
  EXPECT_EQ(plain(client.read()), "[message, news, hello]");
}

TEST_F(NetworkTest, OneMessageReachesHundredsOfSubscribers) {
  std::vector<SocketClient> subscribers;
  for (int i = 0; i < 300; ++i) subscribers.emplace_back(server.port()).ask("SUBSCRIBE news");
  EXPECT_EQ(client.ask("PUBLISH news hello"), "300");
  for (SocketClient& each : subscribers) ASSERT_EQ(plain(each.read()), "[message, news, hello]");
}

TEST_F(NetworkTest, AKilledClientSeesTheEndBeforeTheCommandReturns) {
  Client local = server.connect();
  for (int i = 0; i < 20; ++i) {
    SocketClient victim = connect();
    local.call("CLIENT", "KILL", "ID", victim.ask("CLIENT ID"));
    char byte = 0;
    EXPECT_EQ(::recv(victim.descriptor(), &byte, 1, MSG_DONTWAIT), 0);
  }
}

TEST_F(NetworkTest, ABusyScriptLetsOthersInAndKeepsItsPipeline) {
  client.ask("CONFIG SET busy-reply-threshold 1");
  client.send_bytes(encode_command({"EVAL", "while true do end", "0"}) +
                    encode_command({"ECHO", "same read"}));
  connect().ask_until("GET key", "BUSY");
  client.send({"ECHO", "later read"});
  EXPECT_EQ(connect().ask("SCRIPT KILL"), "OK");
  EXPECT_TRUE(client.read().starts_with("-ERR Script killed by user"));
  EXPECT_EQ(plain(client.read()), "same read");
  EXPECT_EQ(plain(client.read()), "later read");
}

TEST_F(NetworkTest, APostponedScriptOutlivesItsClient) {
  client.ask("CONFIG SET busy-reply-threshold 1");
  client.ask("CLIENT PAUSE 100000 WRITE");
  {
    SocketClient author = blocked_in("EVAL \"while true do end\" 0\r\n");
    client.ask("CLIENT UNPAUSE");
    client.ask_until("GET key", "BUSY");
  }
  EXPECT_TRUE(client.ask("GET key").starts_with("BUSY"));
  EXPECT_EQ(client.ask("SCRIPT KILL"), "OK");
  client.ask_until("INFO clients", "connected_clients:1\r\n");
}

TEST_F(NetworkTest, ClosesAnIdleClientButNotAWaitingOne) {
  SocketClient waiter = blocked_in("BLPOP queue 0\r\n");
  SocketClient subscriber = connect();
  subscriber.ask("SUBSCRIBE news");
  client.ask("PING");
  Client local = server.connect();
  local.call("CONFIG", "SET", "timeout", 1);
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(local.call("PUBLISH", "news", "hello").integer(), 1);
  local.call("RPUSH", "queue", "job");
  EXPECT_EQ(plain(waiter.read()), "[queue, job]");
}

TEST_F(NetworkTest, SetsUpAcceptedSocketsAsConfigured) {
  client.ask("CONFIG SET tcp-keepalive 77");
  SocketClient other = connect();
  const std::string line = other.ask("CLIENT INFO");
  const int socket = std::stoi(line.substr(line.find(" fd=") + 4));
  for (const auto& [option, expected] : {std::pair(TCP_KEEPIDLE, 77), std::pair(TCP_NODELAY, 1)}) {
    int value = 0;
    socklen_t size = sizeof value;
    ASSERT_EQ(getsockopt(socket, IPPROTO_TCP, option, &value, &size), 0);
    EXPECT_EQ(value, expected);
  }
}

TEST(ListeningTest, EveryDescriptorIsClosedOnExecAndAtTheEnd) {
  const std::vector<int> before = open_descriptors();
  {
    std::optional<Server> server(std::in_place);
    SocketClient client(server->port());
    client.ask("PING");
    for (const int number : open_descriptors()) {
      if (std::ranges::count(before, number) > 0) continue;
      EXPECT_EQ(fcntl(number, F_GETFD), FD_CLOEXEC) << number;
    }
    server.reset();
    EXPECT_EQ(client.read_to_end(), "");
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(ListeningTest, AServerWithoutListenersOpensNothing) {
  const std::vector<int> before = open_descriptors();
  const Server server({.listen = false});
  server.connect().call("SET", "key", "value");
  EXPECT_EQ(open_descriptors(), before);
}

TEST(ListeningTest, ServesIpv4AndIpv6OnOnePort) {
  if (!own_address(AF_INET6, true)) GTEST_SKIP() << "this machine has no IPv6 loopback";
  const Server server({.bind = "127.0.0.1 ::1"});
  SocketClient(server.port()).ask("SET key value");
  SocketClient client(server.port(), "::1");
  EXPECT_EQ(client.ask("GET key"), "value");
  EXPECT_NE(client.ask("CLIENT INFO").find(" addr=[::1]:"), std::string::npos);
}

TEST(ListeningTest, SkipsAnAddressThatThisMachineLacksOnlyIfItIsOptional) {
  const Server server({.bind = "-2001:db8::1 127.0.0.1"});
  EXPECT_EQ(SocketClient(server.port()).ask("PING"), "PONG");
  EXPECT_THROW(Server({.bind = "2001:db8::1 127.0.0.1"}), StartError);
}

TEST(ListeningTest, ServesAUnixSocketAndRemovesItAtTheEnd) {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "inlay.sock";
  {
    const Server server(
        {.listen = false, .unixsocket = path, .directives = {"unixsocketperm 640"}});
    EXPECT_EQ(SocketClient::over_unix_socket(path).ask("PING"), "PONG");
    EXPECT_EQ(fs::status(path).permissions(), static_cast<fs::perms>(0640));
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST(ListeningTest, NeverTakesAPathThatIsInUse) {
  const ScratchFolder folder;
  const fs::path live = folder.path() / "live.sock";
  const fs::path document = folder.path() / "document";
  const Server first({.unixsocket = live});
  std::ofstream(document) << "precious";
  EXPECT_THROW(Server({.unixsocket = live}), StartError);
  EXPECT_THROW(Server({.unixsocket = document}), StartError);
  EXPECT_EQ(SocketClient::over_unix_socket(live).ask("PING"), "PONG");
  EXPECT_EQ(fs::file_size(document), 8);
}

TEST(ListeningTest, StopsAndComesBackOnTheSamePortAtOnce) {
  detail::Engine engine(detail::standard_registry(), {}, {});
  const auto port = static_cast<std::uint16_t>(engine.config().port);
  SocketClient old_client(port);
  old_client.ask("PING");
  for (int round = 0; round < 20; ++round) {
    {
      const detail::CommandScope scope(engine);
      engine.loop().stop_listening();
      engine.loop().listen();
    }
    ASSERT_EQ(SocketClient(port).ask("PING"), "PONG");
  }
  {
    const detail::CommandScope scope(engine);
    engine.loop().stop_listening();
  }
  EXPECT_THROW(SocketClient{port}, std::system_error);
  EXPECT_EQ(old_client.ask("PING"), "PONG");
}

// The server listens on loopback alone; only the client's source address is another.
TEST(ProtectedModeTest, RefusesOtherAddressesUntilThereIsAPasswordOrItIsOff) {
  const auto source = own_address(AF_INET, false);
  if (!source) GTEST_SKIP() << "this machine has only loopback";
  const Server server;
  const auto outsider = [&] { return SocketClient(server.port(), "127.0.0.1", *source); };
  EXPECT_TRUE(outsider().read_to_end().starts_with("-DENIED "));

  Client local = server.connect();
  local.call("CONFIG", "SET", "requirepass", "secret");
  EXPECT_EQ(outsider().ask("AUTH secret"), "OK");
  local.call("CONFIG", "SET", "requirepass", "", "protected-mode", "no");
  EXPECT_EQ(outsider().ask("PING"), "PONG");
}

TEST_F(NetworkTest, SocketAndInProcessThreadsLoseNoUpdate) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([remote = connect()]() mutable {
      for (int n = 0; n < 500; ++n) remote.ask("INCR n");
    });
    threads.emplace_back([local = server.connect()]() mutable {
      for (int n = 0; n < 500; ++n) local.call("INCR", "n");
    });
  }
  threads.clear();
  EXPECT_EQ(client.ask("GET n"), "2000");
}

}  // namespace
}  // namespace inlay::test
