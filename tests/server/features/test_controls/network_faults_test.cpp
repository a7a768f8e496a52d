// The faults that act as a bad network does: late, cut and missing replies.

#include "tests/server/features/test_controls/controls_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::StartsWith;
using Kind = Fault::Kind;

class NetworkFaultTest : public WireControlsTest {
 protected:
  void send_until_held(std::string_view requests) {
    victim_.send_bytes(requests);
    ASSERT_TRUE(controls().wait_for_blocked(1));
  }

  SocketClient victim_{port()};
};

TEST_F(NetworkFaultTest, AWriteHasHappenedWhileItsReplyIsDelayed) {
  given("INLAY FAULT ADD DELAYREPLY 3600000 COMMAND incr TIMES 1");
  send_until_held("PING\r\nINCR n\r\nINCR n\r\n");
  EXPECT_EQ(victim_.read(), "+PONG\r\n");
  EXPECT_EQ(ask("GET n"), "1");
  victim_.finish_sending();
  EXPECT_EQ(victim_.read_to_end(), ":1\r\n:2\r\n");
}

TEST_F(NetworkFaultTest, ADelayedReplyIsNotSentEarly) {
  given("INLAY FAULT ADD DELAYREPLY 3600000 COMMAND incr");
  send_until_held("PING\r\nINCR n\r\n");
  EXPECT_EQ(victim_.read(), "+PONG\r\n");
  EXPECT_EQ(ask("CLIENT KILL TYPE normal"), "1");
  EXPECT_EQ(victim_.read_to_end(), "");
}

TEST_F(NetworkFaultTest, ADelayedReplyComesByItself) {
  const std::string large(100'000, 'x');
  call("SET", "large", large);
  controls().add_fault({.kind = Kind::delay_reply, .delay = 1ms, .jitter = 2ms});
  EXPECT_EQ(victim_.ask("GET large"), large);
  EXPECT_THAT(call("INCR", "n"), IsInteger(1));
}

TEST_F(NetworkFaultTest, PushesStayBehindADelayedReply) {
  given("INLAY FAULT ADD DELAYREPLY 3600000 COMMAND subscribe");
  send_until_held("SUBSCRIBE news\r\n");
  EXPECT_EQ(ask("PUBLISH news first"), "1");
  given("INLAY RESET");
  EXPECT_EQ(plain(victim_.read()), "[subscribe, news, 1]");
  EXPECT_EQ(plain(victim_.read()), "[message, news, first]");
  EXPECT_EQ(victim_.read_to_end(), "");
}

TEST_F(NetworkFaultTest, AWaiterIsServedAndThenItsReplyIsDelayed) {
  given("INLAY FAULT ADD DELAYREPLY 3600000 COMMAND blpop");
  send_until_held("BLPOP jobs 0\r\n");
  ask("RPUSH jobs a b");
  EXPECT_EQ(ask("LRANGE jobs 0 -1"), "[b]");
  EXPECT_TRUE(controls().wait_for_blocked(1, 0ms));
  victim_.finish_sending();
  EXPECT_EQ(plain(victim_.read_to_end()), "[jobs, a]");
}

TEST_F(NetworkFaultTest, ACutReplyEndsWhereAskedAndIsNeverWhole) {
  given("SET k value");
  given("INLAY FAULT ADD CUTREPLY 6 COMMAND get TIMES 1");
  victim_.send_bytes("PING\r\nGET k\r\nDEL k\r\n");
  EXPECT_EQ(victim_.read_to_end(), "+PONG\r\n$5\r\nva");

  given("INLAY FAULT ADD CUTREPLY 1000 COMMAND append");
  SocketClient other(port());
  other.send_bytes("MULTI\r\nAPPEND k s\r\nEXEC\r\n");
  EXPECT_EQ(other.read_to_end(), "+OK\r\n+QUEUED\r\n*1\r\n:6\r");
  EXPECT_THROW(call("APPEND", "k", "!"), OutcomeUnknown);
  EXPECT_EQ(ask("GET k"), "values!");
}

TEST_F(NetworkFaultTest, ALargeValueCanBeCutInside) {
  call("SET", "large", std::string(100'000, 'x'));
  controls().add_fault({.kind = Kind::cut_reply, .bytes = 50'009});
  victim_.send_bytes("GET large\r\n");
  EXPECT_EQ(victim_.read_to_end(), "$100000\r\n" + std::string(50'000, 'x'));
}

TEST_F(NetworkFaultTest, ABlackHoleRunsAndSendsNothingUntilItsRemovalClosesIt) {
  victim_.ask("SUBSCRIBE news");
  const FaultId id = controls().add_fault({.kind = Kind::black_hole, .times = 1});
  send_until_held("PING\r\nRESET\r\nSET k v\r\n");
  EXPECT_EQ(ask("PUBLISH news unheard"), "1");
  EXPECT_FALSE(controls().remove_fault(id));
  EXPECT_EQ(victim_.read_to_end(), "");
  EXPECT_EQ(controls().dump(), "");
}

TEST_F(NetworkFaultTest, AClientThatLeavesABlackHoleHasChangedNothing) {
  given("INLAY FAULT ADD BLACKHOLE COMMAND set");
  send_until_held("SET k v\r\nINCR n\r\n");
  victim_.finish_sending();
  EXPECT_EQ(victim_.read_to_end(), "");
  EXPECT_EQ(controls().dump(), "");
}

TEST_F(NetworkFaultTest, ClearingOrResettingFreesACallerFromABlackHole) {
  given("INLAY FAULT ADD BLACKHOLE");
  auto cleared = call_async({"PING"});
  given("INLAY WAIT BLOCKED 1");
  given("INLAY FAULT CLEAR");
  EXPECT_THROW(cleared.get(), OutcomeUnknown);

  given("INLAY FAULT ADD BLACKHOLE");
  send_until_held("PING\r\n");
  given("INLAY RESET");
  EXPECT_THAT(victim_.read_to_end(), StartsWith("-UNBLOCKED"));
}

TEST_F(NetworkFaultTest, AControlConnectionOutlivesAnOutageAndEndsIt) {
  given("SET k v");
  Client control = server().connect();
  EXPECT_THAT(control.call("INLAY", "OUTAGE", 3'600'000), IsOk());
  EXPECT_EQ(wire_.read_to_end(), "");
  EXPECT_THROW(call("GET", "k"), ConnectionError);
  EXPECT_THAT(control.call("INLAY", "OUTAGE", "END"), IsOk());
  EXPECT_EQ(SocketClient(port()).ask("GET k"), "v");

  EXPECT_THAT(control.call("INLAY", "OUTAGE", "BEGIN", "LOSEDATA"), IsOk());
  EXPECT_THAT(server().connect().call("INLAY", "OUTAGE", "END"), IsOk());
  EXPECT_EQ(SocketClient(port()).ask("GET k"), "nil");
  EXPECT_THAT(control.call("INLAY", "OUTAGE", "END"), IsError("ERR there is no outage to end"));
}

TEST_F(NetworkFaultTest, AResetCanDropEveryClientButItsSenderAndControlConnections) {
  Client control = server().connect();
  controls().set_time(TestControls::Time(1h));
  EXPECT_THAT(control.call("INLAY", "CLOCK", "GET"), IsInteger(::testing::Ge(3'600'000)));
  victim_.ask("PING");
  call("PING");
  given("INLAY RESET DROPCLIENTS");
  EXPECT_EQ(victim_.read_to_end(), "");
  EXPECT_THROW(call("PING"), ConnectionError);
  EXPECT_EQ(ask("PING"), "PONG");
  EXPECT_THAT(control.call("INLAY", "FAULT", "CLEAR"), IsOk());
}

}  // namespace
}  // namespace inlay::test
