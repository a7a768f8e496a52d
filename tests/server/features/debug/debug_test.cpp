#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "server/core/engine.hpp"
#include "server/features/debug/debug.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;

class DebugTest : public CommandTest {
 protected:
  DebugTest() { allow(detail::Audience::local); }

  void allow(detail::Audience audience) {
    const detail::CommandScope scope(engine());
    engine().config().edit<detail::DebugSettings>().enable_debug_command = audience;
  }
};

TEST_F(DebugTest, IsRefusedUnlessEnabled) {
  check("DEBUG ERROR 'MY error'", "-MY error");
  check("DEBUG SEGFAULT", "-ERR unknown subcommand or wrong number of arguments for 'SEGFAULT'...");
  allow(detail::DebugSettings().enable_debug_command);
  check("DEBUG SLEEP 0", "-ERR DEBUG command not allowed...");
}

TEST_F(DebugTest, WithoutActiveExpiryAKeyStaysUntilItIsLookedUp) {
  given("DEBUG SET-ACTIVE-EXPIRE 0");
  given("SET a v PX 10");
  given("SET b v PX 10");
  advance(1s);
  check("DBSIZE", "2");
  check("EXISTS a", "0");
  check("DBSIZE", "1");
  EXPECT_THAT(run("INFO", "stats").to_string(), HasSubstr("expired_stale_perc:100.00"));
  given("DEBUG SET-ACTIVE-EXPIRE 1");
  advance(1ms);
  EXPECT_THAT(run("INFO", "stats").to_string(),
              HasSubstr(R"(expired_keys:2\r\nexpired_keys_active:1)"));
}

TEST_F(DebugTest, PopulatesAndDescribesKeys) {
  check("DEBUG DIGEST", std::string(40, '0'));
  given("SET key:1 mine");
  given("DEBUG POPULATE 3");
  check("MGET key:0 key:1 key:2 key:3", R"(["value:0", "mine", "value:2", nil])");
  given("DEBUG POPULATE 1 long 100");
  check("STRLEN long:0", "100");
  advance(5s);
  EXPECT_THAT(
      run("DEBUG", "OBJECT", "key:1").to_string(),
      ::testing::ContainsRegex("encoding:embstr serializedlength:5 lru:[0-9]+ lru_seconds_idle:5"));
  check("DEBUG OBJECT missing", "-ERR no such key");
}

TEST_F(DebugTest, ADigestFollowsTheValueAndNotItsHistory) {
  given("SADD a 1 2 x");
  given("SADD b x 2 1");
  given("SADD c 1 2");
  EXPECT_EQ(run("DEBUG", "DIGEST-VALUE", "a"), run("DEBUG", "DIGEST-VALUE", "b"));
  EXPECT_NE(run("DEBUG", "DIGEST-VALUE", "a"), run("DEBUG", "DIGEST-VALUE", "c"));
}

TEST_F(DebugTest, TheLatencyMonitorKeepsTheWorstOfEachSecond) {
  given("DEBUG SLEEP 0.003");
  check("LATENCY LATEST", "[]");
  given("CONFIG SET latency-monitor-threshold 2 slowlog-log-slower-than -1");
  given("SLOWLOG RESET");
  given("DEBUG SLEEP 0.003");
  check("LATENCY HISTORY command", "[[1700000000, ...");
  check("SLOWLOG LEN", "0");

  given("CONFIG SET latency-monitor-threshold 100000");
  given("LATENCY RESET");
  const auto record = [&](std::chrono::seconds took) {
    const detail::CommandScope scope(engine());
    for (const auto& feature : engine().features()) feature->work_was_timed("aof-write", took);
  };
  for (const auto took : {200s, 300s, 150s}) record(took);
  advance(1s);
  for (const auto took : {99s, 100s}) record(took);
  check("LATENCY HISTORY aof-write", "[[1700000000, 300000], [1700000001, 100000]]");
  check("LATENCY LATEST", R"([["aof-write", 1700000001, 100000, 300000]])");
  check("LATENCY GRAPH aof-write", R"("aof-write - high 300000 ms, low 100000 ms...)");
  check("LATENCY DOCTOR", R"("aof-write: 2 latency spikes, of 200000 ms on average...)");
  check("LATENCY RESET aof-write other", "1");
  check("LATENCY GRAPH aof-write", "-ERR No samples available for event 'aof-write'");
}

class ReloadTest : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::vector<std::string> flags = {
      "--dir", folder.path(), "--appendonly", "yes", "--enable-debug-command", "local"};
};

TEST_F(ReloadTest, TheDataSurvivesAndIsLoggedOnce) {
  std::string digest;
  {
    const ServerProcess server(flags);
    SocketClient client(server.port());
    for (const char* command : {"RPUSH list a b", "SET text v EX 1000", "XADD stream * a b"}) {
      client.ask(command);
    }
    digest = client.ask("DEBUG DIGEST");
    for (const char* command : {"DEBUG LOADAOF", "DEBUG RELOAD", "DEBUG LOADAOF"}) {
      EXPECT_EQ(client.ask(command), "OK");
      EXPECT_EQ(client.ask("DEBUG DIGEST"), digest);
    }
    EXPECT_EQ(client.ask("DEBUG RELOAD"), "OK");
    EXPECT_THAT(client.ask("INFO persistence"), HasSubstr("rdb_last_load_keys_loaded:3"));
  }
  const ServerProcess server(flags);
  EXPECT_EQ(SocketClient(server.port()).ask("DEBUG DIGEST"), digest);
}

TEST_F(ReloadTest, NosaveGoesBackToTheFileAndTheAofFollows) {
  const ServerProcess server(flags);
  SocketClient client(server.port());
  client.ask("SET key old");
  client.ask("SAVE");
  client.ask("SET key new");
  EXPECT_EQ(client.ask("DEBUG RELOAD NOSAVE"), "OK");
  EXPECT_EQ(client.ask("GET key"), "old");
  EXPECT_EQ(client.ask("DEBUG LOADAOF"), "OK");
  EXPECT_EQ(client.ask("GET key"), "old");
}

TEST_F(ReloadTest, AMissingOrDamagedFileCostsNoData) {
  const ServerProcess server(flags);
  SocketClient client(server.port());
  client.ask("SET key value");
  EXPECT_THAT(client.ask("DEBUG RELOAD NOSAVE"), HasSubstr("dump.rdb"));
  std::ofstream(folder.path() / "dump.rdb") << "REDIS0010 and nonsense";
  EXPECT_THAT(client.ask("DEBUG RELOAD NOSAVE"), HasSubstr("ERR"));
  EXPECT_EQ(client.ask("GET key"), "value");
}

}  // namespace
}  // namespace inlay::test
