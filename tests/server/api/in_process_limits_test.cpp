// An in-process client that never reads is held to the same limits as a socket.

#include <gmock/gmock.h>

#include <chrono>
#include <string>

#include "inlay/server.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class InProcessLimitsTest : public ::testing::Test {
 protected:
  void publish_past_the_limit() {
    for (int count = 0; count < 100; ++count) writer.call("PUBLISH", "c", std::string(1000, 'x'));
  }
  void expect_listener_gone() {
    EXPECT_EQ(writer.call("PUBLISH", "c", "x").integer(), 0);
    EXPECT_THAT(writer.call("INFO", "clients").string(), HasSubstr("connected_clients:1\r\n"));
    EXPECT_THROW(listener.receive(0ms), ConnectionError);
  }

  Server server{{.listen = false, .directives = {"client-output-buffer-limit pubsub 64kb 0 0"}}};
  Client listener = server.connect();
  Client writer = server.connect();
};

TEST_F(InProcessLimitsTest, AMonitorThatOverflowsIsClosed) {
  listener.call("MONITOR");
  publish_past_the_limit();
  expect_listener_gone();
}

TEST_F(InProcessLimitsTest, ASubscriberThatOverflowsIsNoLongerCounted) {
  listener.call("SUBSCRIBE", "c");
  publish_past_the_limit();
  expect_listener_gone();
}

TEST_F(InProcessLimitsTest, ASubscriberThatIsKilledIsNoLongerCounted) {
  listener.call("SUBSCRIBE", "c");
  EXPECT_EQ(writer.call("CLIENT", "KILL", "TYPE", "pubsub").integer(), 1);
  expect_listener_gone();
}

}  // namespace
}  // namespace inlay::test
