#include <string>

#include "server/features/hotkeys/top_keys.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class HotKeysTest : public CommandTest {
 protected:
  std::string reported(std::string_view name) {
    const Reply reply = run("HOTKEYS", "GET");
    const auto& fields = reply.array()[0].array();
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      if (fields[i].string() == name) return fields[i + 1].to_string();
    }
    return "absent";
  }
};

TEST_F(HotKeysTest, ACommandsBytesAreSharedAmongTheKeysThatItNames) {
  check("HOTKEYS GET", "nil");
  given("HOTKEYS START METRICS 1 NET COUNT 3");
  Peer client = peer();
  for (const char* command : {"MGET a b", "PING", "MULTI", "GET a", "EXEC", "GET c", "DEL d",
                              "EVAL \"return redis.call('GET', 'hidden')\" 0"}) {
    client.send(command);
  }
  EXPECT_EQ(reported("by-net-bytes"), R"(["a", 34, "c", 20, "d", 20])");
  EXPECT_EQ(reported("total-net-bytes"), "88");
  EXPECT_EQ(reported("by-cpu-time-us"), "absent");
}

TEST_F(HotKeysTest, ItStopsAfterItsDurationAndKeepsTheResults) {
  given("HOTKEYS START METRICS 1 CPU DURATION 5");
  given("GET early");
  check("HOTKEYS RESET", "-ERR hotkey tracking session in progress...");
  advance(5s);
  given("GET late");
  EXPECT_EQ(reported("tracking-active"), "0");
  EXPECT_EQ(reported("collection-duration-ms"), "5000");
  EXPECT_TRUE(reported("by-cpu-time-us").starts_with(R"(["early", )"));
  EXPECT_EQ(reported("by-cpu-time-us").find("late"), std::string::npos);
  check("HOTKEYS RESET", "OK");
  check("HOTKEYS GET", "nil");
}

TEST(TopKeysTest, AHeavyKeyIsFoundAmongManyMoreThanFit) {
  detail::TopKeys keys;
  for (int i = 0; i < 10'000; ++i) {
    keys.add(std::to_string(i), 3);
    if (i >= 5000 && i % 100 == 0) keys.add("heavy", 2);
  }
  const auto top = keys.top(2);
  ASSERT_EQ(top.size(), 2U);
  EXPECT_EQ(top[0].first, "heavy");
  EXPECT_EQ(top[0].second, 100U);
  EXPECT_EQ(top[1].second, 3U);
}

}  // namespace
}  // namespace inlay::test
