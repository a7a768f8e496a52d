#include <cstddef>
#include <set>
#include <string>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class SetCommands : public CommandTest {
 protected:
  void fill(int count) {
    for (int i = 0; i < count; ++i) run("SADD", "s", "m" + std::to_string(i));
  }

  static std::set<std::string> distinct(const Reply& reply) {
    std::set<std::string> members;
    for (const Reply& member : reply.array()) members.emplace(member.string());
    return members;
  }
};

TEST_F(SetCommands, AddAndRemoveCountWhatChanged) {
  check("SADD s a b a", "2");
  check("SADD s b c", "1");
  check("SMISMEMBER s a z", "[1, 0]");
  check("SREM s a z a", "1");
  check("SISMEMBER s a", "0");
  check("SCARD s", "2");
  check("SREM s b c", "2");
  check("EXISTS s", "0");
}

TEST_F(SetCommands, MoreArgumentsThanCanBePackedEndPackingEvenIfTheyRepeat) {
  given("CONFIG SET set-max-listpack-entries 2 set-max-intset-entries 3");
  given("CONFIG SET hash-max-listpack-entries 2");
  for (const auto& [command, encoding] : {std::pair("SADD k a a", "listpack"),
                                          {"SADD k a a a", "hashtable"},
                                          {"SADD k 1 1 1", "intset"},
                                          {"SADD k 1 1 1 1", "hashtable"},
                                          {"HSET k a 1 a 1", "listpack"},
                                          {"HSET k a 1 a 1 a 1", "hashtable"}}) {
    given("DEL k");
    check(command, "1");
    EXPECT_EQ(run("OBJECT", "ENCODING", "k").string(), encoding) << command;
  }
}

TEST_F(SetCommands, SmallSetsShowRedisOrder) {
  given("SADD s 10 -3 2");
  check("SMEMBERS s", R"(["-3", "2", "10"])");
  given("SADD s b 1 a");
  check("SMEMBERS s", R"(["-3", "2", "10", "b", "1", "a"])");
}

TEST_F(SetCommands, AnAddThatChangesNothingDoesNotDisturbAWatch) {
  given("SADD s a");
  Peer watcher = peer();
  watcher.check("WATCH s", "OK");
  given("SADD s a");
  watcher.check("MULTI", "OK");
  watcher.check("EXEC", "[]");
}

TEST_F(SetCommands, AnAddThatRunsOutOfMemoryDeclaresWhatItDid) {
  given("SADD s a");
  Peer watcher = peer();
  watcher.check("WATCH s", "OK");
  engine().heap().fail_after(0);
  EXPECT_TRUE(run("SADD", "s", "b", std::string(60, 'c')).is_error());
  check("SMEMBERS s", R"(["a", "b"])");
  watcher.check("MULTI", "OK");
  watcher.check("EXEC", "nil");
}

TEST_F(SetCommands, MoveChecksBothTypesBeforeItChangesAnything) {
  given("SADD from a b");
  given("SET text v");
  check("SMOVE from text a", "-WRONGTYPE...");
  check("SMOVE missing text a", "0");
  check("SMOVE from to z", "0");
  check("EXISTS to", "0");
  check("SMOVE from from a", "1");
  check("SMOVE from to a", "1");
  check("SMOVE from to b", "1");
  check("EXISTS from", "0");
  check("SMEMBERS to", R"(["a", "b"])");
}

TEST_F(SetCommands, AMissingKeyIsAnEmptyOperand) {
  given("SADD a 1 2 3 4");
  given("SADD b 3 4 5 6 7");
  given("SADD c 1");
  check("SINTER a b", R"(["3", "4"])");
  check("SINTER a missing", "[]");
  check("SUNION c missing b", R"(["1", "3", "4", "5", "6", "7"])");
  check("SDIFF a missing b c", R"(["2"])");
  check("SDIFF missing a", "[]");
  check("SDIFF a a", "[]");
}

TEST_F(SetCommands, EveryOperandMustBeASet) {
  given("SET text v");
  check("SINTER missing text", "-WRONGTYPE...");
  check("SDIFF missing text", "-WRONGTYPE...");
}

TEST_F(SetCommands, StoringReplacesTheTargetAndItsDeadline) {
  given("SADD a 1 2");
  given("SADD b 2 3");
  given("SET target v EX 100");
  check("SUNIONSTORE target a b", "3");
  check("TTL target", "-1");
  check("SDIFFSTORE target target a", "1");
  check("SINTERSTORE target target a", "0");
  check("EXISTS target", "0");
}

TEST_F(SetCommands, CountingAnIntersectionStopsAtTheLimit) {
  fill(300);
  check("SINTERCARD 2 s s", "300");
  check("SINTERCARD 2 s s LIMIT 7", "7");
  check("SINTERCARD 1 s LIMIT 0", "300");
  check("SINTERCARD 1 s LIMIT -1", "-ERR LIMIT can't be negative");
  check("SINTERCARD 3 s s", "-ERR Number of keys can't be greater than number of args");
}

TEST_F(SetCommands, PopsReturnEachMemberOnce) {
  fill(300);
  std::set<std::string> popped{std::string(run("SPOP", "s").string())};
  for (const int count : {0, 5, 200, 1000}) popped.merge(distinct(run("SPOP", "s", count)));
  EXPECT_EQ(popped.size(), 300U);
  check("EXISTS s", "0");
  check("SPOP s", "nil");
  check("SPOP s 1", "[]");
}

TEST_F(SetCommands, OnlyANegativeCountRepeatsMembers) {
  given("SADD s a");
  check("SRANDMEMBER s", R"("a")");
  check("SRANDMEMBER s 9223372036854775807", R"(["a"])");
  check("SRANDMEMBER s -3", R"(["a", "a", "a"])");
  check("SRANDMEMBER s 0", "[]");
  check("SRANDMEMBER missing -3", "[]");
}

TEST_F(SetCommands, AnEndlessSampleIsRefused) {
  given("SADD s a");
  check("SRANDMEMBER s -1099511627776", "-ERR ...");
  check("SRANDMEMBER s -9223372036854775808", "-ERR value is out of range...");
  check("SCARD s", "1");
}

TEST_F(SetCommands, AScanFindsEveryMatchInSeveralSteps) {
  fill(300);
  std::set<std::string> found;
  std::string cursor = "0";
  std::size_t steps = 0;
  do {
    const Reply page = run("SSCAN", "s", cursor, "MATCH", "m1?");
    cursor = page.array()[0].string();
    found.merge(distinct(page.array()[1]));
  } while (++steps < 300 && cursor != "0");
  EXPECT_EQ(cursor, "0");
  EXPECT_GT(steps, 10U);
  EXPECT_EQ(found.size(), 10U);
}

TEST_F(SetCommands, Resp3AnswersWithSets) {
  given("HELLO 3");
  given("SADD s a");
  check("SMEMBERS s", R"(~["a"])");
  check("SINTER s", R"(~["a"])");
  check("SRANDMEMBER s 1", R"(["a"])");
  check("SPOP s 1", R"(~["a"])");
}

}  // namespace
}  // namespace inlay::test
