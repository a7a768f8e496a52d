#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

constexpr std::string_view kInvalidId =
    "-ERR Invalid stream ID specified as stream command argument";
constexpr std::string_view kIdTooLow = "-ERR The ID specified in XADD is equal or smaller...";

class StreamTest : public CommandTest {
 protected:
  // Entries 1-0, 2-0 and so on, each {n: v}.
  void fill(int count) {
    for (int ms = 1; ms <= count; ++ms) run("XADD", "s", ms, "n", "v");
  }

  // The IDs of some entries, without "-0".
  static std::string ids_in(const Reply& entries) {
    std::string ids;
    for (const Reply& entry : entries.array()) {
      const std::string& id = entry.array()[0].string();
      ids += (ids.empty() ? "" : " ") + id.substr(0, id.find("-0"));
    }
    return ids;
  }
  std::string ids() { return ids_in(run("XRANGE", "s", "-", "+")); }

  static std::string field(const Reply& map, std::string_view name) {
    for (std::size_t i = 0; i < map.array().size(); i += 2) {
      if (map.array()[i].string() == name) return map.array()[i + 1].to_string();
    }
    return "absent";
  }
  std::string info(std::string_view name) { return field(run("XINFO", "STREAM", "s"), name); }
};

TEST_F(StreamTest, AutomaticIdsFollowTheClock) {
  check("XADD s * a 1", R"("1700000000000-0")");
  check("XADD s * a 2", R"("1700000000000-1")");
  advance(5ms);
  check("XADD s * a 3", R"("1700000000005-0")");
}

TEST_F(StreamTest, AutomaticIdsRiseEvenWhenTheClockIsBehind) {
  given("XADD s 1800000000000-18446744073709551615 a 1");
  check("XADD s * a 2", R"("1800000000001-0")");
}

TEST_F(StreamTest, TheSequenceAloneCanBeAutomatic) {
  check("XADD s 0-* a 1", R"("0-1")");
  check("XADD s 5-* a 1", R"("5-0")");
  check("XADD s 5-* a 1", R"("5-1")");
  check("XADD s 4-* a 1", kIdTooLow);
  given("XADD s 5-18446744073709551615 a 1");
  check("XADD s 5-* a 1", kIdTooLow);
}

TEST_F(StreamTest, TheHighestIdEndsAStream) {
  given("XADD s 18446744073709551615-18446744073709551615 a 1");
  check("XADD s * a 1", "-ERR The stream has exhausted the last possible ID...");
}

TEST_F(StreamTest, ARefusedEntryCreatesNoKey) {
  check("XADD s 0-0 a 1", "-ERR The ID specified in XADD must be greater than 0-0");
  check("XADD s 1 a 1 b", "-ERR wrong number of arguments for 'xadd' command");
  check("XADD s 18446744073709551616 a 1", kInvalidId);
  check("XADD s NOMKSTREAM * a 1", "nil");
  check("EXISTS s", "0");
}

TEST_F(StreamTest, AnEmptiedStreamKeepsItsKeyAndItsLastId) {
  fill(1);
  check("XDEL s 1 1 2", "1");
  check("TYPE s", "stream");
  check("XADD s 1 a 1", kIdTooLow);
}

TEST_F(StreamTest, RangesTakeOpenAndPartialBounds) {
  for (const char* id : {"1-0", "1-1", "2-0", "2-1"}) run("XADD", "s", id, "a", id);
  EXPECT_EQ(ids_in(run("XRANGE", "s", 1, 1)), "1 1-1");
  EXPECT_EQ(ids_in(run("XRANGE", "s", "(1-0", "(2-1")), "1-1 2");
  EXPECT_EQ(ids_in(run("XREVRANGE", "s", "+", "-", "COUNT", 3)), "2-1 2 1-1");
  check("XRANGE s 2 1", "[]");
  check("XRANGE s - + COUNT 0", "nil");
  check("XRANGE s - (0-0", "-ERR invalid end ID for the interval");
}

TEST_F(StreamTest, ApproximateTrimmingTakesWholeBlocks) {
  given("CONFIG SET stream-node-max-entries 3");
  fill(10);
  check("XTRIM s MAXLEN ~ 8", "0");
  check("XTRIM s MAXLEN ~ 0 LIMIT 5", "3");
  check("XTRIM s MINID ~ 9", "3");
  check("XTRIM s MINID 9", "2");
  EXPECT_EQ(ids(), "9 10");
}

TEST_F(StreamTest, LargeEntriesEndABlockEarly) {
  for (int ms = 1; ms <= 10; ++ms) run("XADD", "s", ms, "n", std::string(1000, 'v'));
  check("XTRIM s MAXLEN ~ 5", "4");
}

TEST_F(StreamTest, AddingCanTrim) {
  fill(3);
  given("XADD s MAXLEN 2 4 n v");
  EXPECT_EQ(ids(), "3 4");
  check("XADD s MAXLEN 2 LIMIT 1 5 n v",
        "-ERR syntax error, LIMIT cannot be used without the special ~ option");
}

TEST_F(StreamTest, SetIdCannotContradictTheEntries) {
  fill(3);
  check("XSETID s 2", "-ERR The ID specified in XSETID is smaller than the target stream top item");
  check("XSETID s 9 ENTRIESADDED 2", "-ERR The entries_added specified in XSETID is smaller...");
  check("XSETID s 9 ENTRIESADDED 7 MAXDELETEDID 8", "OK");
  EXPECT_EQ(info("last-generated-id"), R"("9-0")");
  EXPECT_EQ(info("entries-added"), "7");
  EXPECT_EQ(info("max-deleted-entry-id"), R"("8-0")");
}

TEST_F(StreamTest, ReadLeavesOutStreamsWithNothingNew) {
  fill(2);
  check("XREAD COUNT 1 STREAMS missing s 0 0", R"([["s", [["1-0", ["n", "v"]]]]])");
  check("XREAD STREAMS s +", R"([["s", [["2-0", ["n", "v"]]]]])");
  check("XREAD STREAMS s $", "nil");
  given("HELLO 3");
  check("XREAD STREAMS s 1", R"({"s": [["2-0", ["n", "v"]]]})");
}

TEST_F(StreamTest, EveryBlockedReaderGetsTheNewEntry) {
  fill(1);
  Peer first = peer();
  Peer second = peer();
  first.check("XREAD BLOCK 0 STREAMS other s $ $", "none");
  second.check("XREAD BLOCK 0 STREAMS s 1", "none");
  given("XADD s 2 a b");
  EXPECT_EQ(first.next(), R"([["s", [["2-0", ["a", "b"]]]]])");
  EXPECT_EQ(second.next(), R"([["s", [["2-0", ["a", "b"]]]]])");
}

TEST_F(StreamTest, ABlockedReaderKeepsItsPositionAndItsDeadline) {
  fill(5);
  Peer reader = peer();
  reader.send("XREAD BLOCK 100 STREAMS s $");
  advance(60ms);
  given("SET s text");
  given("DEL s");
  fill(5);
  EXPECT_EQ(reader.next(), "none");
  advance(41ms);
  EXPECT_EQ(reader.next(), "nil");
}

// A stream of five entries, of which ann has the first two pending in group g.
class StreamGroupTest : public StreamTest {
 protected:
  StreamGroupTest() {
    fill(5);
    given("XGROUP CREATE s g 0");
    given("XREADGROUP GROUP g ann COUNT 2 STREAMS s >");
  }

  void check_pending(std::string_view expected, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) {
    check("XPENDING s g - + 10", expected, file, line);
  }
  std::string group_info(std::string_view name) {
    return field(run("XINFO", "GROUPS", "s").array()[0], name);
  }
};

TEST_F(StreamGroupTest, EachEntryGoesToOneConsumer) {
  check("XREADGROUP GROUP g bob COUNT 1 STREAMS s >", R"([["s", [["3-0", ["n", "v"]]]]])");
  check("XPENDING s g", R"([3, "1-0", "3-0", [["ann", "2"], ["bob", "1"]]])");
  check("XACK s g 1 2 3 3 4", "3");
  check("XPENDING s g", "[0, nil, nil, nil]");
}

TEST_F(StreamGroupTest, NoAckLeavesNothingPending) {
  given("XREADGROUP GROUP g bob NOACK STREAMS s >");
  check("XPENDING s g - + 10 bob", "[]");
  EXPECT_EQ(group_info("last-delivered-id"), R"("5-0")");
}

TEST_F(StreamGroupTest, RereadingCountsADeliveryUnlessTheEntryIsGone) {
  given("XDEL s 1");
  advance(10ms);
  check("XREADGROUP GROUP g ann STREAMS s 0", R"([["s", [["1-0", nil], ["2-0", ["n", "v"]]]]])");
  check_pending(R"([["1-0", "ann", 10, 1], ["2-0", "ann", 0, 2]])");
}

TEST_F(StreamGroupTest, RewindingTheGroupReassignsPendingEntries) {
  given("XGROUP SETID s g 0");
  given("XREADGROUP GROUP g bob COUNT 1 STREAMS s >");
  check_pending(R"([["1-0", "bob", 0, 1], ["2-0", "ann", 0, 1]])");
}

TEST_F(StreamGroupTest, ClaimingWaitsForTheIdleTime) {
  advance(99ms);
  check("XCLAIM s g bob 100 1", "[]");
  advance(1ms);
  check("XCLAIM s g bob 100 1 3", R"([["1-0", ["n", "v"]]])");
  check("XPENDING s g IDLE 100 - + 10", R"([["2-0", "ann", 100, 1]])");
  check("XCLAIM s g bob 100 2 JUSTID", R"(["2-0"])");
  check_pending(R"([["1-0", "bob", 0, 2], ["2-0", "bob", 0, 1]])");
}

TEST_F(StreamGroupTest, ClaimOptionsSetTheRecord) {
  check("XCLAIM s g bob 0 4 9 FORCE IDLE 50 RETRYCOUNT 7 JUSTID LASTID 4", R"(["4-0"])");
  check("XPENDING s g 3 + 10", R"([["4-0", "bob", 50, 7]])");
  EXPECT_EQ(group_info("last-delivered-id"), R"("4-0")");
  given("XCLAIM s g bob 0 4 IDLE -9223372036854775808 JUSTID");
  check("XPENDING s g 3 + 10", R"([["4-0", "bob", 0, 7]])");
}

TEST_F(StreamGroupTest, AutoClaimPagesAndReportsDeletedEntries) {
  given("XREADGROUP GROUP g ann STREAMS s >");
  given("XDEL s 2");
  check("XAUTOCLAIM s g bob 0 - COUNT 3 JUSTID", R"(["4-0", ["1-0", "3-0"], ["2-0"]])");
  check("XAUTOCLAIM s g bob 0 4-0 COUNT 3 JUSTID", R"(["0-0", ["4-0", "5-0"], []])");
  check("XPENDING s g", R"([4, "1-0", "5-0", [["bob", "4"]]])");
}

TEST_F(StreamGroupTest, ReadingWithClaimTakesTheLongestIdleFirst) {
  advance(10ms);
  given("XCLAIM s g ann 0 1");
  advance(10ms);
  check("XREADGROUP GROUP g bob COUNT 3 CLAIM 10 STREAMS s >",
        R"([["s", [["2-0", ["n", "v"], 20, 1], ["1-0", ["n", "v"], 10, 2], )"
        R"(["3-0", ["n", "v"], 0, 0]]]])");
}

TEST_F(StreamGroupTest, EntriesOfOneMillisecondAreClaimedInTheOrderOfDelivery) {
  given("XCLAIM s g ann 0 4 3 FORCE");
  const Reply streams =
      run("XREADGROUP", "GROUP", "g", "bob", "COUNT", 4, "CLAIM", 0, "STREAMS", "s", ">");
  EXPECT_EQ(ids_in(streams.array()[0].array()[1]), "1 2 4 3");
}

TEST_F(StreamGroupTest, ABlockedClaimerWakesWhenAnEntryHasIdledEnough) {
  given("XGROUP SETID s g $");
  given("XACK s g 2");
  Peer bob = peer();
  bob.send("XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS s >");
  advance(50ms);
  given("XCLAIM s g ann 0 1 JUSTID");
  advance(99ms);
  EXPECT_EQ(bob.next(), "none");
  advance(1ms);
  EXPECT_EQ(bob.next(), R"([["s", [["1-0", ["n", "v"], 100, 1]]]])");
}

TEST_F(StreamGroupTest, ABlockedClaimerStillTimesOut) {
  given("XGROUP SETID s g $");
  Peer bob = peer();
  bob.send("XREADGROUP GROUP g bob BLOCK 50 CLAIM 9223372036854775807 STREAMS s >");
  advance(49ms);
  EXPECT_EQ(bob.next(), "none");
  advance(2ms);
  EXPECT_EQ(bob.next(), "nil");
}

TEST_F(StreamGroupTest, BlockedConsumersAreServedInTurn) {
  given("XGROUP SETID s g $");
  Peer bob = peer();
  Peer cy = peer();
  bob.send("XREADGROUP GROUP g bob BLOCK 0 STREAMS s >");
  cy.send("XREADGROUP GROUP g cy BLOCK 0 STREAMS s >");
  given("XADD s 6 a b");
  EXPECT_EQ(bob.next(), R"([["s", [["6-0", ["a", "b"]]]]])");
  EXPECT_EQ(cy.next(), "none");
  given("XADD s 7 a b");
  EXPECT_EQ(cy.next(), R"([["s", [["7-0", ["a", "b"]]]]])");
}

TEST_F(StreamGroupTest, ABlockedConsumerLearnsThatItsGroupIsGone) {
  for (const char* loss : {"XGROUP DESTROY s h", "DEL s", "FLUSHALL", "RENAME s t"}) {
    given("XGROUP CREATE s h $ MKSTREAM");
    Peer bob = peer();
    bob.send("XREADGROUP GROUP h bob BLOCK 0 STREAMS s >");
    given(loss);
    EXPECT_EQ(bob.next(),
              "-NOGROUP No such key 's' or consumer group 'h' in XREADGROUP with GROUP option")
        << loss;
  }
}

TEST_F(StreamGroupTest, DeletingKeepsDropsOrRespectsReferences) {
  check("XDELEX s ACKED IDS 2 1 5", "[2, 2]");
  check("XDELEX s KEEPREF IDS 2 1 1", "[1, -1]");
  check("XDELEX s DELREF IDS 1 2", "[1]");
  check_pending(R"([["1-0", "ann", 0, 1]])");
  EXPECT_EQ(ids(), "3 4 5");
}

TEST_F(StreamGroupTest, TheLastGroupToAcknowledgeDeletes) {
  given("XGROUP CREATE s h 0");
  given("XREADGROUP GROUP h bob STREAMS s >");
  check("XACKDEL s g ACKED IDS 2 1 3", "[2, -1]");
  check("XACKDEL s h ACKED IDS 1 1", "[1]");
  EXPECT_EQ(ids(), "2 3 4 5");
}

TEST_F(StreamGroupTest, TrimmingCanSpareWhatIsStillNeeded) {
  given("XACK s g 2");
  check("XTRIM s MAXLEN 0 ACKED", "1");
  EXPECT_EQ(ids(), "1 3 4 5");
  check("XTRIM s MAXLEN 1 DELREF", "3");
  check_pending("[]");
}

TEST_F(StreamGroupTest, LagIsUnknownWhileADeletionLiesAhead) {
  EXPECT_EQ(group_info("lag"), "3");
  given("XDEL s 4");
  EXPECT_EQ(group_info("lag"), "nil");
  given("XREADGROUP GROUP g ann STREAMS s >");
  EXPECT_EQ(group_info("lag"), "0");
  EXPECT_EQ(group_info("entries-read"), "5");
}

TEST_F(StreamGroupTest, AnEmptyReadMakesAConsumerSeenButNotActive) {
  given("XGROUP SETID s g $");
  advance(10ms);
  given("XREADGROUP GROUP g ann STREAMS s >");
  given("XGROUP CREATECONSUMER s g bob");
  advance(1ms);
  check("XINFO CONSUMERS s g", R"([["name", "ann", "pending", 2, "idle", 1, "inactive", 11], )"
                               R"(["name", "bob", "pending", 0, "idle", 1, "inactive", -1]])");
}

TEST_F(StreamGroupTest, FullInfoHasTheFieldsOfRedis) {
  given("HELLO 3");
  check(
      "XINFO STREAM s FULL COUNT 1",
      R"({"length": 5, "radix-tree-keys": 1, "radix-tree-nodes": 2, "last-generated-id": "5-0", )"
      R"("max-deleted-entry-id": "0-0", "entries-added": 5, "recorded-first-entry-id": "1-0", )"
      R"("idmp-duration": 100, "idmp-maxsize": 100, "pids-tracked": 0, "iids-tracked": 0, )"
      R"("iids-added": 0, "iids-duplicates": 0, )"
      R"("entries": [["1-0", ["n", "v"]]], "groups": [{"name": "g", "last-delivered-id": "2-0", )"
      R"("entries-read": 2, "lag": 3, "pel-count": 2, "nacked-count": 0, )"
      R"("pending": [["1-0", "ann", 1700000000000, 1]], )"
      R"("consumers": [{"name": "ann", "seen-time": 1700000000000, "active-time": 1700000000000, )"
      R"("pel-count": 2, "pending": [["1-0", 1700000000000, 1]]}]}]})");
}

TEST_F(StreamGroupTest, GroupActivityDoesNotTripAWatch) {
  Peer watcher = peer();
  watcher.check("WATCH s", "OK");
  given("XREADGROUP GROUP g bob STREAMS s >");
  given("XACK s g 1");
  watcher.check("MULTI", "OK");
  watcher.check("EXEC", "[]");
}

TEST_F(StreamGroupTest, AGroupMayBeNamedLikeAKeyword) {
  check("COMMAND GETKEYS XREADGROUP COUNT 1 GROUP STREAMS STREAMS STREAMS a b 0 0",
        R"(["a", "b"])");
}

}  // namespace
}  // namespace inlay::test
