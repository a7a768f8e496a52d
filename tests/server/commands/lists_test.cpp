#include <string>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using ListCommands = CommandTest;

TEST_F(ListCommands, PushesGoInOneAfterAnother) {
  check("LPUSH l b a", "2");
  check("RPUSH l c d", "4");
  check("LRANGE l 0 -1", R"(["a", "b", "c", "d"])");
  check("LLEN l", "4");
}

TEST_F(ListCommands, ConditionalPushesCreateNothing) {
  check("LPUSHX l a", "0");
  check("RPUSHX l a", "0");
  check("EXISTS l", "0");
  given("RPUSH l b");
  check("LPUSHX l a", "2");
  check("RPUSHX l c d", "4");
}

TEST_F(ListCommands, APushThatRunsOutOfMemoryAddsNothing) {
  given("RPUSH l a");
  engine().heap().fail_after(1);
  EXPECT_TRUE(run("RPUSH", "l", std::string(100, 'b'), std::string(9000, 'c')).is_error());
  check("LRANGE l 0 -1", R"(["a"])");
}

TEST_F(ListCommands, PopsWithACountAnswerWithAnArray) {
  given("RPUSH l a b c d e");
  check("LPOP l", R"("a")");
  check("LPOP l 0", "[]");
  check("RPOP l 2", R"(["e", "d"])");
  check("LPOP l 9", R"(["b", "c"])");
  check("EXISTS l", "0");
  check("RPOP l", "nil");
  check("LPOP l -1", "-ERR value is out of range, must be positive");
  check("LPOP l 1 2", "-ERR wrong number of arguments for 'lpop' command");
}

TEST_F(ListCommands, APopWhoseReplyIsTooLargeLosesNothing) {
  const std::string item(600'000, 'x');
  run("RPUSH", "l", item, item, item);
  given("CONFIG SET max-reply-size 1mb");
  EXPECT_TRUE(run("LPOP", "l", 3).is_error());
  check("LLEN l", "3");
}

TEST_F(ListCommands, IndexesCountFromEitherEnd) {
  given("RPUSH l a b c");
  check("LINDEX l -3", R"("a")");
  check("LINDEX l -4", "nil");
  check("LINDEX l 3", "nil");
  check("LSET l -1 longer", "OK");
  check("LRANGE l -2 9223372036854775807", R"(["b", "longer"])");
  check("LRANGE l 2 1", "[]");
  check("LSET l -9223372036854775808 x", "-ERR index out of range");
  check("LSET missing 0 x", "-ERR no such key");
}

TEST_F(ListCommands, TrimmingToNothingDeletesTheKey) {
  given("RPUSH l a b c d");
  check("LTRIM l 1 -2", "OK");
  check("LRANGE l 0 -1", R"(["b", "c"])");
  check("LTRIM l 5 9", "OK");
  check("EXISTS l", "0");
}

TEST_F(ListCommands, InsertUsesTheFirstPivot) {
  check("LINSERT l BEFORE a x", "0");
  given("RPUSH l a b a");
  check("LINSERT l AFTER a x", "4");
  check("LINSERT l before a y", "5");
  check("LINSERT l AFTER z x", "-1");
  check("LINSERT l AROUND a x", "-ERR syntax error");
  check("LRANGE l 0 -1", R"(["y", "a", "x", "b", "a"])");
}

TEST_F(ListCommands, TheSignOfARemovalCountPicksTheEnd) {
  given("RPUSH l x a x b x c x");
  check("LREM l 1 x", "1");
  check("LREM l -2 x", "2");
  check("LRANGE l 0 -1", R"(["a", "x", "b", "c"])");
  check("LREM l 0 x", "1");
  check("LREM l -9223372036854775808 x", "-ERR value is out of range...");
}

TEST_F(ListCommands, PositionsFollowRankCountAndMaxlen) {
  given("RPUSH l a b a c a");
  check("LPOS l a RANK 2", "2");
  check("LPOS l a RANK -1 COUNT 2", "[4, 2]");
  check("LPOS l a COUNT 0 MAXLEN 4", "[0, 2]");
  check("LPOS l a RANK 4", "nil");
  check("LPOS missing a COUNT 1", "[]");
  check("LPOS l a RANK 0", "-ERR RANK can't be zero...");
}

TEST_F(ListCommands, MovingWithinOneListRotatesItAndKeepsItsDeadline) {
  given("RPUSH l a");
  given("PEXPIRE l 500");
  check("RPOPLPUSH l l", R"("a")");
  given("RPUSH l b c");
  check("LMOVE l l LEFT RIGHT", R"("a")");
  check("LRANGE l 0 -1", R"(["b", "c", "a"])");
  check("PTTL l", "500");
}

TEST_F(ListCommands, AMoveThatFailsLeavesTheItemInTheSource) {
  given("RPUSH l a");
  given("SET s v");
  check("LMOVE l s LEFT LEFT", "-WRONGTYPE...");
  for (const std::size_t allocations : {0, 1, 2}) {
    engine().heap().fail_after(allocations);
    check("LMOVE l other LEFT LEFT", "-OOM...");
    check("EXISTS other", "0");
  }
  check("LRANGE l 0 -1", R"(["a"])");
}

TEST_F(ListCommands, MultiPopTakesFromTheFirstListThatExists) {
  given("RPUSH b 1 2 3");
  given("RPUSH c 4");
  check("LMPOP 3 a b c RIGHT COUNT 2", R"(["b", ["3", "2"]])");
  check("LMPOP 1 a LEFT", "nil");
  check("LMPOP 0 a LEFT", "-ERR numkeys should be greater than 0");
  check("LMPOP 9223372036854775807 a LEFT", "-ERR syntax error");
  check("LMPOP 1 b LEFT COUNT 0", "-ERR count should be greater than 0");
}

TEST_F(ListCommands, WaitersAreServedInTheOrderTheyCame) {
  Peer first = peer();
  Peer second = peer();
  Peer third = peer();
  first.check("BRPOP other q 0", "none");
  second.check("BLMPOP 0 1 q LEFT COUNT 5", "none");
  third.check("BLPOP q 0", "none");
  check("RPUSH q a b c", "3");
  EXPECT_EQ(first.next(), R"(["q", "c"])");
  EXPECT_EQ(second.next(), R"(["q", ["a", "b"]])");
  EXPECT_EQ(third.next(), "none");
}

TEST_F(ListCommands, AWaitEndsAfterAFractionalTimeout) {
  Peer waiter = peer();
  waiter.check("BLPOP q 0.25", "none");
  advance(249ms);
  EXPECT_EQ(waiter.next(), "none");
  advance(2ms);
  EXPECT_EQ(waiter.next(), "nil");
}

TEST_F(ListCommands, AWaiterThatLeftConsumesNothing) {
  peer().check("BLPOP q 0", "none");
  given("RPUSH q a");
  check("LLEN q", "1");
}

TEST_F(ListCommands, ABlockedMoveWakesTheWaitersOnItsTarget) {
  Peer mover = peer();
  Peer consumer = peer();
  consumer.check("BLPOP done 0", "none");
  mover.check("BLMOVE todo done LEFT RIGHT 0", "none");
  given("RPUSH todo job");
  EXPECT_EQ(mover.next(), R"("job")");
  EXPECT_EQ(consumer.next(), R"(["done", "job"])");
  check("DBSIZE", "0");
}

TEST_F(ListCommands, ABlockedMoveToAWrongTypePassesTheItemOn) {
  Peer mover = peer();
  Peer consumer = peer();
  given("SET target v");
  mover.check("BRPOPLPUSH q target 0", "none");
  consumer.check("BLPOP q 0", "none");
  given("RPUSH q job");
  EXPECT_TRUE(mover.next().starts_with("-WRONGTYPE"));
  EXPECT_EQ(consumer.next(), R"(["q", "job"])");
}

TEST_F(ListCommands, NothingWaitsInsideATransaction) {
  given("MULTI");
  given("BLPOP q 0");
  given("BLMOVE q r LEFT LEFT 0");
  given("BLMPOP 0 1 q LEFT");
  check("EXEC", "[nil, nil, nil]");
}

}  // namespace
}  // namespace inlay::test
