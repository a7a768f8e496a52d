#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "inlay/server.hpp"
#include "inlay/testing.hpp"
#include "inlay/topology.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

inline Options with(std::vector<std::string> directives) {
  directives.emplace_back("enable-test-commands yes");
  return {.directives = std::move(directives)};
}

// One field of INFO; empty if there is none.
inline std::string info_field(SocketClient& client, const std::string& name) {
  const std::string info = client.ask("INFO");
  const std::size_t at = info.find("\n" + name + ":");
  if (at == std::string::npos) return {};
  const std::size_t start = at + name.size() + 2;
  return info.substr(start, info.find('\r', start) - start);
}

// For what comes over a socket, in real time. False if it has not come after half a minute.
template <class Condition>
bool eventually(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

inline bool reaches(SocketClient& client, const std::string& field, const std::string& value) {
  return eventually([&] { return info_field(client, field) == value; });
}

inline std::string at_port(std::uint16_t port) { return "127.0.0.1 " + std::to_string(port); }

// A topology in this process, with its controls and a frozen clock.
class TopologyFixture : public ::testing::Test {
 protected:
  explicit TopologyFixture(std::vector<std::string> directives)
      : server(with(std::move(directives))) {
    controls.freeze();
  }

  SocketClient primary(std::size_t shard = 0) { return SocketClient(nodes.primary(shard).port); }
  SocketClient replica(std::size_t shard = 0) { return SocketClient(nodes.replica(shard).port); }

  Server server;
  TestControls controls{server};
  TopologyControls nodes{server.connect()};
};

}  // namespace inlay::test
