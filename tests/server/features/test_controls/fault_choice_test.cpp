// Which commands a fault picks, and how a test learns that it has fired.

#include <algorithm>

#include "tests/server/features/test_controls/controls_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Kind = Fault::Kind;

class FaultChoiceTest : public WireControlsTest {
 protected:
  // One character for each of 200 commands: whether it was refused.
  std::string refusals(std::optional<std::uint64_t> seed) {
    controls().add_fault({.text = "ERR no", .probability = 0.25, .seed = seed});
    std::string pattern;
    for (int i = 0; i < 200; ++i) pattern += call("PING").is_error() ? 'x' : '.';
    controls().clear_faults();
    return pattern;
  }
};

TEST_F(FaultChoiceTest, HitsAreCountedUntilAReset) {
  EXPECT_EQ(ask("INLAY FAULT ADD ERROR no COMMAND get TIMES 2 WITHID"), "1");
  const FaultId other = controls().add_fault({.text = "ERR no", .command = "del"});
  ask("GET k");
  EXPECT_EQ(ask("INLAY FAULT LIST FULL"),
            "[[id, 1, hits, 1, args, [ERROR, no, COMMAND, get, TIMES, 1]], "
            "[id, 2, hits, 0, args, [ERROR, ERR no, COMMAND, del]]]");
  ask("GET k");
  EXPECT_EQ(ask("INLAY FAULT HITS 1"), "2");
  EXPECT_EQ(ask("INLAY FAULT REMOVE 1"), "0");
  EXPECT_EQ(ask("INLAY FAULT REMOVE 2"), "1");
  EXPECT_EQ(ask("DEL k"), "0");
  EXPECT_EQ(controls().hits(other), 0U);

  given("INLAY RESET");
  EXPECT_EQ(ask("INLAY FAULT ADD DISCONNECT WITHID"), "3");
  EXPECT_THROW(controls().hits(other), UsageError);
  EXPECT_EQ(ask("INLAY FAULT HITS 4"), "ERR no fault has the id 4");
}

TEST_F(FaultChoiceTest, ATestCanWaitUntilAFaultHasFired) {
  const FaultId id = controls().add_fault({.text = "ERR no"});
  EXPECT_FALSE(controls().wait_for_hits(id, 1, 0ms));
  EXPECT_THAT(ask("INLAY WAIT HITS 1 FAULT 1 TIMEOUT 1"), StartsWith("TIMEOUT"));
  wire_.send_bytes("INLAY WAIT HITS 2 FAULT 1\r\n");
  call("PING");
  [[maybe_unused]] auto second = call_async({"PING"});
  EXPECT_TRUE(controls().wait_for_hits(id, 2));
  EXPECT_EQ(wire_.read(), "+OK\r\n");
}

TEST_F(FaultChoiceTest, ACategoryMatchesItsCommandsButNotTheHandshake) {
  given("INLAY FAULT ADD ERROR READONLY COMMAND @WRITE");
  given("INLAY FAULT ADD ERROR closed COMMAND @connection");
  EXPECT_EQ(ask("LPUSH list a"), "READONLY");
  EXPECT_EQ(ask("GET k"), "nil");
  given("CLIENT SETNAME worker");
  EXPECT_EQ(ask("PING"), "closed");
}

TEST_F(FaultChoiceTest, AnErrorInAScriptComesFromThatCall) {
  const FaultId id = controls().add_fault(
      {.text = "OOM full", .command = "@write", .key = "b", .in_script = true});
  given("SET b direct");
  EXPECT_THAT(call("EVAL", "redis.call('SET', 'a', 1) redis.call('SET', 'b', 1)", 0),
              IsError(StartsWith("OOM full")));
  EXPECT_THAT(call("EVAL", "return redis.pcall('DEL', 'b').err", 0), IsString("OOM full"));
  EXPECT_EQ(ask("MGET a b"), "[1, direct]");
  EXPECT_EQ(controls().hits(id), 2U);
}

TEST_F(FaultChoiceTest, AScriptsReplyIsLostOnceHoweverManyOfItsCallsMatch) {
  given("INLAY FAULT ADD DROPREPLY COMMAND incr INSCRIPT");
  EXPECT_THROW(call("EVAL", "redis.call('INCR', 'n') return redis.call('INCR', 'n')", 0),
               OutcomeUnknown);
  EXPECT_EQ(ask("GET n"), "2");
  EXPECT_EQ(ask("INLAY FAULT HITS 1"), "1");
}

TEST_F(FaultChoiceTest, TheSameSeedGivesTheSameHits) {
  const std::string pattern = refusals(7);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(pattern, 'x')), 50, 20);
  EXPECT_EQ(refusals(7), pattern);
  EXPECT_NE(refusals(8), pattern);

  controls().seed(1);
  const std::string drawn = refusals(std::nullopt);
  controls().seed(1);
  EXPECT_EQ(refusals(std::nullopt), drawn);
}

TEST_F(FaultChoiceTest, JitterLengthensADelay) {
  given("INLAY FAULT ADD DELAY 0 JITTER 360000000 SEED 1 PROBABILITY 0.99");
  EXPECT_EQ(ask("INLAY FAULT LIST"), "[[DELAY, 0, PROBABILITY, 0.99, JITTER, 360000000, SEED, 1]]");
  SocketClient slow(port());
  slow.send_bytes("INCR n\r\n");
  given("INLAY WAIT BLOCKED 1");
  EXPECT_THAT(ask("INLAY WAIT BLOCKED 2 TIMEOUT 5"), StartsWith("TIMEOUT"));
  EXPECT_EQ(controls().dump(), "");
}

TEST_F(FaultChoiceTest, OptionsThatCouldNeverTakeEffectAreRefused) {
  EXPECT_EQ(ask("INLAY FAULT ADD DISCONNECT COMMAND @writes"), "ERR unknown category '@writes'");
  EXPECT_THAT(ask("INLAY FAULT ADD DISCONNECT COMMAND @connection KEY k"), HasSubstr("no keys"));
  EXPECT_THAT(ask("INLAY FAULT ADD DISCONNECT JITTER 5"), HasSubstr("only a delay"));
  EXPECT_THAT(ask("INLAY FAULT ADD DISCONNECT PROBABILITY 0"), HasSubstr("above 0"));
  EXPECT_THAT(ask("INLAY FAULT ADD DISCONNECT PROBABILITY 50"), HasSubstr("at most 1"));
  EXPECT_THAT(ask("INLAY FAULT ADD BLACKHOLE INSCRIPT"), HasSubstr("nothing interrupts"));
  EXPECT_THAT(ask("INLAY FAULT ADD ERROR no INSCRIPT COMMAND multi"), HasSubstr("cannot call"));
  EXPECT_EQ(ask("INLAY FAULT LIST"), "[]");
}

}  // namespace
}  // namespace inlay::test
