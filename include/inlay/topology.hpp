#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/client.hpp"

namespace inlay {

// A server of a topology that holds data. The controls name it by its port.
struct NodeInfo {
  // For Client::connect. It holds no password.
  INLAY_API std::string url() const;

  std::string id{};
  std::string host{};
  std::uint16_t port = 0;
  std::size_t shard = 0;
  bool is_primary = false;
  bool is_failed = false;
  bool is_lagging = false;
  std::int64_t offset = 0;  // In its shard's stream of writes.
};

// What a test can do to the nodes of a server that was started with `topology` or `replicas`, and
// with `enable-test-commands yes`. These are the commands INLAY NODE and INLAY SLOT. When a call
// returns, every node has acted on it. Misuse throws UsageError. Used by one thread at a time.
class INLAY_API TopologyControls {
 public:
  enum class Failover : std::uint8_t { automatic, none };
  // What becomes of the writes that a lagging replica has not received when it takes over.
  enum class Writes : std::uint8_t { kept, lost };

  // A client from Server::connect goes on working when its own node fails. One over a socket does
  // not.
  explicit TopologyControls(Client client) : client_(std::move(client)) {}

  // Always in the same order, with the nodes that start as primaries first.
  std::vector<NodeInfo> nodes();
  NodeInfo primary(std::size_t shard = 0);
  // The shard's first node that is not its primary.
  NodeInfo replica(std::size_t shard = 0);

  // The node closes its connections and its port, but keeps its data. The best replica of a primary
  // takes over with the writes that it has received.
  void fail(std::uint16_t port, Failover failover = Failover::automatic);
  // It comes back on the same port: as a replica, if it has been replaced.
  void recover(std::uint16_t port);
  // Promotes this replica, or this primary's best. The old primary becomes a replica.
  void fail_over(std::uint16_t port, Writes writes = Writes::kept);
  // While it lags, a replica receives nothing.
  void set_lagging(std::uint16_t port, bool is_lagging);

  // The rest is for a cluster.
  static std::uint16_t slot_of(std::string_view key);
  // The port of the primary that owns the slot.
  std::uint16_t owner(std::uint16_t slot);
  // Moves the slot and its keys to the node's shard. It also finishes a move that was begun.
  void move_slot(std::uint16_t slot, std::uint16_t port);
  // Moves so many of the slot's keys, and leaves it open: the others answer ASK and TRYAGAIN.
  void begin_moving_slot(std::uint16_t slot, std::uint16_t port, std::size_t key_count);

 private:
  Client client_;
};

}  // namespace inlay
