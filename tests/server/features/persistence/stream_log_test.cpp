// Stream commands depend on the time and on where blocks end. Their log must depend on neither.

#include <initializer_list>

#include "tests/support/disk_server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

class StreamLogTest : public testing::Test {
 protected:
  static std::string state_of(DiskServer& server) {
    return server.ask("XRANGE s - +") + server.ask("XINFO GROUPS s") +
           server.ask("XPENDING s g IDLE 3600000 - + 100");
  }

  // Runs the commands a second apart, on entries 1 to 9 in blocks of three, and a group g. Returns
  // the last reply. A server with other blocks, an hour later, must come to the same state.
  std::string replayed(std::initializer_list<std::string_view> commands) {
    std::string reply;
    std::string state;
    {
      DiskServer server(disk_, "appendonly yes\nstream-node-max-entries 3");
      server.given("XGROUP CREATE s g 0 MKSTREAM");
      for (int ms = 1; ms <= 9; ++ms) server.given("XADD s " + std::to_string(ms) + " n v");
      for (const std::string_view command : commands) {
        reply = server.ask(command);
        server.advance(1s);
      }
      server.advance(1h);
      state = state_of(server);
    }
    DiskServer restarted(disk_, "appendonly yes\nstream-node-max-entries 2",
                         {.later = 1h + commands.size() * 1s});
    EXPECT_EQ(state_of(restarted), state);
    return reply;
  }

  Disk disk_ = new_disk();
};

TEST_F(StreamLogTest, AnAutomaticIdStaysWhatItWas) {
  EXPECT_EQ(replayed({"XADD s MAXLEN ~ 5 * n v", "XLEN s"}), "7");
}

TEST_F(StreamLogTest, AnApproximateTrimDropsTheSameReferences) {
  EXPECT_EQ(replayed({"XREADGROUP GROUP g ann STREAMS s >", "XTRIM s MINID ~ 8 LIMIT 4 DELREF"}),
            "3");
}

TEST_F(StreamLogTest, ATrimStepsOverTheSamePendingEntries) {
  EXPECT_EQ(
      replayed({"XREADGROUP GROUP g ann STREAMS s >", "XACK s g 6", "XTRIM s MAXLEN 0 ACKED"}),
      "1");
}

TEST_F(StreamLogTest, DeliveriesKeepTheirTimesAndCounts) {
  EXPECT_EQ(replayed({"XREADGROUP GROUP g ann COUNT 4 STREAMS s >",
                      "XREADGROUP GROUP g ann COUNT 1 STREAMS s 0",
                      "XREADGROUP GROUP g bob COUNT 1 CLAIM 2000 STREAMS s >",
                      "XREADGROUP GROUP g cy COUNT 2 NOACK STREAMS s >", "XPENDING s g"}),
            "[4, 1-0, 4-0, [[ann, 3], [bob, 1]]]");
}

TEST_F(StreamLogTest, ClaimsTakeAndDropTheSameEntries) {
  EXPECT_EQ(replayed({"XREADGROUP GROUP g ann COUNT 3 STREAMS s >", "XDEL s 2",
                      "XCLAIM s g bob 2000 1 LASTID 5", "XCLAIM s g cy 9000 3",
                      "XAUTOCLAIM s g di 3000 0 JUSTID"}),
            "[0-0, [3-0], [2-0]]");
}

TEST_F(StreamLogTest, ReleasedEntriesKeepTheirCounts) {
  EXPECT_EQ(replayed({"XREADGROUP GROUP g ann COUNT 3 STREAMS s >", "XDEL s 2",
                      "XNACK s g SILENT IDS 2 1 2", "XNACK s g FATAL IDS 2 3 4 FORCE"}),
            "2");
}

TEST_F(StreamLogTest, AnIdempotentIdIsStillKnownAfterARestart) {
  const std::string id = DiskServer(disk_, "appendonly yes").ask("XADD s IDMP p a MAXLEN 0 * n v");
  DiskServer(disk_, "appendonly yes", {.later = 50s}).check("XADD s IDMP p a * n v", id);
}

TEST_F(StreamLogTest, ARepeatThatRedisLoggedAddsNothingEvenOnceItHasExpired) {
  disk_->put("/data/appendonlydir/appendonly.aof.manifest", "file log.aof seq 1 type i\n");
  disk_->put("/data/appendonlydir/log.aof",
             encode_command({"XADD", "s", "IDMP", "p", "a", "1-0", "n", "v"}) +
                 encode_command({"XADD", "s", "IDMP", "p", "a", "*", "n", "v"}) +
                 encode_command({"XADD", "s", "IDMP", "p", "a", "500000-0", "n", "v"}));
  DiskServer(disk_, "appendonly yes").check("XLEN s", "2");
}

TEST_F(StreamLogTest, TheLimitThatRedisLeavesInAnExactTrimIsIgnored) {
  disk_->put("/data/appendonlydir/appendonly.aof.manifest", "file log.aof seq 1 type i\n");
  disk_->put("/data/appendonlydir/log.aof",
             encode_command({"XADD", "s", "1", "n", "v"}) +
                 encode_command({"XADD", "s", "2", "n", "v"}) +
                 encode_command({"XTRIM", "s", "MAXLEN", "=", "0", "LIMIT", "1"}));
  DiskServer(disk_, "appendonly yes").check("XLEN s", "0");
}

}  // namespace
}  // namespace inlay::test
