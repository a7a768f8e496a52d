#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using SubkeyEventsTest = CommandTest;

TEST_F(SubkeyEventsTest, EachChannelNamesTheFieldsInItsOwnWay) {
  given("CONFIG SET notify-keyspace-events hSTIV");
  Peer listener = peer();
  listener.send("PSUBSCRIBE *");
  listener.next();
  given("HSET h a 1 bb 2");
  for (const std::string message :
       {R"("__subkeyspace@0__:h", "hset|1:a,2:bb")", R"("__subkeyevent@0__:hset", "1:h|1:a,2:bb")",
        R"("__subkeyspaceitem@0__:h\na", "hset")", R"("__subkeyspaceitem@0__:h\nbb", "hset")",
        R"("__subkeyspaceevent@0__:hset|h", "1:a,2:bb")"}) {
    EXPECT_EQ(listener.next(), R"(["pmessage", "*", )" + message + "]");
  }
  given("SADD s a");
  EXPECT_EQ(listener.next(), "none");
}

TEST_F(SubkeyEventsTest, OnlyTheFieldsThatWentAreNamed) {
  given("HSETEX h EX 5 FIELDS 2 a 1 b 2");
  given("CONFIG SET notify-keyspace-events hS");
  Peer listener = peer();
  listener.send("SUBSCRIBE __subkeyspace@0__:h");
  listener.next();
  given("HDEL h missing a");
  EXPECT_EQ(listener.next(), R"(["message", "__subkeyspace@0__:h", "hdel|1:a"])");
  advance(6s);
  EXPECT_EQ(listener.next(), R"(["message", "__subkeyspace@0__:h", "hexpired|1:b"])");
}

}  // namespace
}  // namespace inlay::test
