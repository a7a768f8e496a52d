// A large string is shared with the replies that carry it.

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/net/socket_output.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

// More than the kernel's buffers take of a reply that is not read.
constexpr std::size_t kSize = std::size_t{12} << 20;

class LargeRepliesTest : public ::testing::Test {
 protected:
  LargeRepliesTest() {
    for (std::size_t i = 0; i < kSize; i += 1000) value[i] = static_cast<char>(i / 1000);
    admin.call({"SET", "big", value});
  }

  // Returns once the command has run.
  SocketClient& send_without_reading(const std::string& command) {
    SocketClient& client = readers.emplace_back(server.port());
    client.send_bytes("MULTI\r\n" + command + "\r\nINCR served\r\nEXEC\r\n");
    while (admin.ask("GET served") != std::to_string(readers.size())) {
    }
    for (int i = 0; i < 3; ++i) client.read();
    return client;
  }
  bool gets_the_value(SocketClient& client) const {
    return client.read().starts_with("*2\r\n$" + std::to_string(kSize) + "\r\n" + value + "\r\n:");
  }
  std::size_t figure(const std::string& name) {
    const std::string info = admin.ask("INFO memory");
    return std::stoul(info.substr(info.find(name + ":") + name.size() + 1));
  }

  ServerProcess server{std::vector<std::string>{}};
  SocketClient admin{server.port()};
  std::string value = std::string(kSize, 'v');
  std::deque<SocketClient> readers;
};

TEST_F(LargeRepliesTest, SlowReadersHoldNoCopies) {
  for (const char* command : {"GET big", "MGET big big", "GETEX big", "GETRANGE big 1 -1",
                              "SET big v NX GET", "GETDEL big"}) {
    send_without_reading(command);
    EXPECT_LT(figure("mem_clients_normal"), kSize / 10) << command;
  }
  EXPECT_TRUE(gets_the_value(readers.front()));
  EXPECT_TRUE(gets_the_value(readers.back()));
}

TEST_F(LargeRepliesTest, AReplyKeepsTheValueOfItsMoment) {
  const std::string last = std::to_string(kSize - 1);
  const std::vector<std::vector<std::string>> changes = {{"SETRANGE", "big", last, "x"},
                                                         {"APPEND", "big", "x"},
                                                         {"SET", "big", std::string(kSize, 'x')},
                                                         {"BITOP", "NOT", "big", "big"},
                                                         {"DEL", "big"}};
  for (const auto& change : changes) {
    admin.call({"SET", "big", value});
    SocketClient& reader = send_without_reading("GET big");
    EXPECT_FALSE(admin.call(change).starts_with('-'));
    EXPECT_TRUE(admin.ask("GET big") != value) << change[0];
    EXPECT_TRUE(gets_the_value(reader)) << change[0];
  }
  EXPECT_LT(figure("used_memory"), kSize / 10);
}

TEST(SocketOutputTest, RetractingAcknowledgementsKeepsTheSharedRepliesAroundThem) {
  const auto text = std::make_shared<const std::string>("value");
  detail::SocketOutput output;
  output.writer().shared_bulk({*text, text});
  output.begin_reply().shared_bulk({*text, text});
  output.mark_acknowledgement();
  output.writer().shared_bulk({*text, text});
  output.retract_acknowledgements("ERR no");

  std::array<std::string_view, 8> runs;
  std::string bytes;
  for (const auto run : std::span(runs).first(output.writer().output().front(runs))) bytes += run;
  EXPECT_EQ(bytes, "$5\r\nvalue\r\n-ERR no\r\n$5\r\nvalue\r\n");
  EXPECT_EQ(text.use_count(), 3);
}

}  // namespace
}  // namespace inlay::test
