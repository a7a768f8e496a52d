#include "tests/server/features/test_controls/controls_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr const char* kUnblocked = "-UNBLOCKED the server was reset";

// The parameter says whether the reset comes over the wire, or from C++.
class ResetTest : public WireControlsTest, public ::testing::WithParamInterface<bool> {
 protected:
  void reset() { GetParam() ? given("INLAY RESET") : controls().reset(); }

  // Leaves a socket client and an in-process one waiting in `command`, and resets the server.
  void expect_reset_to_end(const std::vector<std::string>& command) {
    SocketClient remote(port());
    remote.send_bytes(encode_command(command) + "SET behind v\r\n");
    auto in_process = call_async(command);
    EXPECT_TRUE(controls().wait_for_blocked(2));
    reset();
    EXPECT_THAT(ask("INFO clients"), HasSubstr("blocked_clients:0"));
    EXPECT_EQ(ask("RPUSH jobs one two"), "2");
    EXPECT_EQ(in_process.get(), kUnblocked);
    EXPECT_EQ(remote.read_to_end(), kUnblocked + std::string("\r\n"));
    EXPECT_EQ(controls().dump(), "db0 \"jobs\" list = [\"one\", \"two\"]\n");
  }
};
INSTANTIATE_TEST_SUITE_P(, ResetTest, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "wire" : "cpp"; });

TEST_P(ResetTest, ADelayedCommandNeverRuns) {
  given("INLAY FAULT ADD DELAY 3600000 COMMAND set");
  expect_reset_to_end({"SET", "k", "late"});
}

TEST_P(ResetTest, APausedCommandNeverRuns) {
  given("CLIENT PAUSE 3600000 WRITE");
  expect_reset_to_end({"SET", "k", "late"});
}

TEST_P(ResetTest, ABlockedClientTakesNothingFromTheNextTest) {
  expect_reset_to_end({"BLPOP", "jobs", "0"});
}

TEST_P(ResetTest, AWaitBegunOnAMovedClockEnds) {
  controls().freeze();
  controls().advance(24h);
  given("INLAY FAULT ADD DROPREPLY COMMAND blpop");
  expect_reset_to_end({"BLPOP", "jobs", "1"});
}

TEST_P(ResetTest, TransactionsWatchesAndSubscriptionsEnd) {
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"MULTI"}, {"WATCH", "k"}, {"SUBSCRIBE", "news"}}) {
    SocketClient remote(port());
    Client in_process = server().connect();
    remote.call(command);
    in_process.call(command);
    reset();
    EXPECT_EQ(ask("PUBLISH news hello"), "0");
    EXPECT_FALSE(controls().wait_for_subscribers(1, 0ms));
    EXPECT_THROW(in_process.call("PING"), ConnectionError) << command[0];
    EXPECT_EQ(remote.read_to_end(), "");
  }
}

TEST_P(ResetTest, AnIdleClientStaysAsItWas) {
  SocketClient remote(port());
  ASSERT_EQ(remote.ask("SELECT 3"), "OK");
  call("CLIENT", "SETNAME", "pooled");
  reset();
  EXPECT_THAT(remote.ask("CLIENT INFO"), HasSubstr(" db=3 "));
  EXPECT_THAT(call("CLIENT", "GETNAME"), IsString("pooled"));
}

using ResetCallerTest = WireControlsTest;

TEST_F(ResetCallerTest, TheCallerLosesItsWatchesAndSubscriptions) {
  ask("HELLO 3");
  ask("SUBSCRIBE news");
  given("WATCH k");
  given("INLAY RESET");
  EXPECT_THAT(call("PUBLISH", "news", "hello"), IsInteger(0));
  given("SET k v");
  given("MULTI");
  EXPECT_EQ(ask("EXEC"), "[]");
}

using ClockBackTest = WireControlsTest;

TEST_F(ClockBackTest, TimeoutsKeepTheTimeThatTheyHadLeft) {
  controls().freeze();
  const auto start = controls().now();
  controls().save_checkpoint("start");
  for (const bool by_checkpoint : {false, true}) {
    controls().advance(24h);
    SocketClient first(port());
    SocketClient second(port());
    first.send({"BLPOP", "jobs", "1"});
    second.send({"BLPOP", "jobs", "2"});
    given("INLAY WAIT BLOCKED 2");
    by_checkpoint ? given("INLAY CHECKPOINT RESTORE start") : controls().set_time(start);
    controls().advance(999ms);
    ASSERT_THAT(ask("INFO clients"), HasSubstr("blocked_clients:2"));
    controls().advance(1ms);
    ASSERT_THAT(ask("INFO clients"), HasSubstr("blocked_clients:1"));
    EXPECT_EQ(first.read(), "*-1\r\n");
    controls().advance(1s);
    EXPECT_EQ(second.read(), "*-1\r\n");
  }
}

TEST_F(ClockBackTest, APauseKeepsTheTimeThatItHadLeft) {
  controls().freeze();
  given("CLIENT PAUSE 1000 WRITE");
  SocketClient writer(port());
  writer.send({"SET", "k", "v"});
  given("INLAY WAIT BLOCKED 1");
  controls().set_time(controls().now() - 24h);
  controls().advance(999ms);
  EXPECT_EQ(ask("GET k"), "nil");
  controls().advance(1ms);
  EXPECT_EQ(ask("GET k"), "v");
}

}  // namespace
}  // namespace inlay::test
