#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>
#include <string>

#include "tests/support/command_test.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

std::map<std::string, std::string> fields_of(const std::string& info) {
  std::map<std::string, std::string> fields;
  std::istringstream lines(info);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || line.starts_with("module:")) continue;
    const std::string value = line.substr(colon + 1, line.size() - colon - 2);
    EXPECT_TRUE(fields.emplace(line.substr(0, colon), value).second) << "twice: " << line;
  }
  return fields;
}

class InfoTest : public CommandTest {
 protected:
  std::string field(const std::string& name) { return fields_of(run("INFO").string())[name]; }
};

TEST(InfoOfRedisTest, EveryFieldIsThereAndKeySizesAgree) {
  const auto program = reference_program("INLAY_REDIS_BIN", "redis-server");
  if (!program) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  const auto info_of = [](const ServerProcess& server) {
    SocketClient client(server.port());
    client.call({"MSET", "a", "", "b", "123", "c", "ab", "d", std::string(3000, 'x')});
    for (const char* command : {"RPUSH l a b c d", "SADD s a", "ZADD z 1 a 2 b", "HSET h a b"}) {
      client.ask(command);
    }
    return fields_of(client.ask("INFO"));
  };
  const ScratchFolder folder;
  auto ours = info_of(ServerProcess());
  for (const auto& [name, value] : info_of(ServerProcess(*program, {"--dir", folder.path()}))) {
    EXPECT_TRUE(ours.contains(name)) << name;
    if (name.starts_with("db0")) {
      EXPECT_EQ(ours[name], value) << name;
    }
  }
}

TEST(InfoOfSocketsTest, CountsPipelinesAndRemembersLargeBuffers) {
  const ServerProcess server;
  SocketClient client(server.port());
  client.call({"SET", "key", std::string(100'000, 'x')});
  client.ask("CONFIG RESETSTAT");
  client.send_bytes("PING\r\nPING\r\nPING\r\n");
  for (int i = 0; i < 3; ++i) client.read();
  EXPECT_EQ(fields_of(client.ask("INFO stats"))["avg_pipeline_length"], "2.00");
  client.ask("GET key");
  EXPECT_GE(std::stoi(fields_of(client.ask("INFO"))["client_recent_max_output_buffer"]), 100'000);
}

TEST_F(InfoTest, CountsClientsByTheirState) {
  given("XGROUP CREATE stream g 0 MKSTREAM");
  {
    Peer subscriber = peer();
    Peer watcher = peer();
    Peer reader = peer();
    Peer other_reader = peer();
    subscriber.send("SUBSCRIBE a b");
    watcher.send("WATCH a b");
    reader.send("XREADGROUP GROUP g a BLOCK 0 STREAMS stream >");
    other_reader.send("XREADGROUP GROUP g b BLOCK 0 STREAMS stream >");
    EXPECT_EQ(field("connected_clients"), "5");
    for (const char* name :
         {"pubsub_clients", "watching_clients", "total_blocking_keys_on_nokey"}) {
      EXPECT_EQ(field(name), "1") << name;
    }
    given("CLIENT KILL TYPE pubsub");
    EXPECT_EQ(field("connected_clients"), "4");
  }
  EXPECT_EQ(field("connected_clients"), "1");
  for (const char* name : {"pubsub_clients", "watching_clients", "total_blocking_keys_on_nokey"}) {
    EXPECT_EQ(field(name), "0") << name;
  }
}

TEST_F(InfoTest, TimesThePeakAndTheStayOverMaxmemory) {
  advance(10s);
  given("SETRANGE big 1000000 x");
  given("CONFIG SET maxmemory 500kb");
  advance(3s);
  EXPECT_EQ(field("current_eviction_exceeded_time"), "3000");
  given("DEL big");
  given("PING");
  advance(3s);
  EXPECT_EQ(field("current_eviction_exceeded_time"), "0");
  EXPECT_EQ(field("total_eviction_exceeded_time"), "3000");
  EXPECT_EQ(field("used_memory_peak_time"), "1700000010");
}

TEST_F(InfoTest, EstimatesTheSizesOfManyKeysAndCountsThoseFreedLater) {
  given("EVAL \"for i = 1, 5000 do redis.call('SET', i, 'abc') end\" 0");
  EXPECT_EQ(field("db0_distrib_strings_sizes"), "2=5000");
  given("FLUSHALL ASYNC");
  while (field("lazyfree_pending_objects") != "0") advance(1ms);
  EXPECT_EQ(field("lazyfreed_objects"), "5000");
}

TEST_F(InfoTest, AnEmptyStreamWithManyPendingEntriesIsFreedInSlices) {
  run("EVAL", "for i = 1, 5000 do redis.call('XADD', 's', '*', 'f', 'v') end", 0);
  given("XGROUP CREATE s g 0");
  given("XREADGROUP GROUP g c STREAMS s >");
  given("XTRIM s MAXLEN 0");
  given("UNLINK s");
  while (field("lazyfree_pending_objects") != "0") advance(1ms);
  EXPECT_EQ(field("lazyfreed_objects"), "1");
}

TEST_F(InfoTest, TheSlowLogShortensAsItIsTold) {
  given("CONFIG SET slowlog-entry-max-argc 3 slowlog-entry-max-string-len 4");
  given("CONFIG SET slowlog-log-slower-than 0");
  given("DEL abcdef b c");
  EXPECT_NE(run("SLOWLOG", "GET", 1)
                .to_string()
                .find(R"x(["DEL", "abcd... (2 more bytes)", "... (2 more arguments)"])x"),
            std::string::npos);
}

}  // namespace
}  // namespace inlay::test
