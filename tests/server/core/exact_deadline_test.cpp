// On a frozen clock, a key or a field is gone as soon as its deadline is reached.

#include <string>

#include "tests/support/command_test.hpp"
#include "tests/support/disk_server.hpp"

namespace inlay::test {
namespace {

// The parameter is whether writes are paused, which keeps keys from going unprompted.
class ExactDeadlineTest : public CommandTest, public testing::WithParamInterface<bool> {
 protected:
  ExactDeadlineTest() {
    given("SET k 1 EX 10");
    given("HSETEX whole EX 10 FIELDS 1 f v");
    given("SELECT 1");
    given("HSET part stays v goes v");
    given("HEXPIRE part 10 FIELDS 1 goes");
    given("SELECT 0");
  }

  void reach_the_deadline() {
    if (GetParam()) given("CLIENT PAUSE 100000 WRITE");
    advance(9999ms);
    check("DBSIZE", "2");
    advance(1ms);
  }
};
INSTANTIATE_TEST_SUITE_P(, ExactDeadlineTest, testing::Bool());

TEST_P(ExactDeadlineTest, LookupsFindNothing) {
  reach_the_deadline();
  check("GET k", "nil");
  check("PTTL k", "-2");
  check("HGET whole f", "nil");
  given("SELECT 1");
  check("HKEYS part", R"(["stays"])");
}

// As in Redis, a key that a pause hides is still counted.
TEST_P(ExactDeadlineTest, DbsizeCountsOnlyWhatAPauseKeeps) {
  reach_the_deadline();
  check("DBSIZE", GetParam() ? "1" : "0");
}

TEST_P(ExactDeadlineTest, InfoCountsNoField) {
  reach_the_deadline();
  EXPECT_TRUE(
      run("INFO", "keyspace").string().ends_with("db1:keys=1,expires=0,avg_ttl=0,subexpiry=0\r\n"));
}

TEST_P(ExactDeadlineTest, KeysListsNothing) {
  reach_the_deadline();
  check("KEYS *", "[]");
}

TEST_P(ExactDeadlineTest, ScanListsNothing) {
  reach_the_deadline();
  check("SCAN 0", R"(["0", []])");
}

TEST_P(ExactDeadlineTest, EventsAreSentOnceWritesMayRun) {
  given("CONFIG SET notify-keyspace-events Exh");
  Peer listener = peer();
  listener.check("SUBSCRIBE __keyevent@0__:expired __keyevent@1__:hexpired", "[...");
  listener.next();
  reach_the_deadline();
  if (GetParam()) {
    given("CLIENT UNPAUSE");
    advance(0ms);
  }
  EXPECT_EQ(listener.next(), R"(["message", "__keyevent@0__:expired", "k"])");
  EXPECT_EQ(listener.next(), R"(["message", "__keyevent@1__:hexpired", "part"])");
}

TEST(ExactDeadlineOnDiskTest, ARestartAtTheDeadlineFindsNothing) {
  for (const char* directives : {"appendonly yes", "appendonly no"}) {
    SCOPED_TRACE(directives);
    const Disk disk = new_disk();
    {
      DiskServer server(disk, directives);
      server.given("SET k 1 EX 10");
      server.given("HSETEX h EX 10 FIELDS 1 f v");
      server.given("SAVE");
    }
    DiskServer(disk, directives, {.later = 9999ms}).check("DBSIZE", "2");
    DiskServer server(disk, directives, {.later = 10s});
    server.check("DBSIZE", "0");
    server.check("EXISTS k h", "0");
    server.check("RANDOMKEY", "nil");
  }
}

}  // namespace
}  // namespace inlay::test
