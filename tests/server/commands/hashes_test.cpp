#include <cstddef>
#include <set>
#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using HashCommands = CommandTest;

TEST_F(HashCommands, SetCountsNewFieldsAndKeepsTheirOrder) {
  check("HSET h b 1 a 2", "2");
  check("HSET h b longer c 3", "1");
  check("HMSET h a 4", "OK");
  check("HSETNX h a 5", "0");
  check("HSETNX h d 6", "1");
  check("HGETALL h", R"(["b", "longer", "a", "4", "c", "3", "d", "6"])");
  check("HSET h a 1 b", "-ERR wrong number of arguments for 'hset' command");
}

TEST_F(HashCommands, ReadersTreatAMissingKeyAsEmpty) {
  check("HGET h a", "nil");
  check("HMGET h a b", "[nil, nil]");
  check("HLEN h", "0");
  check("HSTRLEN h a", "0");
  check("HKEYS h", "[]");
  check("HRANDFIELD h", "nil");
  check("HTTL h FIELDS 1 a", "[-2]");
  check("HSCAN h 0", R"(["0", []])");
}

TEST_F(HashCommands, DeletingTheLastFieldDeletesTheKey) {
  given("HSET h a 1 b 2 c 3");
  check("HDEL h a z a", "1");
  check("HGETDEL h FIELDS 4 b z b c", R"(["2", nil, nil, "3"])");
  check("EXISTS h", "0");
}

TEST_F(HashCommands, AnIncrementThatFailsChangesNothing) {
  given("HSET h big 9223372036854775807 text x");
  check("HINCRBY h big 1", "-ERR increment or decrement would overflow");
  check("HINCRBY h text 1", "-ERR hash value is not an integer");
  check("HINCRBYFLOAT h text 1", "-ERR hash value is not a float");
  check("HINCRBY h big -1", "9223372036854775806");
  check("HINCRBYFLOAT new f inf", "-ERR value is NaN or Infinity");
  check("EXISTS new", "0");
}

TEST_F(HashCommands, FloatIncrementsPrintWithoutNoise) {
  check("HINCRBYFLOAT h f 10.5", R"("10.5")");
  check("HINCRBYFLOAT h f 0.1", R"("10.6")");
  check("HINCRBYFLOAT h f -10.6", R"("0")");
}

TEST_F(HashCommands, RandomFieldsComeInPairsOnlyInResp3) {
  given("HSET h a 1");
  check("HRANDFIELD h -2 WITHVALUES", R"(["a", "1", "a", "1"])");
  given("HELLO 3");
  check("HRANDFIELD h 2 WITHVALUES", R"([["a", "1"]])");
  check("HGETALL h", R"({"a": "1"})");
}

TEST_F(HashCommands, AnEndlessSampleIsRefused) {
  given("HSET h a 1");
  check("HRANDFIELD h -1099511627776 WITHVALUES", "-ERR ...");
  check("HRANDFIELD h -4611686018427387904 WITHVALUES", "-ERR value is out of range");
}

TEST_F(HashCommands, AScanOfALargeHashFindsEveryField) {
  for (int i = 0; i < 600; ++i) run("HSET", "h", i, "v");
  std::set<std::string> found;
  std::string cursor = "0";
  std::size_t steps = 0;
  do {
    const Reply page = run("HSCAN", "h", cursor, "COUNT", 50, "NOVALUES");
    cursor = page.array()[0].string();
    for (const Reply& name : page.array()[1].array()) found.emplace(name.string());
  } while (++steps < 600 && cursor != "0");
  EXPECT_GT(steps, 5U);
  EXPECT_EQ(found.size(), 600U);
}

TEST_F(HashCommands, BadFieldClausesGetEachCommandsOwnError) {
  check("HEXPIRE h 10 FIELDS 0 a", "-ERR Parameter `numFields` should be greater than 0");
  check("HEXPIRE h 10 FIELDS 2 a", "-ERR wrong number of arguments");
  check("HEXPIRE h 10 NX XX FIELDS 1 a", "-ERR Multiple condition flags specified");
  check("HTTL h FIELDS 2 a", "-ERR The `numfields` parameter must match the number of arguments");
  check("HGETEX h FIELDS 1 a b", "-ERR unknown argument: b");
  check("HGETEX h EX 1 PERSIST FIELDS 1 a", "-ERR Only one of EX, PX, EXAT, PXAT or PERSIST...");
  check("HSETEX h FNX FXX FIELDS 1 a b", "-ERR Only one of FXX or FNX...");
  check("HSETEX h FIELDS 9223372036854775807 a b", "-ERR invalid number of fields");
}

// The parameter is `hash-max-listpack-entries`, so that both layouts are tried.
class FieldDeadlines : public CommandTest, public testing::WithParamInterface<int> {
 protected:
  FieldDeadlines() {
    given("CONFIG SET hash-max-listpack-entries " + std::to_string(GetParam()));
    given("HSET h a 1 b 2 c 3");
  }
};
INSTANTIATE_TEST_SUITE_P(, FieldDeadlines, testing::Values(0, 512));

TEST_P(FieldDeadlines, AFieldGoesAtItsDeadline) {
  check("HPEXPIRE h 1500 FIELDS 2 a z", "[1, -2]");
  check("HTTL h FIELDS 3 a b z", "[2, -1, -2]");
  check("HPEXPIRETIME h FIELDS 1 a", "[" + std::to_string(kStart + 1500) + "]");
  advance(1499ms);
  check("HGET h a", R"("1")");
  advance(1ms);
  check("HGET h a", "nil");
  check("HLEN h", "2");
}

TEST_P(FieldDeadlines, TheKeyGoesUnpromptedWithItsLastField) {
  given("CONFIG SET notify-keyspace-events Kgh");
  given("HPEXPIRE h 10 FIELDS 3 a b c");
  Peer listener = peer();
  listener.check("SUBSCRIBE __keyspace@0__:h", "[...");
  advance(11ms);
  EXPECT_EQ(listener.next(), R"(["message", "__keyspace@0__:h", "hexpired"])");
  EXPECT_EQ(listener.next(), R"(["message", "__keyspace@0__:h", "del"])");
  check("DBSIZE", "0");
}

TEST_P(FieldDeadlines, ConditionsTreatNoDeadlineAsTheLatest) {
  given("HEXPIRE h 100 FIELDS 1 a");
  check("HEXPIRE h 200 GT FIELDS 2 a b", "[1, 0]");
  check("HEXPIRE h 200 LT FIELDS 2 a b", "[0, 1]");
  check("HEXPIRE h 300 XX FIELDS 2 a c", "[1, 0]");
  check("HEXPIRE h 400 FIELDS 2 a c NX", "[0, 1]");
  check("HTTL h FIELDS 3 a b c", "[300, 200, 400]");
}

TEST_P(FieldDeadlines, APastDeadlineDeletesAtOnce) {
  check("HEXPIRE h 0 FIELDS 2 a a", "[2, -2]");
  check("HGETEX h PXAT 1 FIELDS 1 b", R"(["2"])");
  check("HSETEX h EXAT 1 FIELDS 2 c 4 d 5", "1");
  check("EXISTS h", "0");
}

TEST_P(FieldDeadlines, TheLatestDeadlineIsTheOneThatRedisCanStore) {
  check("HPEXPIREAT h 70368744177663 FIELDS 1 a", "[1]");
  check("HPEXPIREAT h 70368744177664 FIELDS 1 a", "-ERR invalid expire time in 'hpexpireat'...");
  check("HEXPIRE h 9223372036854775807 FIELDS 1 a", "-ERR invalid expire time in 'hexpire'...");
  check("HEXPIRE h -1 FIELDS 1 a", "-ERR invalid expire time, must be >= 0");
}

TEST_P(FieldDeadlines, IncrementsKeepADeadlineAndSetDropsIt) {
  given("HEXPIRE h 100 FIELDS 3 a b c");
  given("HINCRBY h a 1000");
  given("HINCRBYFLOAT h b 0.5");
  given("HSET h c 3");
  check("HTTL h FIELDS 3 a b c", "[100, 100, -1]");
}

TEST_P(FieldDeadlines, APersistedFieldStays) {
  given("HEXPIRE h 1 FIELDS 2 a b");
  check("HPERSIST h FIELDS 3 a c z", "[1, -1, -2]");
  check("HGETEX h PERSIST FIELDS 2 b z", R"(["2", nil])");
  advance(2s);
  check("HLEN h", "3");
}

TEST_P(FieldDeadlines, SetexSetsAllFieldsOrNone) {
  check("HSETEX h FNX FIELDS 2 d 4 a 5", "0");
  check("HSETEX h FXX FIELDS 2 a 5 d 4", "0");
  check("HMGET h a d", R"(["1", nil])");
  check("HSETEX h FXX EX 50 FIELDS 2 a 5 b 6", "1");
  check("HSETEX h KEEPTTL FIELDS 2 a 7 d 8", "1");
  check("HSETEX h FIELDS 1 b 9", "1");
  check("HTTL h FIELDS 3 a b d", "[50, -1, -1]");
  check("HSETEX other FXX FIELDS 1 a 1", "0");
  check("EXISTS other", "0");
}

TEST_P(FieldDeadlines, DeadlinesFollowACopyAndARename) {
  given("HPEXPIRE h 10 FIELDS 1 a");
  given("COPY h copy");
  given("RENAME h renamed");
  advance(11ms);
  check("HEXISTS copy a", "0");
  check("HEXISTS renamed a", "0");
}

}  // namespace
}  // namespace inlay::test
