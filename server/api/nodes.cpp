#include "server/api/nodes.hpp"

#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "server/api/assembly.hpp"
#include "server/features/persistence/settings.hpp"
#include "server/features/topology/topology.hpp"

namespace inlay::detail {
namespace {

void check_topology(const Registry& registry, const Config& config) {
  const auto& settings = config.get<TopologySettings>();
  if (settings.topology != ServerMode::cluster && settings.shards != TopologySettings().shards) {
    throw ConfigError("'shards' needs 'topology cluster'");
  }
  const bool is_cluster = config.mode == ServerMode::cluster;
  if (is_cluster && settings.topology == ServerMode::sentinel) {
    throw ConfigError("'cluster-enabled' and 'topology sentinel' exclude each other");
  }
  if (!is_cluster && settings.node_count() == 1) return;

  const std::string_view what = is_cluster ? "a cluster" : "a topology";
  const auto refuse = [what](std::string_view why) {
    throw ConfigError(fmt::format("{} {}", what, why));
  };
  if (config.get<ReplicationSettings>().replicaof) refuse("cannot have 'replicaof'");
  if (config.bind.empty()) refuse("needs an address in 'bind'");
  if (registry.directives.find("tls-port")->get(config) != "0") refuse("cannot have 'tls-port'");
  if (settings.node_count() == 1) return;
  if (!config.listen) refuse("of several nodes needs TCP");
  const auto& files = config.get<PersistenceSettings>();
  if (!config.dir.empty() || files.appendonly || !files.save.empty() || !files.backup_dir.empty()) {
    refuse(
        "of several nodes keeps no files: leave out 'dir', 'save', 'appendonly' and 'backup-dir'");
  }
}

}  // namespace

std::unique_ptr<Engine> start_nodes(const Registry& registry, Config config, Services services) {
  const TopologySettings settings = config.get<TopologySettings>();
  if (settings.topology == ServerMode::cluster) config.mode = ServerMode::cluster;
  if (config.mode == ServerMode::cluster) config.databases = 1;
  check_topology(registry, config);
  if (settings.node_count() == 1) {
    return std::make_unique<Engine>(registry, std::move(config), std::move(services));
  }

  Config others = config;
  others.port = 0;
  others.unixsocket = others.logfile = others.config_file = "";
  // Their lines go through the first node, so that the host gets one at a time.
  const auto first = std::make_shared<std::atomic<Engine*>>();
  const bool has_log = services.log || !config.logfile.empty();
  services.group = std::make_shared<NodeGroup>();
  for (std::size_t number = settings.node_count() - 1; number > 0; --number) {
    Services own{.files = services.files, .group = services.group};
    if (has_log) {
      own.log = [first, number](Verbosity level, std::string_view text) {
        if (Engine* engine = *first) engine->log(level, fmt::format("Node {}: {}", number, text));
      };
    }
    services.other_nodes.push_back(std::make_shared<Engine>(registry, others, std::move(own)));
  }

  const bool is_sentinel = settings.topology == ServerMode::sentinel;
  if (is_sentinel) config.mode = ServerMode::sentinel;
  auto engine = std::make_unique<Engine>(is_sentinel ? sentinel_registry() : registry,
                                         std::move(config), std::move(services));
  *first = engine.get();
  return engine;
}

}  // namespace inlay::detail
