// Replication to and from Redis and Valkey.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <optional>
#include <sstream>

#include "server/api/assembly.hpp"
#include "tests/server/features/topology/topology_fixture.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"

namespace inlay::test {
namespace {

using detail::Group;
using detail::RegisteredCommand;

// Every key of the first few databases, in a form that does not depend on the server's make.
constexpr const char* kReadAll = R"lua(
local function sorted(list) table.sort(list) return list end
local read = {
  string = function(key)
    local text = redis.call('GET', key)
    -- A HyperLogLog's bytes depend on its encoding and on its cached count.
    local count = text:sub(1, 4) == 'HYLL' and redis.pcall('PFCOUNT', key)
    return type(count) == 'number' and count or text
  end,
  list = function(key) return redis.call('LRANGE', key, 0, -1) end,
  set = function(key) return sorted(redis.call('SMEMBERS', key)) end,
  zset = function(key) return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES') end,
  hash = function(key)
    local fields = sorted(redis.call('HKEYS', key))
    return {fields, redis.call('HMGET', key, unpack(fields)),
            redis.call('HPEXPIRETIME', key, 'FIELDS', #fields, unpack(fields))}
  end,
  stream = function(key)
    local all = {redis.call('XRANGE', key, '-', '+')}
    for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do
      all[#all + 1] = {group[2], group[8], redis.call('XPENDING', key, group[2])}
    end
    return all
  end,
}
local all = {}
for db = 0, 3 do
  redis.call('SELECT', db)
  for _, key in ipairs(sorted(redis.call('KEYS', '*'))) do
    all[#all + 1] = {db, key, redis.call('PEXPIRETIME', key), read[redis.call('TYPE', key).ok](key)}
  end
end
return all)lua";

class WithRedisTest : public ::testing::Test {
 protected:
  // False if the variable is not set.
  bool start(const char* variable, std::string_view name = "redis-server") {
    const auto program = reference_program(variable, name);
    if (!program) return false;
    process.emplace(*program, std::vector<std::string>{"--dir", folder.path().string(),
                                                       "--repl-diskless-sync-delay", "0",
                                                       "--proto-max-bulk-len", "1mb"});
    redis.emplace(process->port());
    return true;
  }
  static void follow(SocketClient& replica, std::uint16_t port) {
    replica.ask("REPLICAOF " + at_port(port));
    ASSERT_TRUE(reaches(replica, "master_link_status", "up"));
  }

  ScratchFolder folder;
  Server server{with({"proto-max-bulk-len 1mb"})};
  SocketClient inlay{server.port()};
  std::optional<ServerProcess> process;
  std::optional<SocketClient> redis;
};

// One family's setup, and then some of its writes. A blocking command is put in a transaction.
std::string random_writes(CommandSampler& sampler) {
  constexpr Group kGroups[] = {Group::generic, Group::string,     Group::list, Group::set,
                               Group::hash,    Group::sorted_set, Group::geo,  Group::bitmap,
                               Group::stream,  Group::hyperloglog};
  const Group group = kGroups[sampler.below(std::size(kGroups))];
  std::vector<const RegisteredCommand*> writes;
  for (const RegisteredCommand& command : detail::standard_registry().commands.all()) {
    if (command.group == group && command.flags.any(detail::kWrite)) writes.push_back(&command);
  }
  std::string lines =
      "SELECT " + std::to_string(sampler.below(4)) + "\nDEL a b c\n" + CommandSampler::setup(group);
  for (int i = 0; i < 12; ++i) {
    const RegisteredCommand& command = *writes[sampler.below(writes.size())];
    const bool is_wrapped = command.flags.any(detail::kBlocking) || sampler.below(8) == 0;
    lines +=
        is_wrapped ? "MULTI\n" + sampler.line(command) + "INCR n\nEXEC\n" : sampler.line(command);
  }
  return lines;
}

// INLAY_REPLICATION_ROUNDS asks for a longer run.
TEST_F(WithRedisTest, RandomWritesEndAsEqualDataInBothDirectionsThroughCutLinks) {
  if (!start("INLAY_REDIS_BIN")) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  const char* const asked = std::getenv("INLAY_REPLICATION_ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 80;
  CommandSampler sampler(1);
  SocketClient* primary = &inlay;
  SocketClient* replica = &*redis;
  follow(*replica, server.port());
  // The first new command costs one more full sync.
  primary->ask("HSETEX h FIELDS 1 f v");
  ASSERT_EQ(primary->ask("WAIT 1 0"), "1");

  for (int round = 1; round <= 2 * rounds; ++round) {
    const std::string writes = random_writes(sampler);
    std::istringstream lines(writes);
    for (std::string line; std::getline(lines, line);) {
      primary->ask(line);
      if (line == "EXEC" && sampler.below(20) == 0) primary->ask("CLIENT KILL TYPE replica");
    }
    ASSERT_EQ(primary->ask("WAIT 1 0"), "1");
    // A key may expire between the two readings.
    const auto data_of = [](SocketClient* client) { return client->call({"EVAL", kReadAll, "0"}); };
    ASSERT_TRUE(eventually([&] { return data_of(primary) == data_of(replica); }))
        << writes << plain(data_of(primary)) << "\nbut the replica has\n"
        << plain(data_of(replica));
    ASSERT_THAT(data_of(primary), StartsWith("*"));
    // A full sync would mend any drift, and so hide it.
    ASSERT_EQ(info_field(*primary, "sync_full"), primary == &inlay ? "2" : "0") << writes;
    ASSERT_EQ(info_field(*redis, "unexpected_error_replies"), "0") << writes;
    if (round != rounds) continue;
    ASSERT_EQ(primary->ask("FAILOVER"), "OK");
    ASSERT_TRUE(reaches(*primary, "master_link_status", "up"));
    std::swap(primary, replica);
  }
  EXPECT_GT(std::stoi(info_field(inlay, "sync_partial_ok")), 0);
  EXPECT_GT(std::stoi(info_field(*redis, "sync_partial_ok")), 1);
}

TEST_F(WithRedisTest, InlayLoadsEitherFormOfRedissSnapshot) {
  if (!start("INLAY_REDIS_BIN")) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  for (const std::string diskless : {"yes", "no"}) {
    inlay.ask("REPLICAOF NO ONE");
    inlay.ask("SET diverged 1");
    redis->ask("CONFIG SET repl-diskless-sync " + diskless);
    redis->ask("SET form " + diskless);
    follow(inlay, process->port());
    EXPECT_EQ(inlay.ask("MGET form diverged"), "[" + diskless + ", nil]");
  }
}

TEST_F(WithRedisTest, RedisCliSavesASnapshotThatRedisLoads) {
  const auto cli = reference_program("INLAY_REDIS_BIN", "redis-cli");
  if (!cli) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  inlay.ask("RPUSH list a b");
  ChildProcess copy({*cli, "-h", "127.0.0.1", "-p", std::to_string(server.port()), "--rdb",
                     (folder.path() / "dump.rdb").string()});
  ASSERT_EQ(copy.wait(), 0) << copy.output();
  EXPECT_EQ(info_field(inlay, "repl_backlog_active"), "0");
  start("INLAY_REDIS_BIN");
  EXPECT_EQ(redis->ask("LRANGE list 0 -1"), "[a, b]");
}

struct Peer {
  const char* variable;
  const char* program;
  bool knows_new_commands;
};

class FollowerTest : public WithRedisTest, public ::testing::WithParamInterface<Peer> {
 protected:
  void SetUp() override {
    if (!start(GetParam().variable, GetParam().program)) {
      GTEST_SKIP() << GetParam().variable << " is not set";
    }
    inlay.ask("XADD stream * f v");
    follow(*redis, server.port());
  }
};

// The steps of docs/replication.md, beside a client that never stops writing.
TEST_P(FollowerTest, ALiveMoveLosesNoAcknowledgedWrite) {
  std::atomic<int> acknowledged = 0;
  auto writer = std::async(std::launch::async, [&] {
    Client client = server.connect();
    while (!client.call("INCR", "count").is_error()) ++acknowledged;
  });
  EXPECT_TRUE(eventually([&] { return acknowledged > 100; }));
  EXPECT_TRUE(
      eventually([&] { return inlay.ask("FAILOVER TO " + at_port(process->port())) == "OK"; }));
  if (writer.wait_for(30s) != std::future_status::ready) server.close();
  writer.get();
  EXPECT_EQ(info_field(*redis, "role"), "master");
  EXPECT_EQ(redis->ask("GET count"), std::to_string(acknowledged));
  EXPECT_EQ(redis->ask("XLEN stream"), "1");
}

TEST_P(FollowerTest, ANewCommandIsFollowedOrEndsTheLink) {
  inlay.ask("SET k old");
  ASSERT_EQ(inlay.ask("WAIT 1 0"), "1");
  inlay.ask("BITOP ONE new k missing");
  if (GetParam().knows_new_commands) {
    EXPECT_EQ(inlay.ask("WAIT 1 0"), "1");
    EXPECT_EQ(redis->ask("GET new"), "old");
  } else {
    process->await_line("RDB format version 14");
    EXPECT_EQ(info_field(*redis, "master_link_status"), "down");
    EXPECT_EQ(inlay.ask("WAIT 1 1"), "0");
  }
}

INSTANTIATE_TEST_SUITE_P(, FollowerTest,
                         ::testing::Values(Peer{"INLAY_REDIS_BIN", "redis-server", true},
                                           Peer{"INLAY_OLD_REDIS_BIN", "redis-server", false},
                                           Peer{"INLAY_VALKEY_BIN", "valkey-server", false}),
                         [](const auto& peer) { return std::string(peer.param.variable); });

}  // namespace
}  // namespace inlay::test
