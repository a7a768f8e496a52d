// XNACK, and idempotent XADD.

#include <string>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class StreamNackTest : public CommandTest {
 protected:
  StreamNackTest() {
    for (int ms = 1; ms <= 3; ++ms) run("XADD", "s", ms, "n", "v");
    given("XGROUP CREATE s g 0");
    given("XREADGROUP GROUP g ann STREAMS s >");
  }
};

TEST_F(StreamNackTest, AReleasedEntryStaysPendingForNoConsumer) {
  check("XNACK s g FAIL IDS 2 1 9", "1");
  check("XNACK s g SILENT IDS 1 2", "1");
  check("XNACK s g FATAL IDS 1 3", "1");
  check("XPENDING s g", R"([3, "1-0", "3-0", []])");
  check("XPENDING s g - + 9",
        R"([["1-0", "", -1, 1], ["2-0", "", -1, 0], ["3-0", "", -1, 9223372036854775807]])");
  check("XGROUP DELCONSUMER s g ann", "0");
  check("XACK s g 1 2 3", "3");
}

TEST_F(StreamNackTest, ItCanBeClaimedAtOnceAndAFatalCountStays) {
  given("XNACK s g FATAL IDS 1 2");
  check("XAUTOCLAIM s g bob 3600000 0", R"(["0-0", [["2-0", ["n", "v"]]], []])");
  check("XPENDING s g - + 9 bob", R"([["2-0", "bob", 0, 9223372036854775807]])");
}

TEST_F(StreamNackTest, AWaitingClaimerGetsThemInTheOrderOfRelease) {
  Peer claimer = peer();
  claimer.check("XREADGROUP GROUP g bob COUNT 1 BLOCK 0 CLAIM 3600000 STREAMS s >", "none");
  given("XNACK s g FAIL IDS 2 3 1");
  EXPECT_EQ(claimer.next(), R"([["s", [["3-0", ["n", "v"], 1700000000000, 1]]]])");
}

class IdempotentAddTest : public CommandTest {
 protected:
  std::string add(std::string_view producer, std::string_view iid) {
    return run("XADD", "s", "IDMP", producer, iid, "*", "n", "v").string();
  }
};

TEST_F(IdempotentAddTest, ARepeatGetsTheFirstIdUntilThatExpires) {
  const std::string first = add("p", "a");
  EXPECT_NE(add("q", "a"), first);
  advance(99'999ms);
  EXPECT_EQ(add("p", "a"), first);
  check("XLEN s", "2");
  advance(1ms);
  EXPECT_NE(add("p", "a"), first);
}

TEST_F(IdempotentAddTest, AProducerThatHasTooManyLosesItsOldest) {
  given("CONFIG SET stream-idmp-maxsize 2");
  const std::string oldest = add("p", "a");
  const std::string next = add("p", "b");
  add("p", "c");
  EXPECT_EQ(add("p", "b"), next);
  EXPECT_NE(add("p", "a"), oldest);
}

TEST_F(IdempotentAddTest, OnlyAChangeOfTheLimitsForgets) {
  const std::string first = add("p", "a");
  check("XCFGSET s IDMP-MAXSIZE 100", "OK");
  EXPECT_EQ(add("p", "a"), first);
  check("XCFGSET s IDMP-DURATION 5", "OK");
  EXPECT_NE(add("p", "a"), first);
}

TEST_F(IdempotentAddTest, TheAutomaticIdIsOfThePairsInAnyOrder) {
  for (const char* fields : {"a 1 b 2", "b 2 a 1", "a1 \"\" b 2", "a 1 b 2 c 3 c 3"}) {
    given(std::string("XADD s IDMPAUTO p * ") + fields);
  }
  check("XLEN s", "3");
}

TEST_F(IdempotentAddTest, ProducersThatHaveGoneAreFreed) {
  const auto memory_after_round = [&](int round) {
    for (int i = 0; i < 200; ++i) {
      run("XADD", "s", "IDMP", round * 1000 + i, "a", "MAXLEN", 0, "*", "n", "v");
    }
    advance(1h);
    return run("MEMORY", "USAGE", "s").integer();
  };
  const std::int64_t first = memory_after_round(1);
  EXPECT_EQ(memory_after_round(2), first);
}

TEST_F(StreamNackTest, AFileNeedsTheNewerVersionOnlyWhileAnEntryIsReleased) {
  const auto version = [&] {
    const detail::CommandScope scope(engine());
    return static_cast<int>(engine().keyspace()[detail::DbIndex{0}].lowest_rdb_version());
  };
  EXPECT_EQ(version(), 11);
  given("XNACK s g FAIL IDS 1 1");
  EXPECT_EQ(version(), 14);
  given("XGROUP DESTROY s g");
  EXPECT_EQ(version(), 11);
  given("XADD s IDMP p a * n v");
  EXPECT_EQ(version(), 14);
}

}  // namespace
}  // namespace inlay::test
