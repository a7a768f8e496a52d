// The subcommands of CLUSTER that describe it.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "protocol/sha1.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/info_report.hpp"
#include "server/features/cluster/cluster.hpp"

namespace inlay::detail {
namespace {

using Ranges = std::vector<SlotMap::Range>;

const std::string& hostname_of(const Node& node) {
  return node.engine.settings<ClusterSettings>().announce_hostname;
}

// A replica gives its primary's.
std::int64_t epoch_of(const Layout& layout, const Node& node) {
  return node.replication.is_replica() ? layout.primary(node.shard).epoch : node.epoch;
}

void info(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  Layout& layout = cluster.layout();
  std::size_t assigned = 0;
  std::size_t failed = 0;
  std::size_t size = 0;
  for (std::size_t shard = 0; shard < layout.shard_count(); ++shard) {
    const std::size_t count = cluster.slots().count(shard);
    assigned += count;
    failed += layout.primary(shard).is_failed ? count : 0;
    size += count > 0 ? 1 : 0;
  }
  InfoReport report;
  report.add("cluster_state", cluster.is_down() ? "fail" : "ok");
  report.add("cluster_slots_assigned", assigned);
  report.add("cluster_slots_ok", assigned - failed);
  report.add("cluster_slots_pfail", 0);
  report.add("cluster_slots_fail", failed);
  report.add("cluster_known_nodes", layout.nodes().size());
  report.add("cluster_size", size);
  report.add("cluster_current_epoch", layout.current_epoch());
  report.add("cluster_my_epoch", epoch_of(layout, cluster.myself()));
  report.add("cluster_stats_messages_sent", 0);
  report.add("cluster_stats_messages_received", 0);
  report.add("total_cluster_links_buffer_limit_exceeded", 0);
  call.reply().verbatim(report.text());
}

// There is no cluster bus, so its port is given as zero.
std::string node_line(const Call& call, const Node& node, const Ranges& ranges) {
  const Cluster& cluster = Cluster::of(call);
  const Layout& layout = cluster.layout();
  const bool is_myself = &node == &cluster.myself();
  const bool is_replica = node.replication.is_replica();
  std::string line = fmt::format(
      "{} {}:{}@0{}{} {}{}{} {} 0 {} {} {}", node.id(),
      cluster.ip_of(node, call.session().client()), node.port(),
      hostname_of(node).empty() ? "" : ",", hostname_of(node), is_myself ? "myself," : "",
      is_replica ? "slave" : "master", node.is_failed ? ",fail" : "",
      is_replica ? layout.primary(node.shard).id() : "-", is_myself ? 0 : to_unix_ms(call.now()),
      epoch_of(layout, node), node.is_failed ? "disconnected" : "connected");
  if (!layout.is_primary(node)) return line;
  for (const auto& [first, last, shard] : ranges) {
    if (shard != node.shard) continue;
    line += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  }
  if (!is_myself) return line;
  const SlotMap::Moves& moves = cluster.slots().moves(node.shard);
  for (const auto& [slot, shard] : moves.migrating) {
    line += fmt::format(" [{}->-{}]", slot, layout.primary(shard).id());
  }
  for (const auto& [slot, shard] : moves.importing) {
    line += fmt::format(" [{}-<-{}]", slot, layout.primary(shard).id());
  }
  return line;
}

void nodes(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  const Ranges ranges = cluster.slots().ranges();
  std::string text;
  for (const Node& node : cluster.layout().nodes()) text += node_line(call, node, ranges) + '\n';
  call.reply().verbatim(text);
}

void replicas(Call& call) {
  Layout& layout = Cluster::of(call).layout();
  const Node& primary = node_named(layout, call.arg(2));
  if (primary.replication.is_replica()) fail("ERR The specified node is not a master");
  std::vector<std::string> lines;
  for (const Node* node : layout.replicas(primary.shard)) {
    if (layout.is_primary(primary) && node->replication.is_replica()) {
      lines.push_back(node_line(call, *node, {}));
    }
  }
  call.reply().bulks(lines);
}

void write_slot_node(const Call& call, const Node& node) {
  const Cluster& cluster = Cluster::of(call);
  const Session& client = call.session().client();
  const EndpointType preferred = call.config().get<ClusterSettings>().preferred_endpoint_type;
  const bool adds_ip = preferred != EndpointType::ip;
  const bool adds_name = preferred != EndpointType::hostname && !hostname_of(node).empty();
  ReplyWriter& reply = call.reply();
  reply.array(4);
  reply.bulk_or_null(cluster.endpoint_of(node, client));
  reply.integer(node.port());
  reply.bulk(node.id());
  reply.map((adds_ip ? 1 : 0) + (adds_name ? 1 : 0));
  if (adds_ip) reply_field(reply, "ip", cluster.ip_of(node, client));
  if (adds_name) reply_field(reply, "hostname", hostname_of(node));
}

void slots(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  const Ranges ranges = cluster.slots().ranges();
  call.reply().array(ranges.size());
  for (const auto& [first, last, shard] : ranges) {
    std::vector<Node*> followers = cluster.layout().replicas(shard);
    std::erase_if(followers, [](const Node* node) { return node->is_failed; });
    call.reply().array(3 + followers.size());
    call.reply().integer(first);
    call.reply().integer(last);
    write_slot_node(call, cluster.layout().primary(shard));
    for (const Node* node : followers) write_slot_node(call, *node);
  }
}

void write_shard_node(const Call& call, const Node& node) {
  const Cluster& cluster = Cluster::of(call);
  const Session& client = call.session().client();
  ReplyWriter& reply = call.reply();
  reply.map(hostname_of(node).empty() ? 7 : 8);
  reply_field(reply, "id", node.id());
  reply_field(reply, "port", node.port());
  reply_field(reply, "ip", cluster.ip_of(node, client));
  reply_field(reply, "endpoint", cluster.endpoint_of(node, client).value_or(""));
  if (!hostname_of(node).empty()) reply_field(reply, "hostname", hostname_of(node));
  reply_field(reply, "role", node.replication.is_replica() ? "replica" : "master");
  reply_field(reply, "replication-offset", node.replication.offset());
  reply_field(reply, "health", node.is_failed ? "fail" : "online");
}

void shards(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  Layout& layout = cluster.layout();
  const Ranges ranges = cluster.slots().ranges();
  ReplyWriter& reply = call.reply();
  reply.array(layout.shard_count());
  for (std::size_t shard = 0; shard < layout.shard_count(); ++shard) {
    reply.map(2);
    reply.bulk("slots");
    reply.array(
        2 * static_cast<std::size_t>(std::ranges::count(ranges, shard, &SlotMap::Range::shard)));
    for (const SlotMap::Range& range : ranges) {
      if (range.shard != shard) continue;
      reply.integer(range.first);
      reply.integer(range.last);
    }
    const std::vector<Node*> followers = layout.replicas(shard);
    reply.bulk("nodes");
    reply.array(1 + followers.size());
    write_shard_node(call, layout.primary(shard));
    for (const Node* node : followers) write_shard_node(call, *node);
  }
}

void myid(Call& call) { call.reply().bulk(Cluster::of(call).myself().id()); }

void myshardid(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  // The node that was the shard's first primary keeps its place in the list.
  call.reply().bulk(Sha1::of(cluster.layout().nodes()[cluster.myself().shard].id()).view());
}

void keyslot(Call& call) {
  Cluster::of(call);
  call.reply().integer(key_slot(call.arg(2)));
}

void countkeysinslot(Call& call) {
  Cluster& cluster = Cluster::of(call);
  const std::int64_t slot = to_integer(call.arg(2));
  if (slot < 0 || slot >= kSlotCount) fail("ERR Invalid slot");
  call.reply().count(cluster.index().keys(static_cast<HashSlot>(slot), SIZE_MAX).size());
}

void getkeysinslot(Call& call) {
  Cluster& cluster = Cluster::of(call);
  const std::int64_t slot = to_integer(call.arg(2));
  const std::int64_t most = to_integer(call.arg(3));
  if (slot < 0 || slot >= kSlotCount || most < 0) fail("ERR Invalid slot or number of keys");
  call.reply().bulks(
      cluster.index().keys(static_cast<HashSlot>(slot), static_cast<std::size_t>(most)));
}

void links(Call& call) {
  Cluster::of(call);
  call.reply().array(0);
}

void count_failure_reports(Call& call) {
  Layout& layout = Cluster::of(call).layout();
  const bool is_failed = node_named(layout, call.arg(2)).is_failed;
  const auto reports = [&](const Node& node) {
    return is_failed && layout.is_primary(node) && !node.is_failed &&
           &node.engine != &call.engine();
  };
  call.reply().integer(std::ranges::count_if(layout.nodes(), reports));
}

void help(Call& call) {
  Cluster::of(call);
  reply_help(call);
}

// clang-format off
constexpr Command kViews[] = {
    {.name = "cluster|info", .run = info, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "3.0.0", .summary = "Reports whether the cluster is up, and its size.", .differs = "There is no bus, so no message is counted."},
    {.name = "cluster|nodes", .run = nodes, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "3.0.0", .summary = "Describes the nodes, one to a line.", .differs = "The bus port is 0."},
    {.name = "cluster|replicas", .run = replicas, .arity = 3, .flags = kAdmin | kWithoutData, .tips = kTipVaries,
     .since = "5.0.0", .syntax = "node-id", .summary = "Describes a primary's replicas."},
    {.name = "cluster|slaves", .run = replicas, .arity = 3, .flags = kAdmin | kWithoutData, .tips = kTipVaries,
     .since = "3.0.0", .syntax = "node-id", .summary = "The old name of CLUSTER REPLICAS."},
    {.name = "cluster|slots", .run = slots, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "3.0.0", .summary = "Gives each range of slots, with its nodes."},
    {.name = "cluster|shards", .run = shards, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "7.0.0", .summary = "Gives each shard's slots and nodes."},
    {.name = "cluster|myid", .run = myid, .arity = 2, .flags = kWithoutData,
     .since = "3.0.0", .summary = "Gives the node's ID.", .differs = "It is new at each start."},
    {.name = "cluster|myshardid", .run = myshardid, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "7.2.0", .summary = "Gives the ID of the node's shard."},
    {.name = "cluster|keyslot", .run = keyslot, .arity = 3, .flags = kWithoutData,
     .since = "3.0.0", .syntax = "key", .summary = "Gives a key's hash slot."},
    {.name = "cluster|countkeysinslot", .run = countkeysinslot, .arity = 3, .flags = kStale,
     .since = "3.0.0", .syntax = "slot", .summary = "Counts the node's keys in a slot.", .differs = "The first call looks at every key."},
    {.name = "cluster|getkeysinslot", .run = getkeysinslot, .arity = 4, .flags = kStale, .tips = kTipVaries,
     .since = "3.0.0", .syntax = "slot count", .summary = "Lists the node's keys in a slot.", .differs = "The first call looks at every key."},
    {.name = "cluster|links", .run = links, .arity = 2, .flags = kWithoutData, .tips = kTipVaries,
     .since = "7.0.0", .summary = "Gives an empty list, since there is no bus."},
    {.name = "cluster|count-failure-reports", .run = count_failure_reports, .arity = 3, .flags = kAdmin | kWithoutData, .tips = kTipVaries,
     .since = "3.0.0", .syntax = "node-id", .summary = "Counts the other primaries that know a node to have failed."},
    {.name = "cluster|help", .run = help, .arity = 2, .flags = kWithoutData, .since = "5.0.0", .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

void add_cluster_views(CommandTable& table) { table.add(Group::cluster, kViews); }

}  // namespace inlay::detail
