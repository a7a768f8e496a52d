#pragma once

#include <deque>

#include "protocol/key_slot.hpp"
#include "tests/client/remote/reference_servers.hpp"

namespace inlay::test {

// Three primaries, and a replica of the first. No node fails over by itself.
class RealCluster {
 public:
  static constexpr std::size_t kReplica = 3;

  RealCluster() {
    constexpr int kFirstSlots[] = {0, 5461, 10922, detail::kSlotCount};
    std::vector<std::uint16_t> bus_ports;
    for (std::size_t i = 0; i <= kReplica; ++i) {
      RedisNode& added = nodes_.emplace_back(
          Strings{"--cluster-enabled", "yes", "--cluster-node-timeout", "600000", "--cluster-port",
                  std::to_string(bus_ports.emplace_back(free_port()))});
      ids_.push_back(added.client.call("CLUSTER", "MYID").string());
      added.client.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1);
      if (i == kReplica) break;
      added.client.call("CLUSTER", "ADDSLOTSRANGE", kFirstSlots[i], kFirstSlots[i + 1] - 1);
    }
    for (std::size_t i = 0; i <= kReplica; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        node(i).client.call("CLUSTER", "MEET", "127.0.0.1", node(j).port(), bus_ports[j]);
      }
    }
    await_that([&] { return node(kReplica).says("OK", "CLUSTER", "REPLICATE", ids_[0]); });
    for (RedisNode& each : nodes_) {
      await_that([&] { return each.says("cluster_state:ok", "CLUSTER", "INFO"); });
      await_that([&] { return each.says("slave " + ids_[0], "CLUSTER", "NODES"); });
    }
    await_that([&] { return node(kReplica).says("connected", "ROLE"); });
  }

  RedisNode& node(std::size_t index) { return nodes_[index]; }
  std::string url() {
    return "redis+cluster://127.0.0.1:" + std::to_string(node(0).port()) +
           ",127.0.0.1:" + std::to_string(node(1).port());
  }

  // The three steps of moving a key's slot, as redis-cli takes them.
  void begin_move(const std::string& key, std::size_t from, std::size_t to) {
    set_slot(to, key, "IMPORTING", from);
    set_slot(from, key, "MIGRATING", to);
  }
  bool move_one_key(const std::string& key, std::size_t from, std::size_t to) {
    const Reply found =
        node(from).client.call("CLUSTER", "GETKEYSINSLOT", detail::key_slot(key), 1);
    if (found.array().empty()) return false;
    const Reply moved = node(from).client.call("MIGRATE", "127.0.0.1", node(to).port(),
                                               found.array()[0].string(), 0, 20'000);
    EXPECT_FALSE(moved.is_error()) << moved;
    return !moved.is_error();
  }
  void finish_move(const std::string& key, std::size_t from, std::size_t to) {
    while (move_one_key(key, from, to)) {
    }
    // Redis gives the new owner the highest epoch that it has heard of, plus one.
    await_that([&] { return current_epoch(to) >= current_epoch(from); });
    set_slot(to, key, "NODE", to);
    set_slot(from, key, "NODE", to);
    for (RedisNode& each : nodes_) {
      if (&each == &node(to)) continue;
      await_that([&] { return each.says(':' + std::to_string(node(to).port()), "EXISTS", key); });
    }
  }
  void move(const std::string& key, std::size_t from, std::size_t to) {
    begin_move(key, from, to);
    finish_move(key, from, to);
  }

 private:
  long current_epoch(std::size_t on) {
    const std::string info = node(on).client.call("CLUSTER", "INFO").string();
    return std::stol(info.substr(info.find(':', info.find("cluster_current_epoch")) + 1));
  }
  void set_slot(std::size_t on, const std::string& key, const char* state, std::size_t other) {
    EXPECT_EQ(node(on)
                  .client.call("CLUSTER", "SETSLOT", detail::key_slot(key), state, ids_[other])
                  .string(),
              "OK");
  }

  std::deque<RedisNode> nodes_;
  Strings ids_;
};

}  // namespace inlay::test
