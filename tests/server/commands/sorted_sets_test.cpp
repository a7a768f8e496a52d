#include <set>
#include <string>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

// Every test runs on packed sets and on skiplists.
class SortedSetCommandTest : public CommandTest, public testing::WithParamInterface<int> {
 protected:
  SortedSetCommandTest() {
    given("CONFIG SET zset-max-listpack-entries " + std::to_string(GetParam()));
    given("ZADD z 1 a 2 b 3 c 4 d");
    given("ZADD words 0 ant 0 bee 0 cat 0 dog");
  }
};

INSTANTIATE_TEST_SUITE_P(Layouts, SortedSetCommandTest, testing::Values(128, 0));

TEST_P(SortedSetCommandTest, AddCountsNewMembersOrWithChChangedOnes) {
  check("ZADD z 1 a 9 b 5 e", "1");
  check("ZADD z CH 1 a 8 b 6 f", "2");
  check("ZRANGE z 0 -1", R"(["a", "c", "d", "e", "f", "b"])");
  check("ZCARD z", "6");
}

TEST_P(SortedSetCommandTest, AddObeysItsConditions) {
  check("ZADD z NX 9 a 9 new", "1");
  check("ZADD z XX 7 b 7 absent", "0");
  check("ZADD z GT CH 0 c 8 d 5 other", "2");
  check("ZADD z LT CH 9 a 2.5 c", "1");
  check("ZMSCORE z a b c d new absent other", R"(["1", "7", "2.5", "8", "9", nil, "5"])");
}

TEST_P(SortedSetCommandTest, AddWithXxCreatesNoKey) {
  check("ZADD none XX 1 a", "0");
  check("ZADD none XX INCR 1 a", "nil");
  check("EXISTS none", "0");
}

TEST_P(SortedSetCommandTest, AddRefusesOptionsThatClash) {
  check("ZADD z NX XX 1 a", "-ERR XX and NX options at the same time are not compatible");
  check("ZADD z NX GT 1 a", "-ERR GT, LT, and/or NX options at the same time are not compatible");
  check("ZADD z INCR 1 a 2 b", "-ERR INCR option supports a single increment-element pair");
  check("ZADD z 1 a 2", "-ERR syntax error");
}

TEST_P(SortedSetCommandTest, OneBadScoreAddsNothing) {
  check("ZADD z 5 e nan f", "-ERR value is not a valid float");
  check("ZCARD z", "4");
}

TEST_P(SortedSetCommandTest, AnAddCutShortByMemoryKeepsItsStartAndBreaksAWatch) {
  Peer watcher = peer();
  watcher.check("WATCH z", "OK");
  engine().heap().fail_after(0);
  check("ZADD z 2 a 9 " + std::string(60, 'x') + " 7 c", "-OOM...");
  engine().heap().stop_failing();
  check("ZRANGE z 0 -1 WITHSCORES", R"(["a", "2", "b", "2", "c", "3", "d", "4"])");
  watcher.check("MULTI", "OK");
  watcher.check("EXEC", "nil");
}

TEST_P(SortedSetCommandTest, IncrementRepliesTheScoreOrNilWhenRefused) {
  check("ZINCRBY z 0.5 a", R"("1.5")");
  check("ZINCRBY z -2 new", R"("-2")");
  check("ZADD z INCR 0 a", R"("1.5")");
  check("ZADD z GT INCR -1 a", "nil");
}

TEST_P(SortedSetCommandTest, IncrementNeverLeavesNan) {
  given("ZADD z inf a");
  check("ZINCRBY z -inf a", "-ERR resulting score is not a number (NaN)");
  check("ZSCORE z a", R"("inf")");
}

TEST_P(SortedSetCommandTest, RemovingTheLastMemberRemovesTheKey) {
  check("ZREM z a b absent", "2");
  check("ZREM z c d", "2");
  check("EXISTS z", "0");
}

TEST_P(SortedSetCommandTest, AWrongTypeIsOneElementOfATransactionsReply) {
  given("SET text a");
  given("MULTI");
  given("ZMSCORE text a b");
  given("ZCARD z");
  check("EXEC", "[-WRONGTYPE Operation against a key holding the wrong kind of value, 4]");
}

TEST_P(SortedSetCommandTest, RanksCountFromEitherEnd) {
  check("ZRANK z b", "1");
  check("ZREVRANK z b WITHSCORE", R"([2, "2"])");
  check("ZRANK z absent", "nil");
  check("ZRANK z b SCORE", "-ERR syntax error");
}

TEST_P(SortedSetCommandTest, PositionsAreClampedAndMayBeNegative) {
  check("ZRANGE z -2 99", R"(["c", "d"])");
  check("ZRANGE z 0 1 REV", R"(["d", "c"])");
  check("ZREVRANGE z -1 -1 WITHSCORES", R"(["a", "1"])");
  check("ZRANGE z 2 1", "[]");
  check("ZRANGE z -9223372036854775808 0", R"(["a"])");
}

TEST_P(SortedSetCommandTest, ScoreBoundsMayBeOpenOrInfinite) {
  check("ZRANGEBYSCORE z (1 3", R"(["b", "c"])");
  check("ZREVRANGEBYSCORE z +inf (3", R"(["d"])");
  check("ZRANGE z (4 -inf BYSCORE REV", R"(["c", "b", "a"])");
  check("ZCOUNT z 3 2", "0");
  check("ZCOUNT z '' 1e999", "4");
  check("ZCOUNT z nan 1", "-ERR min or max is not a float");
  given("ZADD z inf top");
  check("ZCOUNT z 4 (inf", "1");
}

TEST_P(SortedSetCommandTest, LimitSkipsAndTakesInTheOrderOfTheReply) {
  check("ZRANGEBYSCORE z -inf +inf LIMIT 1 2", R"(["b", "c"])");
  check("ZREVRANGEBYSCORE z 3 -inf LIMIT 1 -5", R"(["b", "a"])");
  check("ZRANGEBYSCORE z 0 9 LIMIT 3 9223372036854775807", R"(["d"])");
  check("ZRANGEBYSCORE z 0 9 LIMIT -1 2", "[]");
  check("ZRANGE z 0 1 LIMIT 0 1", "-ERR syntax error, LIMIT is only supported in...");
}

TEST_P(SortedSetCommandTest, NameBoundsNeedABracket) {
  check("ZRANGEBYLEX words (ant [cat", R"(["bee", "cat"])");
  check("ZREVRANGEBYLEX words + - LIMIT 0 1", R"(["dog"])");
  check("ZLEXCOUNT words [b +", "3");
  check("ZLEXCOUNT words + -", "0");
  check("ZLEXCOUNT words a +", "-ERR min or max not valid string range item");
  check("ZRANGE words - + BYLEX WITHSCORES", "-ERR syntax error, WITHSCORES not supported...");
}

TEST_P(SortedSetCommandTest, RangesAreRemoved) {
  check("ZREMRANGEBYSCORE z (1 2", "1");
  check("ZREMRANGEBYRANK z -1 -1", "1");
  check("ZRANGE z 0 -1", R"(["a", "c"])");
  check("ZREMRANGEBYLEX words - +", "4");
  check("EXISTS words", "0");
}

TEST_P(SortedSetCommandTest, ARangeCanBeStoredOverItsSource) {
  given("EXPIRE z 100");
  check("ZRANGESTORE z z 2 3 BYSCORE", "2");
  check("ZRANGE z 0 -1 WITHSCORES", R"(["b", "2", "c", "3"])");
  check("TTL z", "-1");
  check("ZRANGESTORE z none 0 -1", "0");
  check("EXISTS z", "0");
}

TEST_P(SortedSetCommandTest, PopsTakeFromEitherEnd) {
  check("ZPOPMIN z", R"(["a", "1"])");
  check("ZPOPMAX z 0", "[]");
  check("ZPOPMAX z -1", "-ERR value is out of range, must be positive");
  check("ZMPOP 2 none z MAX COUNT 2", R"(["z", [["d", "4"], ["c", "3"]]])");
  check("ZPOPMAX z 9", R"(["b", "2"])");
  check("ZMPOP 1 z MIN", "nil");
}

TEST_P(SortedSetCommandTest, Resp3PairsMembersWithDoubles) {
  given("ZADD z 0.5 a");
  Peer client = peer();
  client.check("HELLO 3", "{...");
  client.check("ZRANGE z 0 0 WITHSCORES", R"([["a", 0.5]])");
  client.check("ZPOPMIN z", R"(["a", 0.5])");
  given("ZADD z 0.5 a");
  client.check("ZPOPMIN z 1", R"([["a", 0.5]])");
}

TEST_P(SortedSetCommandTest, WaitersAreServedInTheOrderThatTheyCame) {
  Peer first = peer();
  Peer second = peer();
  Peer third = peer();
  first.check("BZPOPMAX other jobs 0", "none");
  second.check("BZMPOP 0 1 jobs MIN COUNT 5", "none");
  third.check("BZPOPMIN jobs 0", "none");
  given("ZADD jobs 1 a 2 b 3 c");
  EXPECT_EQ(first.next(), R"(["jobs", "c", "3"])");
  EXPECT_EQ(second.next(), R"(["jobs", [["a", "1"], ["b", "2"]]])");
  EXPECT_EQ(third.next(), "none");
  given("ZUNIONSTORE jobs 1 z");
  EXPECT_EQ(third.next(), R"(["jobs", "a", "1"])");
}

TEST_P(SortedSetCommandTest, AWaiterGivesUpAfterAFractionalTimeout) {
  Peer waiter = peer();
  waiter.check("BZPOPMIN jobs 0.028", "none");
  advance(27ms);
  EXPECT_EQ(waiter.next(), "none");
  advance(2ms);
  EXPECT_EQ(waiter.next(), "nil");
}

TEST_P(SortedSetCommandTest, ABlockingPopDoesNotWaitInATransaction) {
  given("MULTI");
  given("BZPOPMIN none 0");
  given("BZMPOP 0 1 none MAX");
  check("EXEC", "[nil, nil]");
}

TEST_P(SortedSetCommandTest, UnionAndIntersectionWeighAndAggregate) {
  given("ZADD y 10 c 20 e");
  check("ZINTER 2 z y WEIGHTS 2 1 WITHSCORES", R"(["c", "16"])");
  check("ZINTER 2 z y AGGREGATE MAX WITHSCORES", R"(["c", "10"])");
  check("ZUNION 3 z none y", R"(["a", "b", "d", "c", "e"])");
  check("ZUNIONSTORE out 2 z y AGGREGATE MIN", "5");
  check("ZSCORE out c", R"("3")");
  check("ZINTERSTORE out 2 z none", "0");
  check("EXISTS out", "0");
}

TEST_P(SortedSetCommandTest, PlainSetsTakePartWithScoresOfOne) {
  given("SADD tags a 7");
  given("SADD numbers 7 8");
  check("ZUNION 2 tags numbers WITHSCORES", R"(["8", "1", "a", "1", "7", "2"])");
  check("ZINTER 2 z tags WEIGHTS 1 5 WITHSCORES", R"(["a", "6"])");
  check("ZDIFF 2 numbers tags WITHSCORES", R"(["8", "1"])");
}

TEST_P(SortedSetCommandTest, ASumThatIsNotANumberBecomesZero) {
  given("ZADD up inf a");
  check("ZUNION 2 up up WEIGHTS 1 -1 WITHSCORES", R"(["a", "0"])");
  check("ZINTER 1 up WEIGHTS 0 WITHSCORES", R"(["a", "0"])");
}

TEST_P(SortedSetCommandTest, DifferenceKeepsTheFirstSetsScores) {
  given("ZADD x 9 a");
  given("SADD y d");
  check("ZDIFF 2 z x", R"(["b", "c", "d"])");
  check("ZDIFFSTORE z 4 z x none y", "2");
  check("ZRANGE z 0 -1 WITHSCORES", R"(["b", "2", "c", "3"])");
}

TEST_P(SortedSetCommandTest, IntersectionIsCountedUpToALimit) {
  check("ZINTERCARD 2 z z LIMIT 3", "3");
  check("ZINTERCARD 2 z z LIMIT 0", "4");
  check("ZINTERCARD 2 z words", "0");
}

TEST_P(SortedSetCommandTest, SetOperationsCheckTheirKeysAndOptions) {
  given("SET text a");
  check("ZUNION 0 z", "-ERR at least 1 input key is needed for 'zunion' command");
  check("ZUNION 9223372036854775807 z", "-ERR syntax error");
  check("ZINTER 2 none text", "-WRONGTYPE...");
  check("ZUNION 1 z WEIGHTS x", "-ERR weight value is not a float");
  check("ZDIFF 1 z WEIGHTS 1", "-ERR syntax error");
  check("ZUNIONSTORE out 1 z WITHSCORES", "-ERR syntax error");
}

TEST_P(SortedSetCommandTest, RandomMembersRepeatOnlyForANegativeCount) {
  const auto distinct = [](const Reply& reply) {
    std::set<std::string> members;
    for (const Reply& member : reply.array()) members.emplace(member.string());
    return members;
  };
  const std::set<std::string> all = {"a", "b", "c", "d"};
  EXPECT_EQ(distinct(run("ZRANDMEMBER", "z", 3)).size(), 3U);
  EXPECT_EQ(run("ZRANDMEMBER", "z", 9).array().size(), 4U);
  const Reply many = run("ZRANDMEMBER", "z", -200);
  EXPECT_EQ(many.array().size(), 200U);
  EXPECT_EQ(distinct(many), all);
  given("ZADD one 5 a");
  check("ZRANDMEMBER one", R"("a")");
  check("ZRANDMEMBER one -2 WITHSCORES", R"(["a", "5", "a", "5"])");
  EXPECT_TRUE(run("ZRANDMEMBER", "z", -1099511627776).is_error());
}

TEST_P(SortedSetCommandTest, ScanGivesMatchingMembersWithScores) {
  check("ZSCAN z 0 MATCH b COUNT 100", R"(["0", ["b", "2"]])");
  check("ZSCAN none 0", R"(["0", []])");
}

TEST_P(SortedSetCommandTest, OnlyARealChangeIsAnnounced) {
  given("CONFIG SET notify-keyspace-events Kgz");
  Peer listener = peer();
  listener.check("SUBSCRIBE __keyspace@0__:z", R"(["subscribe"...)");
  for (const char* command : {"ZADD z 1 a", "ZREM z absent", "ZPOPMIN z 0", "ZINCRBY z 1 a",
                              "BZPOPMAX z 0", "ZREMRANGEBYRANK z 0 -1"}) {
    given(command);
  }
  for (const std::string event : {"zincr", "zpopmax", "zremrangebyrank", "del"}) {
    EXPECT_EQ(listener.next(), R"(["message", "__keyspace@0__:z", ")" + event + R"("])");
  }
}

}  // namespace
}  // namespace inlay::test
