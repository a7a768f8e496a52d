#include <algorithm>
#include <map>
#include <utility>

#include "inlay/topology.hpp"
#include "protocol/key_slot.hpp"

namespace inlay {
namespace {

Reply unless_refused(Reply reply) {
  if (reply.is_error()) throw UsageError(reply.string().substr(reply.string().find(' ') + 1));
  return reply;
}

NodeInfo to_node(const std::vector<Reply>& pairs) {
  std::map<std::string, Reply> fields;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) fields[pairs[i].string()] = pairs[i + 1];
  return {.id = fields["id"].string(),
          .host = fields["host"].string(),
          .port = static_cast<std::uint16_t>(fields["port"].integer()),
          .shard = static_cast<std::size_t>(fields["shard"].integer()),
          .is_primary = fields["role"].string() == "primary",
          .is_failed = fields["failed"].integer() != 0,
          .is_lagging = fields["lagging"].integer() != 0,
          .offset = fields["offset"].integer()};
}

NodeInfo first_node(const std::vector<NodeInfo>& nodes, std::size_t shard, bool is_primary) {
  const auto found = std::ranges::find_if(nodes, [&](const NodeInfo& node) {
    return node.shard == shard && node.is_primary == is_primary;
  });
  if (found == nodes.end())
    throw UsageError("shard " + std::to_string(shard) + " has no such node");
  return *found;
}

}  // namespace

std::string NodeInfo::url() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return "redis://" + (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::vector<NodeInfo> TopologyControls::nodes() {
  std::vector<NodeInfo> all;
  for (const Reply& node : unless_refused(client_.call("INLAY", "NODE", "LIST")).array()) {
    all.push_back(to_node(node.array()));
  }
  return all;
}

NodeInfo TopologyControls::primary(std::size_t shard) { return first_node(nodes(), shard, true); }

NodeInfo TopologyControls::replica(std::size_t shard) { return first_node(nodes(), shard, false); }

void TopologyControls::fail(std::uint16_t port, Failover failover) {
  unless_refused(failover == Failover::none
                     ? client_.call("INLAY", "NODE", "FAIL", port, "NOFAILOVER")
                     : client_.call("INLAY", "NODE", "FAIL", port));
}

void TopologyControls::recover(std::uint16_t port) {
  unless_refused(client_.call("INLAY", "NODE", "RECOVER", port));
}

void TopologyControls::fail_over(std::uint16_t port, Writes writes) {
  unless_refused(writes == Writes::lost
                     ? client_.call("INLAY", "NODE", "FAILOVER", port, "LOSEWRITES")
                     : client_.call("INLAY", "NODE", "FAILOVER", port));
}

void TopologyControls::set_lagging(std::uint16_t port, bool is_lagging) {
  unless_refused(client_.call("INLAY", "NODE", "LAG", port, is_lagging ? "ON" : "OFF"));
}

std::uint16_t TopologyControls::slot_of(std::string_view key) { return detail::key_slot(key); }

std::uint16_t TopologyControls::owner(std::uint16_t slot) {
  return static_cast<std::uint16_t>(
      unless_refused(client_.call("INLAY", "SLOT", "OWNER", slot)).integer());
}

void TopologyControls::move_slot(std::uint16_t slot, std::uint16_t port) {
  unless_refused(client_.call("INLAY", "SLOT", "MOVE", slot, port));
}

void TopologyControls::begin_moving_slot(std::uint16_t slot, std::uint16_t port,
                                         std::size_t key_count) {
  unless_refused(client_.call("INLAY", "SLOT", "MOVE", slot, port, "PARTIAL", key_count));
}

}  // namespace inlay
