#include "server/features/topology/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "server/core/arguments.hpp"
#include "server/core/command.hpp"
#include "server/core/event_loop.hpp"
#include "server/features/test_controls/test_controller.hpp"

namespace inlay::detail {

Layout::Layout(std::span<Engine* const> engines, std::size_t shard_count)
    : primaries_(shard_count) {
  nodes_.reserve(engines.size());
  for (Engine* engine : engines) {
    nodes_.push_back({*engine, engine->features().get<Replication>(), nodes_.size() % shard_count});
  }
}

std::vector<Node*> Layout::replicas(std::size_t shard) {
  std::vector<Node*> found;
  for (Node& node : nodes_) {
    if (node.shard == shard && !is_primary(node)) found.push_back(&node);
  }
  return found;
}

Node* Layout::best_replica(std::size_t shard) {
  const auto priority = [](const Node* node) {
    return node->engine.settings<ReplicationSettings>().replica_priority;
  };
  std::vector<Node*> candidates = replicas(shard);
  std::erase_if(candidates,
                [&](const Node* node) { return node->is_failed || priority(node) == 0; });
  if (candidates.empty()) return nullptr;
  return std::ranges::min(candidates, {}, [&](const Node* node) {
    return std::tuple(priority(node), -node->replication.offset());
  });
}

Node& Layout::node_of(const Engine& engine) {
  return *std::ranges::find(nodes_, &engine, [](const Node& node) { return &node.engine; });
}

Node& Layout::node_at(std::string_view port) {
  const auto found = std::ranges::find(nodes_, to_integer(port), &Node::port);
  if (found == nodes_.end()) fail(fmt::format("ERR no node that holds data has the port {}", port));
  return *found;
}

void Layout::restore() {
  current_epoch_ = 0;
  for (std::size_t shard = 0; shard < shard_count(); ++shard) {
    primaries_[shard] = &nodes_[shard];
    raise_epoch(nodes_[shard]);
  }
  for (Node& node : nodes_) {
    if (node.is_failed) end_failure(node);
    if (is_primary(node)) continue;
    node.epoch = 0;
    follow_primary(node);
  }
}

void Layout::follow_primary(Node& node) {
  const std::string_view host = local_host_for(node.engine.config().bind.front());
  node.replication.follow({std::string(host), primary(node.shard).port()});
}

void Layout::fail_node(Node& node) {
  if (node.is_failed) fail("ERR the node has failed already");
  node.replication.set_cut_off(true);
  node.is_failed = true;
  node.engine.loop().stop_listening();
  for (const auto& [id, client] : node.engine.sessions()) {
    // A test that has no socket keeps its way to the controls.
    const RegisteredCommand* last = client->last_command;
    const bool may_control = last == nullptr || last->flags.any(kNeverHeld);
    if (!client->connection->is_in_process() || !may_control) node.engine.close_session(*client);
  }
  if (observer_ != nullptr) observer_->health_changed(node);
}

void Layout::end_failure(Node& node) {
  node.engine.loop().listen();
  node.is_failed = false;
  node.replication.set_cut_off(false);
}

void Layout::recover(Node& node) {
  if (!node.is_failed) fail("ERR the node has not failed");
  if (!is_primary(node)) follow_primary(node);
  end_failure(node);
  if (observer_ != nullptr) observer_->health_changed(node);
}

void Layout::fail_over(Node& successor, UnreceivedWrites writes) {
  require_idle_nodes(successor.engine);
  if (successor.is_failed) fail("ERR a node that has failed cannot take over");
  Node& former = primary(successor.shard);
  if (writes == UnreceivedWrites::kept) successor.replication.catch_up();
  if (observer_ != nullptr) observer_->failover_begins(former, successor);
  successor.replication.promote();
  primaries_[successor.shard] = &successor;
  raise_epoch(successor);
  for (Node* node : replicas(successor.shard)) {
    // A failed primary learns of it when it recovers.
    if (node->is_failed && !node->replication.is_replica()) continue;
    follow_primary(*node);
    node->replication.keep_up();
  }
  if (observer_ != nullptr) observer_->failover_ended(former, successor);
}

void Layout::settle() {
  for (Node& node : nodes_) node.engine.settle();
}

std::string_view local_host_for(std::string_view bind_address) {
  const std::string_view host = bind_address.substr(bind_address.starts_with('-') ? 1 : 0);
  if (host == "*" || host == "0.0.0.0") return "127.0.0.1";
  return host == "::*" || host == "::" ? "::1" : host;
}

std::string host_for(Engine& engine, const Session& client) {
  const ConnectionInfo info = client.connection->describe();
  if (info.descriptor >= 0 && !info.unix_socket) return host_in(info.local_address);
  return std::string(local_host_for(engine.config().bind.front()));
}

}  // namespace inlay::detail
