// Connections pass the buffers of long requests and replies on to each other.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "storage/keyspace/random.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

TEST(LargeRequestsTest, EachClientGetsItsOwnBytesHoweverTheyAreCut) {
  struct Echoer {
    SocketClient client;
    std::string unsent;
    std::vector<std::string> expected;
  };
  const ServerProcess server;
  detail::Random random(1);
  std::deque<Echoer> echoers;
  while (echoers.size() < 3) echoers.push_back({.client = SocketClient(server.port())});

  for (int round = 0; round < 12; ++round) {
    for (Echoer& each : echoers) {
      for (int i = 0; i < 3; ++i) {
        std::string text(random.below(std::size_t{1} << (14 + random.below(7))),
                         static_cast<char>('a' + random.below(26)));
        for (std::size_t at = 0; at < text.size(); at += 997) text[at] = static_cast<char>(at);
        each.expected.push_back("$" + std::to_string(text.size()) + "\r\n" + text + "\r\n");
        each.unsent += "*2\r\n$4\r\nECHO\r\n" + each.expected.back();
      }
    }
    while (std::ranges::any_of(echoers, [](const Echoer& each) { return !each.unsent.empty(); })) {
      Echoer& each = echoers[random.below(echoers.size())];
      const std::string piece =
          each.unsent.substr(0, random.below(std::size_t{2} << random.below(19)));
      each.client.send_bytes(piece);
      each.unsent.erase(0, piece.size());
    }
    for (Echoer& each : echoers) {
      for (const std::string& reply : each.expected) ASSERT_TRUE(each.client.read() == reply);
      each.expected.clear();
    }
  }
}

}  // namespace
}  // namespace inlay::test
