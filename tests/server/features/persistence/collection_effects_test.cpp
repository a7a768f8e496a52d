// What the commands of lists, sets, sorted sets and hashes leave in the AOF.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"
#include "tests/support/disk_server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

class CollectionEffects : public testing::Test {
 protected:
  // Runs a command, and returns what that added to the log.
  std::string logged(std::string_view command) {
    const std::size_t before = disk_->get(kIncrement).size();
    reply_ = server_.ask(command);
    return disk_->get(kIncrement).substr(before);
  }

  static std::string in_ms(std::chrono::milliseconds time) {
    return std::to_string((DiskServer::kStart + time).count());
  }

  Disk disk_ = new_disk();
  DiskServer server_{disk_, kSyncedAof};
  std::string reply_;
};

TEST_F(CollectionEffects, BlockingPopsAreLoggedAsPlainOnes) {
  server_.given("RPUSH l a b c d");
  EXPECT_EQ(logged("BRPOP missing l 0"), encode_command({"rpop", "l"}));
  EXPECT_EQ(logged("BRPOPLPUSH l m 0"), encode_command({"LMOVE", "l", "m", "RIGHT", "LEFT"}));
  EXPECT_EQ(logged("BLMPOP 0 2 missing l LEFT COUNT 9"), encode_command({"lpop", "l", "2"}));
}

TEST_F(CollectionEffects, APopOfNearlyAllOfALargeSetKeepsTheRestAndItsDeadline) {
  server_.given(R"x(EVAL "for i = 1, 3000 do redis.call('SADD', 's', 'm' .. i) end" 0)x");
  server_.given("EXPIRE s 100");
  const std::string popped = server_.ask("SPOP s 2999");
  const std::string kept = server_.ask("SRANDMEMBER s");
  EXPECT_EQ(std::ranges::count(popped, 'm'), 2999);
  EXPECT_EQ(popped.find(kept + ','), std::string::npos);
  server_.check("TTL s", "100");
  DiskServer(disk_->after_crash(), kSyncedAof).check("SMEMBERS s", "[" + kept + "]");
}

TEST_F(CollectionEffects, RandomPopsAreLoggedByName) {
  server_.given("SADD s a b c d");
  std::string effect = logged("SPOP s");
  EXPECT_EQ(effect, encode_command({"SREM", "s", reply_}));
  effect = logged("SPOP s 1");
  EXPECT_EQ(effect, encode_command({"SREM", "s", reply_.substr(1, 1)}));
  EXPECT_EQ(logged("SPOP s 0"), "");
  EXPECT_EQ(logged("SPOP s 2"), encode_command({"DEL", "s"}));
}

TEST_F(CollectionEffects, ARangeOfNamesAmongUnequalScoresIsLoggedByRank) {
  server_.given("ZADD even 0 a 0 b 0 c");
  EXPECT_EQ(logged("ZREMRANGEBYLEX even [b +"),
            encode_command({"ZREMRANGEBYLEX", "even", "[b", "+"}));
  server_.given("ZADD uneven 1 a 2 b 3 c");
  EXPECT_EQ(logged("ZREMRANGEBYLEX uneven [b +"),
            encode_command({"ZREMRANGEBYRANK", "uneven", "1", "2"}));
}

TEST_F(CollectionEffects, FieldDeadlinesAreLoggedAsAbsoluteAndUnconditional) {
  server_.given("HSET h a 1 b 2");
  EXPECT_EQ(logged("HEXPIRE h 5 NX FIELDS 2 a z"),
            encode_command({"HPEXPIREAT", "h", in_ms(5s), "FIELDS", "1", "a"}));
  EXPECT_EQ(logged("HEXPIRE h 9 NX FIELDS 1 a"), "");
  EXPECT_EQ(logged("HGETEX h PERSIST FIELDS 2 a b"),
            encode_command({"HPERSIST", "h", "FIELDS", "1", "a"}));
  EXPECT_EQ(logged("HSETEX h FNX PX 7 FIELDS 1 c 3"),
            encode_command({"HSETEX", "h", "PXAT", in_ms(7ms), "FIELDS", "1", "c", "3"}));
}

TEST_F(CollectionEffects, APastFieldDeadlineIsLoggedAsADeletion) {
  server_.given("HSET h a 1 b 2 c 3");
  EXPECT_EQ(logged("HEXPIRE h 0 FIELDS 2 a z"), encode_command({"HDEL", "h", "a"}));
  EXPECT_EQ(logged("HGETEX h EXAT 1 FIELDS 1 b"), encode_command({"HDEL", "h", "b"}));
  EXPECT_EQ(logged("HSETEX h PX 0 FIELDS 1 c 4"), encode_command({"HDEL", "h", "c"}));
}

TEST_F(CollectionEffects, AFloatIncrementIsLoggedAsItsResult) {
  server_.given("HSET h a 1");
  EXPECT_EQ(logged("HINCRBYFLOAT h a 0.5"), encode_command({"HSET", "h", "a", "1.5"}));
  server_.given("HEXPIRE h 5 FIELDS 1 a");
  EXPECT_EQ(logged("HINCRBYFLOAT h a 1"),
            encode_command({"HSETEX", "h", "KEEPTTL", "FIELDS", "1", "a", "2.5"}));
}

TEST_F(CollectionEffects, AWriteThatRunsOutOfMemoryIsLoggedAsFarAsItGot) {
  server_.given("SADD s a");
  server_.engine()->heap().fail_after(0);
  EXPECT_EQ(logged("SADD s b " + std::string(60, 'c')), encode_command({"SADD", "s", "b"}));
  server_.check("SMEMBERS s", "[a, b]");
}

TEST(CollectionReplay, AFieldThatWasPersistedInTimeSurvivesALateRestart) {
  const Disk disk = new_disk();
  {
    DiskServer server(disk, kSyncedAof);
    server.given("HSETEX h EX 5 FIELDS 3 kept 1 counted 1 gone 1");
    server.given("HPERSIST h FIELDS 1 kept");
    server.given("HINCRBY h counted 1");
  }
  DiskServer(disk, kSyncedAof, {.later = 1h}).check("HGETALL h", "[kept, 1]");
}

}  // namespace
}  // namespace inlay::test
