// Where imitations of Redis tend to differ from it, checked byte for byte over sockets.

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/server.hpp"
#include "inlay/testing.hpp"
#include "protocol/split_args.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> args_of(std::string_view command) {
  return detail::split_args(command).value_or(std::vector<std::string>{});
}

// The parameter is the protocol of `client`. `other` always speaks RESP2.
class CompatibilityTest : public ::testing::TestWithParam<int> {
 protected:
  CompatibilityTest() {
    controls.freeze();
    client.call({"HELLO", std::to_string(GetParam())});
  }

  static std::string shape(std::string_view resp2, std::string_view resp3) {
    return std::string(GetParam() == 2 ? resp2 : resp3);
  }
  static std::string null_array() { return shape("*-1\r\n", "_\r\n"); }
  static std::string null_string() { return shape("$-1\r\n", "_\r\n"); }

  std::string call(std::string_view command) { return client.call(args_of(command)); }

  // The reply, or EXEC's without its frame.
  std::string in_transaction(std::string_view command) {
    call("MULTI");
    call(command);
    const std::string reply = call("EXEC");
    return reply.starts_with("*1\r\n") ? reply.substr(4) : "EXEC gave " + reply;
  }

  std::string in_script(std::string_view command) {
    std::vector<std::string> args = args_of(command);
    args.insert(
        args.begin(),
        {"EVAL",
         "redis.setresp(" + std::to_string(GetParam()) + ") return redis.call(unpack(ARGV))", "0"});
    return client.call(args);
  }

  void block_on(std::string_view command) {
    client.send(args_of(command));
    ASSERT_TRUE(controls.wait_for_blocked(1));
  }

  Server server;
  TestControls controls{server};
  SocketClient client{server.port()};
  SocketClient other{server.port()};
};

INSTANTIATE_TEST_SUITE_P(Resp, CompatibilityTest, ::testing::Values(2, 3),
                         ::testing::PrintToStringParamName());

struct Wait {
  std::string_view command;
  std::string_view filler;
  std::string_view resp2;
  // Empty when it is the same.
  std::string_view resp3{};
};

constexpr std::array kWaits = std::to_array<Wait>({
    {"BRPOP q 5", "RPUSH q x", "*2\r\n$1\r\nq\r\n$1\r\nx\r\n"},
    {"BLMOVE q to LEFT LEFT 5", "RPUSH q x", "$1\r\nx\r\n"},
    {"BLMPOP 5 1 q LEFT COUNT 3", "RPUSH q x", "*2\r\n$1\r\nq\r\n*1\r\n$1\r\nx\r\n"},
    {"BZPOPMAX q 5", "ZADD q 0.5 x", "*3\r\n$1\r\nq\r\n$1\r\nx\r\n$3\r\n0.5\r\n",
     "*3\r\n$1\r\nq\r\n$1\r\nx\r\n,0.5\r\n"},
    {"BZMPOP 5 1 q MIN", "ZADD q -inf x", "*2\r\n$1\r\nq\r\n*1\r\n*2\r\n$1\r\nx\r\n$4\r\n-inf\r\n",
     "*2\r\n$1\r\nq\r\n*1\r\n*2\r\n$1\r\nx\r\n,-inf\r\n"},
    {"XREAD BLOCK 5000 STREAMS q 0", "XADD q 7-1 f v",
     "*1\r\n*2\r\n$1\r\nq\r\n*1\r\n*2\r\n$3\r\n7-1\r\n*2\r\n$1\r\nf\r\n$1\r\nv\r\n",
     "%1\r\n$1\r\nq\r\n*1\r\n*2\r\n$3\r\n7-1\r\n*2\r\n$1\r\nf\r\n$1\r\nv\r\n"},
});

TEST_P(CompatibilityTest, ABlockingReplyHasOneShapeByEveryRoute) {
  for (const Wait& wait : kWaits) {
    SCOPED_TRACE(wait.command);
    const std::string expected = shape(wait.resp2, wait.resp3.empty() ? wait.resp2 : wait.resp3);
    const auto refill = [&] {
      other.ask("FLUSHALL");
      other.ask(wait.filler);
    };
    other.ask("FLUSHALL");
    block_on(wait.command);
    refill();
    EXPECT_EQ(client.read(), expected);
    refill();
    EXPECT_EQ(call(wait.command), expected);
    refill();
    EXPECT_EQ(in_transaction(wait.command), expected);
    refill();
    EXPECT_EQ(in_script(wait.command), expected);
  }
}

TEST_P(CompatibilityTest, EveryTimeoutIsANullArray) {
  for (const Wait& wait : kWaits) {
    block_on(wait.command);
    controls.advance(5001ms);
    EXPECT_EQ(client.read(), null_array()) << wait.command;
  }
}

TEST_P(CompatibilityTest, NullsKeepTheirKindInATransactionButNotInAScript) {
  for (const std::string_view command : {"RPOP q 1", "BLPOP q 0", "BZMPOP 0 1 q MIN",
                                         "XREAD BLOCK 0 STREAMS q $", "ZRANK q m WITHSCORE"}) {
    EXPECT_EQ(in_transaction(command), null_array()) << command;
    EXPECT_EQ(in_script(command), null_string()) << command;
  }
  for (const std::string_view command : {"RPOP q", "BLMOVE q to LEFT LEFT 0", "ZRANK q m"}) {
    EXPECT_EQ(in_transaction(command), null_string()) << command;
  }
}

TEST_P(CompatibilityTest, AWaiterWhoseSocketClosedTakesNothing) {
  {
    SocketClient leaver(server.port());
    leaver.send({"BLPOP", "q", "0"});
    ASSERT_TRUE(controls.wait_for_blocked(1));
  }
  other.ask_until("INFO clients", "blocked_clients:0");
  call("RPUSH q x");
  EXPECT_EQ(call("LLEN q"), ":1\r\n");
}

TEST_P(CompatibilityTest, AWatchedKeyThatExpiresGivesExecANullArray) {
  call("SET lease mine PX 100");
  call("WATCH lease");
  call("MULTI");
  call("SET lease renewed");
  controls.advance(101ms);
  EXPECT_EQ(call("EXEC"), null_array());
  EXPECT_EQ(call("GET lease"), null_string());
}

TEST_P(CompatibilityTest, CollectionsKeepTheirDeadlineWhenChanged) {
  for (const std::string_view change : {"HINCRBY k f 1", "LPUSH k x", "ZINCRBY k 1 m",
                                        "XADD k * f v", "BITFIELD k INCRBY u8 0 1"}) {
    call(change);
    call("PEXPIRE k 100");
    controls.advance(40ms);
    call(change);
    EXPECT_EQ(call("PTTL k"), ":60\r\n") << change;
    controls.advance(61ms);
    EXPECT_EQ(call("EXISTS k"), ":0\r\n") << change;
  }
}

TEST_P(CompatibilityTest, ScoresPrintInTheirShortestForm) {
  for (const auto& [given, printed] : std::to_array<std::array<std::string, 2>>(
           {{"1.10", "1.1"}, {"2e3", "2000"}, {"4e25", "4e+25"}, {"1.25e-9", "1.25e-9"}})) {
    call("ZADD z " + given + " m");
    EXPECT_EQ(call("ZSCORE z m"),
              shape('$' + std::to_string(printed.size()) + "\r\n", ",") + printed + "\r\n");
  }
}

TEST_P(CompatibilityTest, ALuaNumberIsWholeAsAnArgumentAndTruncatedAsAReply) {
  EXPECT_EQ(client.call({"EVAL", "return redis.call('ECHO', 2^52 + 1)", "0"}),
            "$16\r\n4503599627370497\r\n");
  EXPECT_EQ(client.call({"EVAL", "return {2.99, -2.99}", "0"}), "*2\r\n:2\r\n:-2\r\n");
}

TEST_P(CompatibilityTest, ASubscribersFramesFollowItsProtocol) {
  const std::string frame = shape("*", ">");
  EXPECT_EQ(call("PSUBSCRIBE a*"), frame + "3\r\n$10\r\npsubscribe\r\n$2\r\na*\r\n:1\r\n");
  other.ask("PUBLISH a/b hi");
  EXPECT_EQ(client.read(), frame + "4\r\n$8\r\npmessage\r\n$2\r\na*\r\n$3\r\na/b\r\n$2\r\nhi\r\n");
  EXPECT_EQ(call("PING"), shape("*2\r\n$4\r\npong\r\n$0\r\n\r\n", "+PONG\r\n"));
}

TEST_P(CompatibilityTest, ObjectMissesQuietlyAndDelexOnlyWithACondition) {
  call("CONFIG SET notify-keyspace-events Em");
  other.ask("SUBSCRIBE __keyevent@0__:keymiss");
  call("OBJECT ENCODING first");
  call("DELEX second");
  call("DELEX third IFEQ x");
  EXPECT_EQ(plain(other.read()), "[message, __keyevent@0__:keymiss, third]");
  EXPECT_NE(call("INFO stats").find("keyspace_misses:2\r\n"), std::string::npos);
}

TEST_P(CompatibilityTest, AProbeForWhatIsLeftOutGetsAnErrorAndKeepsTheConnection) {
  for (const std::string_view probe :
       {"CLIENT MAINT_NOTIFICATIONS ON", "CLUSTER SLOTS", "SENTINEL MASTERS", "TS.GET k"}) {
    EXPECT_EQ(call(probe).substr(0, 5), "-ERR ") << probe;
  }
  EXPECT_EQ(call("PING"), "+PONG\r\n");
}

}  // namespace
}  // namespace inlay::test
