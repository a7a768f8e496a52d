// The one place that lists what a server is made of.

#include "server/api/assembly.hpp"

#include "server/commands/array/commands.hpp"
#include "server/commands/bloom/commands.hpp"
#include "server/commands/connection/commands.hpp"
#include "server/commands/generic/commands.hpp"
#include "server/commands/hash/commands.hpp"
#include "server/commands/json/commands.hpp"
#include "server/commands/list/commands.hpp"
#include "server/commands/server/commands.hpp"
#include "server/commands/set/commands.hpp"
#include "server/commands/sorted_set/commands.hpp"
#include "server/commands/stream/commands.hpp"
#include "server/commands/string/commands.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/cluster/cluster.hpp"
#include "server/features/debug/debug.hpp"
#include "server/features/eviction/eviction.hpp"
#include "server/features/hotkeys/hotkeys.hpp"
#include "server/features/monitoring/monitoring.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/pubsub/pubsub.hpp"
#include "server/features/replication/replication.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/sentinel/sentinel.hpp"
#include "server/features/test_controls/test_controller.hpp"
#include "server/features/topology/topology.hpp"
#include "server/features/tracking/tracking.hpp"
#include "server/features/transactions/transactions.hpp"
#include "server/features/versions/versions.hpp"
#include "server/net/reactor_loop.hpp"
#include "server/net/tls.hpp"

namespace inlay::detail {

void add_standard_parts(Registry& registry) {
  registry.make_event_loop = make_event_loop;
  registry.backdate = backdate;

  add_generic_commands(registry.commands);
  add_connection_commands(registry.commands);
  add_server_commands(registry.commands);

  registry.add_type(kStringType, add_string_commands);
  registry.add_type(kListType, add_list_commands);
  registry.add_type(kSetType, add_set_commands);
  registry.add_type(kHashType, add_hash_commands);
  registry.add_type(kSortedSetType, add_sorted_set_commands);
  registry.add_type(kStreamType, add_stream_commands);
  registry.add_type(kArrayType, add_array_commands);

  // What Redis has in modules.
  registry.add_type(kBloomType, add_bloom_commands);
  add_bloom_directives(registry.directives);
  registry.add_type(kJsonType, add_json_commands);

  // Each with the features that it needs. Hooks are called in this order, which is the order of
  // Redis's checks before a command.
  registry.add_feature<AccessControl>();
  registry.add_feature<Tls, AccessControl>();
  registry.add_feature<Eviction>();
  registry.add_feature<PubSub, AccessControl>();
  registry.add_feature<Scripting, AccessControl>();
  registry.add_feature<Monitoring, Scripting>();
  registry.add_feature<Blocking>();
  registry.add_feature<Transactions, AccessControl>();
  registry.add_feature<Tracking>();
  registry.add_feature<HotKeys>();
  registry.add_feature<Persistence, Scripting, Blocking, Transactions>();
  registry.add_feature<Debug>();
  registry.add_feature<TestController, Blocking, PubSub, Scripting, Transactions>();
  registry.add_feature<Replication, Scripting, Blocking, Persistence>();
  registry.add_feature<Topology>();
  registry
      .add_feature<Cluster, AccessControl, PubSub, Scripting, Blocking, Transactions, Topology>();
}

const Registry& standard_registry() {
  // Never destroyed, so that a server with static storage can outlive it safely.
  static const Registry* const registry = [] {
    auto made = std::make_unique<Registry>();
    add_standard_parts(*made);
    return made.release();
  }();
  return *registry;
}

const Registry& sentinel_registry() {
  static const Registry* const registry = [] {
    auto made = std::make_unique<Registry>();
    add_standard_parts(*made);
    made->add_feature<Sentinel, PubSub, Topology>();
    return made.release();
  }();
  return *registry;
}

}  // namespace inlay::detail
