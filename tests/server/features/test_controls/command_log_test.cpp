#include "tests/server/features/test_controls/controls_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::StartsWith;

class CommandLogTest : public WireControlsTest {
 protected:
  std::string last_reply() { return controls().command_log().back().reply.value_or("none"); }
};

TEST_F(CommandLogTest, AnEntryHasItsNameTimeReplyAndFault) {
  controls().freeze();
  controls().set_time(TestControls::Time(5s));
  given("CLIENT SETNAME worker");
  given("SET k v");
  controls().advance(1s);
  given("INLAY FAULT ADD DROPREPLY COMMAND incr");
  EXPECT_THROW(call("INCR", "n"), OutcomeUnknown);
  EXPECT_EQ(ask("INLAY LOG GET FULL"),
            "[[client-id, 1, client-name, worker, db, 0, time, 5000, args, [SET, k, v], "
            "reply, OK, fault-id, nil, fault, nil], "
            "[client-id, 2, client-name, , db, 0, time, 6000, args, [INCR, n], "
            "reply, 1, fault-id, 1, fault, DROPREPLY]]");
}

TEST_F(CommandLogTest, TheHandshakeIsLeftOutUnlessAskedForOrHit) {
  given("CLIENT SETNAME worker");
  given("SELECT 1");
  EXPECT_EQ(ask("INLAY LOG GET"), "[]");
  EXPECT_EQ(ask("INLAY LOG GET 1 HANDSHAKE"), "[[1, 0, [SELECT, 1]]]");
  given("INLAY FAULT ADD ERROR NOPROTO COMMAND hello");
  ask("HELLO 3");
  EXPECT_EQ(controls().command_log().size(), 1U);
  EXPECT_EQ(controls().command_log(Handshake::included).size(), 3U);
}

TEST_F(CommandLogTest, AReplyReadsTheSameFromASocketAndInProcess) {
  call("HSET", "h", "f", "two\r\nlines");
  call("ZADD", "z", "1.5", "m");
  call("SADD", "s", "m");
  const std::vector<std::vector<std::string>> commands = {
      {"HGETALL", "h"},
      {"GET", "h"},
      {"GET", "none"},
      {"SMEMBERS", "s"},
      {"KEYS", "none"},
      {"ZRANGE", "z", "0", "-1", "WITHSCORES"},
      {"EVAL", "redis.setresp(3) return {true, {}, {{1}}, false}", "0"}};
  for (const char* protocol : {"2", "3"}) {
    wire_.call({"HELLO", protocol});
    call("HELLO", protocol);
    for (const auto& command : commands) {
      const std::string text = client().call(command).to_string();
      EXPECT_EQ(last_reply(), text);
      wire_.call(command);
      EXPECT_EQ(last_reply(), text);
    }
  }
}

TEST_F(CommandLogTest, ABlockedCommandGetsItsReplyWhenItIsServed) {
  auto popped = call_async({"BLPOP", "jobs", "0"});
  ASSERT_TRUE(controls().wait_for_blocked(1));
  EXPECT_EQ(last_reply(), "none");
  ask("RPUSH jobs a");
  popped.get();
  EXPECT_EQ(controls().command_log().front().reply, R"(["jobs", "a"])");
}

TEST_F(CommandLogTest, LongRepliesAreCutAndPasswordsLeftOut) {
  call("SET", "large", std::string(20'000, 'x'));
  wire_.send_bytes("GET large\r\nGET large\r\nGET large\r\nMGET none large\r\n");
  for (int i = 0; i < 4; ++i) wire_.read();
  EXPECT_THAT(last_reply(), AllOf(StartsWith("[nil, \"xxx"), EndsWith("xxx...")));
  EXPECT_LT(last_reply().size(), 2000U);

  given("CONFIG SET requirepass secret");
  ask("CONFIG GET requirepass");
  EXPECT_EQ(last_reply(), "(redacted)");
}

}  // namespace
}  // namespace inlay::test
