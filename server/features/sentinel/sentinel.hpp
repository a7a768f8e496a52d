#pragma once

#include <string>
#include <string_view>

#include "server/features/pubsub/pubsub.hpp"
#include "server/features/topology/topology.hpp"

namespace inlay::detail {

// Makes a server the sentinel of its topology: it names the primary, tells of failures and
// failovers, and has none of the commands for data. Only that kind of server has this feature.
class Sentinel final : public Feature, private LayoutObserver {
 public:
  Sentinel(Engine& engine, PubSub& pubsub, Topology& topology)
      : Feature(engine), pubsub_(pubsub), topology_(topology) {}
  static void add_commands(CommandTable& table);

  Layout& layout() const { return topology_.layout(); }
  Node& primary() const { return layout().primary(0); }
  const std::string& master_name() const {
    return engine_.settings<TopologySettings>().sentinel_master_name;
  }
  // The nodes' address for this client. Events give the one that was last asked for.
  const std::string& host_for(const Session& client);

  bool intercept(Call& call) override;
  bool divert(Call& call) override;
  void info(InfoSection section, InfoReport& report) override;
  void start() override;

 private:
  void health_changed(const Node& node) override;
  void failover_begins(const Node& former, const Node& successor) override;
  void failover_ended(const Node& former, const Node& successor) override;
  // As events name a node.
  std::string title_of(const Node& node) const;

  PubSub& pubsub_;
  Topology& topology_;
  std::string host_;
};

}  // namespace inlay::detail
