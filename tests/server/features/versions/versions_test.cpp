#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "inlay/server.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/features/versions/changes.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Server server_of(const std::string& version, const std::string& dir = "") {
  return Server({.dir = dir, .directives = {"redis-version " + version}});
}

std::string ask(const Server& server, std::string_view command) {
  return SocketClient(server.port()).ask(command);
}

std::string start_error(const std::string& version, const std::string& dir = "") {
  try {
    server_of(version, dir);
  } catch (const StartError& error) {
    return error.what();
  }
  return "started";
}

TEST(VersionsTest, ReportsTheVersionThatItIsGiven) {
  const Server server = server_of("7.2.11");
  EXPECT_THAT(ask(server, "INFO server"), HasSubstr("redis_version:7.2.11\r"));
  EXPECT_THAT(ask(server, "HELLO 2"), HasSubstr("version, 7.2.11,"));
  EXPECT_EQ(ask(server, "EVAL 'return redis.REDIS_VERSION' 0"), "7.2.11");
  EXPECT_EQ(ask(server, "MODULE LIST"), "[]");
  EXPECT_THAT(ask(server, "INLAY HELP"), HasSubstr("Subcommands"));
  EXPECT_THAT(ask(server_of("8.0"), "INFO server"), HasSubstr("redis_version:8.0.0\r"));
  for (const char* version : {"7", "6.0", "9.0", "7.2.x", "7.2.", "latest"}) {
    EXPECT_THAT(start_error(version), HasSubstr("'redis-version'")) << version;
  }
}

TEST(VersionsTest, EachAdditionIsRefusedUntilItsRelease) {
  const std::vector<std::string> versions = {"6.2", "7.0", "7.2", "7.4", "8.0",
                                             "8.2", "8.4", "8.6", "8.8"};
  const std::pair<std::string_view, std::string_view> additions[] = {
      {"7.0", "EXPIRE k 100 NX"},
      {"7.0", "CONFIG GET timeout port"},
      {"7.0", "EVAL '#!lua\nreturn 1' 0"},
      {"7.0", "ACL SETUSER ann %R~k"},
      {"7.0", "BITCOUNT k 0 1 BIT"},
      {"7.2", "EVAL \"return redis.call('BLPOP', 'list', 1)\" 0"},
      {"7.2", "CLIENT SETINFO lib-name x"},
      {"7.2", "ZRANK z a WITHSCORE"},
      {"7.4", "HSCAN h 0 NOVALUES"},
      {"7.4", "CLIENT KILL MAXAGE 100000"},
      {"8.0", "JSON.SET j $ 1"},
      {"8.0", "BF.ADD b a"},
      {"8.0", "EVAL \"return redis.call('HGETDEL', 'h', 'FIELDS', 1, 'x')\" 0"},
      {"8.2", "XADD s DELREF MAXLEN 5 * a b"},
      {"8.2", "CONFIG SET notify-keyspace-events o"},
      {"8.4", "SET k v IFEQ v"},
      {"8.4", "HEXPIRE h 100 FIELDS 1 a NX"},
      {"8.6", "XADD s IDMPAUTO p * a b"},
      {"8.6", "CONFIG SET maxmemory-policy allkeys-lrm"},
      {"8.8", "ZUNION 1 z AGGREGATE COUNT"},
      {"8.8", "ARSET array 0 a"},
  };
  for (const std::string& version : versions) {
    const Server server = server_of(version);
    SocketClient client(server.port());
    client.ask("HSET h a b");
    client.ask("SET k v");
    for (const auto& [since, command] : additions) {
      const std::string reply = client.call(detail::split_args(command).value());
      EXPECT_EQ(reply.starts_with('-'), version < since) << version << ' ' << command << reply;
    }
  }
}

TEST(VersionsTest, AKeyOrAValueMayBeSpeltLikeANewOption) {
  const Server server = server_of("6.2");
  EXPECT_EQ(ask(server, "SET IFEQ IFEQ"), "OK");
  EXPECT_EQ(ask(server, "XADD ACKED 1-1 DELREF 2-* lag 1"), "1-1");
  EXPECT_EQ(ask(server, "XGROUP CREATE ACKED CLAIM 0"), "OK");
  EXPECT_THAT(ask(server, "XREADGROUP GROUP CLAIM CLAIM STREAMS ACKED >"), HasSubstr("DELREF"));
  EXPECT_EQ(ask(server, "ZUNION 2 AGGREGATE COUNT"), "[]");
  const std::string info = ask(server, "XINFO STREAM ACKED FULL");
  EXPECT_THAT(info, HasSubstr("[DELREF, 2-*, lag, 1]"));
  EXPECT_THAT(info, Not(HasSubstr("entries-read")));
}

TEST(VersionsTest, AWokenClientGetsTheOldReply) {
  const Server server = server_of("7.0");
  SocketClient waiter(server.port());
  waiter.send({"BZPOPMIN", "z", "0"});
  SocketClient(server.port()).ask_until("INFO clients", "blocked_clients:1");
  ask(server, "ZADD z 0.1 a");
  EXPECT_EQ(plain(waiter.read()), "[z, a, 0.10000000000000001]");
}

TEST(VersionsTest, EveryRowNamesCommandsThatExist) {
  const auto check = [](const auto& rows) {
    for (const detail::Added& row : rows) {
      const std::vector<std::string> names = detail::split_args(row.commands).value();
      for (const std::string& name : names) {
        EXPECT_NE(detail::standard_registry().commands.named(name), nullptr) << name;
      }
    }
  };
  check(detail::arity_changes());
  check(detail::new_options());
  check(detail::new_replies());
  check(detail::new_error_texts());
}

TEST(VersionsTest, DataThatTheReleaseCannotHoldStopsTheStartAndStays) {
  const std::vector<std::string> cases[] = {
      {"7.2", "HSETEX k EX 9999 FIELDS 1 a b", "the hash \"k\" in database 0, whose fields"},
      {"7.4", "JSON.SET k $ 1", "the ReJSON-RL \"k\""},
      {"8.4", "XADD k IDMPAUTO p * a b", "the stream \"k\""},
      {"8.6", "ARSET k 0 a", "the array \"k\""},
      {"6.2", "FUNCTION LOAD '#!lua name=l\nredis.register_function(\"f\", function() end)'",
       "a function library"},
  };
  for (const auto& row : cases) {
    const ScratchFolder folder;
    ask(server_of("8.8", folder.path()), row[1]);
    EXPECT_THAT(start_error(row[0], folder.path()), HasSubstr("cannot hold " + row[2]));
    EXPECT_THAT(start_error(row[0], folder.path()), HasSubstr("cannot hold " + row[2]));
    EXPECT_EQ(start_error("8.8", folder.path()), "started");
  }
}

TEST(VersionsTest, AnOlderReleaseReplaysTheCommandsThatItLacks) {
  const ScratchFolder folder;
  {
    const Server server({.dir = folder.path(), .directives = {"appendonly yes", "save \"\""}});
    ask(server, "MSETEX 1 k v");
    ask(server, "XADD s 1-* a b");
  }
  EXPECT_EQ(ask(server_of("6.2", folder.path()), "EXISTS k s"), "2");
}

class OldRedisTest : public ::testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(OldRedisTest, LoadsTheSnapshotAndThePayloads) {
  const auto program = reference_program(GetParam().first, "redis-server");
  if (!program) GTEST_SKIP() << GetParam().first << " is not set";
  const ScratchFolder folder;
  const ServerProcess inlay({"--dir", folder.path(), "--redis-version", GetParam().second});
  SocketClient ours(inlay.port());
  ours.call({"XADD", "stream", "1-1", "quirk", std::string(16'378, 'x')});
  for (const char* command : {"SET text v", "RPUSH list a b", "SADD set a", "ZADD zset 0.1 a",
                              "HSET hash a b", "XADD stream 2-1 a b", "XGROUP CREATE stream g 0",
                              "XREADGROUP GROUP g c STREAMS stream >", "SAVE"}) {
    ours.ask(command);
  }

  const ServerProcess redis(*program, {"--dir", folder.path()});
  SocketClient theirs(redis.port());
  theirs.ask_until("DBSIZE", "6");
  for (const char* key : {"text", "list", "set", "zset", "hash", "stream"}) {
    const std::string payload = ours.ask(std::string("DUMP ") + key);
    EXPECT_EQ(theirs.call({"RESTORE", std::string("copy of ") + key, "0", payload}), "+OK\r\n");
  }
  for (const char* command :
       {"GET text", "LRANGE list 0 -1", "SMEMBERS set", "ZSCORE zset a", "HGETALL hash",
        "XRANGE stream - +", "XREVRANGE stream + -", "XPENDING stream g", "XINFO GROUPS stream",
        "ACL CAT", "CLIENT NOTHING"}) {
    EXPECT_EQ(ours.ask(command), theirs.ask(command));
  }
  const std::string newer =
      ask(Server(), "EVAL \"redis.call('ARSET', 'a', 0, 1) return redis.call('DUMP', 'a')\" 0");
  EXPECT_EQ(ours.call({"RESTORE", "a", "0", newer}), theirs.call({"RESTORE", "a", "0", newer}));
}

INSTANTIATE_TEST_SUITE_P(Releases, OldRedisTest,
                         ::testing::Values(std::pair("INLAY_REDIS_6_BIN", "6.2"),
                                           std::pair("INLAY_OLD_REDIS_BIN", "7.4")));

}  // namespace
}  // namespace inlay::test
