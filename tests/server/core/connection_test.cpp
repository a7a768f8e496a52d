// The rules for output hold alike for a socket and for an in-process client.

#include <gmock/gmock.h>

#include <future>
#include <string>
#include <thread>

#include "inlay/server.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;

enum class Route : std::uint8_t { in_process, socket };

class ConnectionTest : public ::testing::TestWithParam<Route> {
 protected:
  bool has_clients(const std::string& field) {
    return admin.call("INFO", "clients").string().find(field + "\r\n") != std::string::npos;
  }

  Server server{{.directives = {"client-output-buffer-limit pubsub 64kb 0 0"}}};
  Client admin = server.connect();
  Client client = GetParam() == Route::socket
                      ? Client::connect("redis://127.0.0.1:" + std::to_string(server.port()))
                      : server.connect();
};

TEST_P(ConnectionTest, AKilledSubscriberLosesItsSubscriptionsWithoutAnotherCall) {
  client.call("SUBSCRIBE", "c");
  EXPECT_EQ(admin.call("CLIENT", "KILL", "TYPE", "pubsub").integer(), 1);
  while (admin.call("PUBLISH", "c", "x").integer() != 0) std::this_thread::yield();
  EXPECT_TRUE(has_clients("connected_clients:1"));
}

TEST_P(ConnectionTest, ABlockedClientThatPassesTheLimitOnPushesStopsWaiting) {
  client.call("HELLO", 3);
  client.call("SUBSCRIBE", "c");
  auto blocked = std::async(std::launch::async, [&] { client.call("BLPOP", "list", 0); });
  while (!has_clients("blocked_clients:1")) std::this_thread::yield();

  admin.call("PUBLISH", "c", std::string(100'000, 'x'));
  EXPECT_THROW(blocked.get(), OutcomeUnknown);
  EXPECT_THAT(admin.call("INFO", "stats").string(),
              HasSubstr("client_output_buffer_limit_disconnections:1\r\n"));
}

INSTANTIATE_TEST_SUITE_P(, ConnectionTest, ::testing::Values(Route::in_process, Route::socket));

}  // namespace
}  // namespace inlay::test
