#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/core/engine.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {

// A server of a topology that holds data.
struct Node {
  std::uint16_t port() const { return static_cast<std::uint16_t>(engine.config().port); }
  const std::string& id() const { return engine.run_id(); }

  Engine& engine;
  Replication& replication;
  std::size_t shard;
  std::int64_t epoch = 0;  // Rises when it gains a shard or a slot.
  bool is_failed = false;
};

// Whether a failover first gives the replica the writes that it has not received.
enum class UnreceivedWrites : bool { kept, lost };

class LayoutObserver {
 public:
  virtual ~LayoutObserver() = default;

  // After a node has failed or recovered.
  virtual void health_changed(const Node& node) = 0;
  virtual void failover_begins(const Node& /*primary*/, const Node& /*successor*/) {}
  virtual void failover_ended(const Node& former, const Node& primary) = 0;
};

// The nodes of a topology, and which of them is each shard's primary. All of them share this one
// view, so there is nothing for them to agree on. Misuse throws CommandError. Used under the
// command lock, between commands.
class Layout {
 public:
  // The first `shard_count` engines are the primaries, and the rest are dealt out to them.
  Layout(std::span<Engine* const> engines, std::size_t shard_count);

  void set_observer(LayoutObserver& observer) { observer_ = &observer; }

  std::span<Node> nodes() { return nodes_; }
  std::size_t shard_count() const { return primaries_.size(); }
  Node& primary(std::size_t shard) const { return *primaries_[shard]; }
  bool is_primary(const Node& node) const { return primaries_[node.shard] == &node; }
  // All of a shard's nodes but its primary, the failed ones too.
  std::vector<Node*> replicas(std::size_t shard);
  // The one that a failover would choose. Null if none can take over.
  Node* best_replica(std::size_t shard);
  Node& node_of(const Engine& engine);
  // The port is an argument of a command.
  Node& node_at(std::string_view port);

  std::int64_t current_epoch() const { return current_epoch_; }
  void raise_epoch(Node& node) { node.epoch = ++current_epoch_; }

  // Gives each node the role that it starts with, and ends every failure. The nodes are listening.
  void restore();
  // The node closes its connections and its port, as if it had crashed, but keeps its data.
  void fail_node(Node& node);
  // It comes back on the same port: as a replica, if it has been replaced meanwhile.
  void recover(Node& node);
  void fail_over(Node& successor, UnreceivedWrites writes);
  // Returns once every node has done what is due.
  void settle();

 private:
  void follow_primary(Node& node);
  void end_failure(Node& node);

  std::vector<Node> nodes_;
  std::vector<Node*> primaries_;
  std::int64_t current_epoch_ = 0;
  LayoutObserver* observer_ = nullptr;
};

// The address at which this machine reaches a server that listens on an entry of `bind`.
std::string_view local_host_for(std::string_view bind_address);
// The address at which a client reaches every node: the one at which it has reached this one.
std::string host_for(Engine& engine, const Session& client);

}  // namespace inlay::detail
