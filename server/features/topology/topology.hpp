#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "server/core/engine.hpp"
#include "server/features/topology/layout.hpp"

namespace inlay::detail {

struct TopologySettings {
  // The nodes that hold data, and the sentinel.
  std::size_t node_count() const {
    return shard_count() * static_cast<std::size_t>(1 + replicas) +
           (topology == ServerMode::sentinel ? 1 : 0);
  }
  std::size_t shard_count() const {
    return topology == ServerMode::cluster ? static_cast<std::size_t>(shards) : 1;
  }

  ServerMode topology = ServerMode::standalone;
  std::int64_t shards = 3;
  std::int64_t replicas = 0;
  std::string sentinel_master_name = "mymaster";
};

// A server's place among the nodes of its process, and the test controls for those. server/api
// starts the nodes. A standalone server that is alone has no layout, and subscribes to no hook.
class Topology final : public Feature {
 public:
  explicit Topology(Engine& engine) : Feature(engine) {}
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  bool has_layout() const { return layout_ != nullptr; }
  Layout& layout() const { return *layout_; }

  // A failed node has only in-process clients, which may use the controls and nothing else.
  bool intercept(Call& call) override;
  void attach(Session& client) noexcept override;
  // The first node does these for all.
  void reset() override;
  void open() override;
  void start() override;

 private:
  bool is_failed() const { return node_ != nullptr && node_->is_failed; }

  std::shared_ptr<Layout> layout_;
  const Node* node_ = nullptr;  // Null for a sentinel.
};

}  // namespace inlay::detail
