#include "tests/server/features/test_controls/controls_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class BusyScriptTest : public WireControlsTest {
 protected:
  // The clock stands still within the transaction, so `k` and the field of `h` are alive for the
  // script, and past their deadlines for the clients that it lets in.
  static std::vector<std::vector<std::string>> transaction() {
    return {{"MULTI"},
            {"SET", "k", "v", "PX", "1"},
            {"HSETEX", "h", "PX", "1", "FIELDS", "1", "f", "v"},
            {"EVAL", "while true do end", "0"},
            {"EXEC"}};
  }

  BusyScriptTest() { given("CONFIG SET busy-reply-threshold 10 notify-keyspace-events Exh"); }

  void start_over_socket() {
    for (const auto& command : transaction()) caller_.send(command);
    wire_.ask_until("PING", "BUSY");
  }
  void kill_over_socket() {
    given("SCRIPT KILL");
    for (int i = 0; i < 4; ++i) caller_.read();
    EXPECT_THAT(caller_.read(), HasSubstr("Script killed"));
  }

  SocketClient caller_{port()};
};

TEST_F(BusyScriptTest, AWatchExpiresNothingUntilTheScriptEnds) {
  client().call("SUBSCRIBE", "__keyevent@0__:expired", "__keyevent@0__:hexpired");
  Client watcher = server().connect();
  start_over_socket();
  given("WATCH k h");
  EXPECT_THAT(watcher.call("WATCH", "k", "h"), IsOk());
  EXPECT_EQ(client().receive(0ms), std::nullopt);

  kill_over_socket();
  EXPECT_EQ(ask("EXISTS k h"), "0");
  EXPECT_TRUE(client().receive(0ms));
  given("MULTI");
  EXPECT_EQ(ask("EXEC"), "nil");
}

TEST_F(BusyScriptTest, APushGoesToItsOwnClientAndNotToTheScriptsCaller) {
  SocketClient monitor(port());
  ASSERT_EQ(monitor.ask("MONITOR"), "OK");
  start_over_socket();
  monitor.send({"UNWATCH"});
  while (monitor.read() != "+OK\r\n") {
  }
  kill_over_socket();
  ASSERT_EQ(caller_.ask("PING"), "PONG");
  EXPECT_THAT(monitor.read(), HasSubstr("\"UNWATCH\""));
}

TEST_F(BusyScriptTest, AnInProcessCallerGetsItsOwnPushesAndNoOthers) {
  Client caller = server().connect();
  caller.call("HELLO", 3);
  caller.call("SUBSCRIBE", "news");
  client().call("MONITOR");
  auto script = std::async(std::launch::async, [&] {
    return caller.pipeline(
        {{"MULTI"}, {"PUBLISH", "news", "own"}, {"EVAL", "while true do end", "0"}, {"EXEC"}});
  });
  wire_.ask_until("PING", "BUSY");
  while (client().receive(0ms)) {
  }
  EXPECT_THAT(call("UNWATCH"), IsOk());
  EXPECT_THAT(client().receive(0ms), ::testing::Optional(IsStatus(HasSubstr("UNWATCH"))));
  given("SCRIPT KILL");
  EXPECT_THAT(script.get().back().array().back(), IsError(StartsWith("ERR Script killed")));
  EXPECT_EQ(caller.receive(0ms).value().array().back().string(), "own");
  EXPECT_EQ(caller.receive(0ms), std::nullopt);
}

}  // namespace
}  // namespace inlay::test
