// What clients see of each other: transactions, waiting, messages and key events.

#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class TransactionTest : public CommandTest {
 protected:
  void expect_exec(std::string_view reply) {
    given("MULTI");
    check("EXEC", reply);
  }
};
using BlockingTest = CommandTest;
using PubSubTest = CommandTest;

TEST_F(TransactionTest, AFailingCommandDoesNotStopTheRest) {
  given("MULTI");
  check("SET k text", "QUEUED");
  check("INCR k", "QUEUED");
  check("GET k", "QUEUED");
  peer().check("GET k", "nil");
  check("EXEC", R"([OK, -ERR value is not an integer or out of range, "text"])");
}

TEST_F(TransactionTest, ACommandThatCannotBeQueuedAbortsAll) {
  given("MULTI");
  given("SET k v");
  check("NOPE a", "-ERR unknown command 'NOPE', with args beginning with: 'a' ");
  check("EXEC", "-EXECABORT Transaction discarded because of previous errors.");
  check("EXISTS k", "0");
  check("EXEC", "-ERR EXEC without MULTI");
}

TEST_F(TransactionTest, WatchSeesEveryKindOfChange) {
  for (const char* change :
       {"SET k v", "EXPIRE k 9", "RENAME k j", "DEL k", "FLUSHALL", "SWAPDB 0 1"}) {
    given("SET k v");
    given("WATCH k");
    peer().send(change);
    expect_exec("nil");
  }
  given("SET k v PX 10");
  given("WATCH k");
  advance(11ms);
  expect_exec("nil");
}

TEST_F(TransactionTest, AWatchThatBeginsBetweenTwoChangesSeesTheSecond) {
  Peer early = peer();
  early.check("WATCH k", "OK");
  given("SET k 1");
  given("WATCH k");
  early.check("UNWATCH", "OK");
  early.check("SET k 2", "OK");
  given("MULTI");
  check("EXEC", "nil");
}

TEST_F(TransactionTest, WatchIgnoresWhatChangesNothing) {
  given("WATCH k");
  for (const char* command : {"GET k", "DEL k", "SET k v XX", "SET other v", "FLUSHALL"}) {
    peer().send(command);
  }
  expect_exec("[]");
}

TEST_F(TransactionTest, BlockingCommandsAnswerAtOnce) {
  given("MULTI");
  given("BLPOP queue 0");
  check("EXEC", "[nil]");
}

TEST_F(BlockingTest, WaitersAreServedInTheOrderTheyCame) {
  Peer first = peer(), second = peer(), third = peer();
  first.check("BLPOP other queue queue 0", "none");
  second.check("BLPOP queue 0", "none");
  third.check("BLPOP queue 0", "none");
  check("RPUSH queue a b", "2");
  EXPECT_EQ(first.next(), R"(["queue", "a"])");
  EXPECT_EQ(second.next(), R"(["queue", "b"])");
  EXPECT_EQ(third.next(), "none");
}

TEST_F(BlockingTest, AWaiterThatLeftConsumesNothing) {
  peer().check("BRPOP queue 0", "none");
  given("LPUSH queue job");
  check("LLEN queue", "1");
}

TEST_F(BlockingTest, ATimeoutMayBeAFractionOfASecond) {
  Peer waiter = peer();
  waiter.send("BLPOP queue 0.028");
  advance(27ms);
  EXPECT_EQ(waiter.next(), "none");
  advance(2ms);
  EXPECT_EQ(waiter.next(), "nil");
  check("BLPOP queue -1", "-ERR timeout is negative");
  check("BLPOP queue 1e30", "-ERR timeout is out of range");
}

TEST_F(BlockingTest, WaitersSeeOnlyWhatATransactionLeaves) {
  Peer waiter = peer();
  waiter.send("BLPOP queue 0");
  for (const char* command : {"MULTI", "RPUSH queue a", "DEL queue", "SET queue text", "EXEC"}) {
    given(command);
  }
  EXPECT_EQ(waiter.next(), "none");
  given("RPUSH staged b");
  given("RENAME staged queue");
  EXPECT_EQ(waiter.next(), R"(["queue", "b"])");
}

TEST_F(BlockingTest, AWokenMoveWakesTheNextWaiter) {
  Peer mover = peer(), taker = peer();
  taker.send("BLPOP second 0");
  mover.send("BLMOVE first second LEFT LEFT 0");
  given("RPUSH first job");
  EXPECT_EQ(mover.next(), R"("job")");
  EXPECT_EQ(taker.next(), R"(["second", "job"])");
}

TEST_F(BlockingTest, SwappingDatabasesWakesWaiters) {
  Peer waiter = peer();
  waiter.send("BLPOP queue 0");
  given("SELECT 1");
  given("RPUSH queue job");
  given("SWAPDB 0 1");
  EXPECT_EQ(waiter.next(), R"(["queue", "job"])");
}

TEST_F(PubSubTest, ChannelsPatternsAndShardsAreCountedApart) {
  Peer listener = peer();
  listener.check("SUBSCRIBE news", R"(["subscribe", "news", 1])");
  listener.check("PSUBSCRIBE n*", R"(["psubscribe", "n*", 2])");
  listener.check("SSUBSCRIBE news", R"(["ssubscribe", "news", 1])");
  check("PUBLISH news hi", "2");
  EXPECT_EQ(listener.next(), R"(["message", "news", "hi"])");
  EXPECT_EQ(listener.next(), R"(["pmessage", "n*", "news", "hi"])");
  check("SPUBLISH news ho", "1");
  EXPECT_EQ(listener.next(), R"(["smessage", "news", "ho"])");
  listener.check("UNSUBSCRIBE", R"(["unsubscribe", "news", 1])");
  check("PUBSUB NUMSUB news", R"(["news", 0])");
  check("PUBSUB SHARDCHANNELS", R"(["news"])");
}

TEST_F(PubSubTest, OnlyResp3MayRunCommandsWhileSubscribed) {
  Peer listener = peer();
  listener.send("SUBSCRIBE news");
  listener.next();
  listener.check("GET k", "-ERR Can't execute 'get': only...");
  listener.check("PING", R"(["pong", ""])");

  Peer modern = peer();
  modern.check("HELLO 3", "{...");
  modern.check("SUBSCRIBE own", R"(>["subscribe", "own", 1])");
  modern.check("PUBLISH own hi", "1");
  EXPECT_EQ(modern.next(), R"(>["message", "own", "hi"])");
}

TEST_F(PubSubTest, KeyEventsComeInRedisOrder) {
  given("CONFIG SET notify-keyspace-events KAn");
  Peer listener = peer();
  listener.check("SUBSCRIBE __keyspace@0__:k", "[...");
  given("RPUSH k a");
  given("LPOP k");
  given("SET k v PX 5");
  advance(6ms);
  for (const char* event : {"new", "rpush", "lpop", "del", "new", "set", "expire", "expired"}) {
    EXPECT_EQ(listener.next(), std::string(R"(["message", "__keyspace@0__:k", ")") + event + "\"]");
  }
  EXPECT_EQ(listener.next(), "none");
}

}  // namespace
}  // namespace inlay::test
