// INLAY NODE: the test controls for a topology's nodes.

#include "server/core/admin_commands.hpp"
#include "server/features/test_controls/test_controller.hpp"
#include "server/features/topology/topology.hpp"

namespace inlay::detail {
namespace {

void list_nodes(Call& call, Layout& layout) {
  ReplyWriter& reply = call.reply();
  const std::string host = host_for(call.engine(), call.session());
  reply.array(layout.nodes().size());
  for (const Node& node : layout.nodes()) {
    reply.map(8);
    reply_field(reply, "id", node.id());
    reply_field(reply, "host", host);
    reply_field(reply, "port", node.port());
    reply_field(reply, "shard", static_cast<std::int64_t>(node.shard));
    reply_field(reply, "role", layout.is_primary(node) ? "primary" : "replica");
    reply_field(reply, "failed", node.is_failed ? 1 : 0);
    reply_field(reply, "lagging", node.replication.is_lagging() ? 1 : 0);
    reply_field(reply, "offset", node.replication.offset());
  }
}

// Whether the port is followed by `keyword`. Anything else after it is an error.
bool has_option(const Call& call, std::string_view keyword) {
  ArgReader options(call.args_from(4));
  const bool is_given = options.accept(keyword);
  if (options) fail(kErrSyntax);
  return is_given;
}

void fail_node(const Call& call, Layout& layout, Node& node) {
  const bool fails_over = !has_option(call, "NOFAILOVER") && layout.is_primary(node);
  layout.fail_node(node);
  Node* successor = fails_over ? layout.best_replica(node.shard) : nullptr;
  if (successor != nullptr) layout.fail_over(*successor, UnreceivedWrites::lost);
}

void fail_over(const Call& call, Layout& layout, Node& node) {
  const bool loses = has_option(call, "LOSEWRITES");
  Node* successor = layout.is_primary(node) ? layout.best_replica(node.shard) : &node;
  if (successor == nullptr) fail("ERR the node has no replica that can take over");
  layout.fail_over(*successor, loses ? UnreceivedWrites::lost : UnreceivedWrites::kept);
}

void node(Call& call) {
  require_test_commands(call);
  const auto& topology = call.feature<Topology>();
  if (!topology.has_layout())
    fail("ERR this server is alone; start it with --topology or --replicas");
  Layout& layout = topology.layout();
  const auto is_action = [&](std::string_view name) { return is_keyword(call.arg(2), name); };
  if (call.arg_count() == 3 && is_action("LIST")) return list_nodes(call, layout);
  if (call.arg_count() == 3) fail(call.subcommand_syntax_error());

  if (is_action("FAIL")) {
    fail_node(call, layout, layout.node_at(call.arg(3)));
  } else if (is_action("FAILOVER")) {
    fail_over(call, layout, layout.node_at(call.arg(3)));
  } else if (is_action("RECOVER") && call.arg_count() == 4) {
    layout.recover(layout.node_at(call.arg(3)));
  } else if (is_action("LAG") && call.arg_count() == 5) {
    Replication& replica = layout.node_at(call.arg(3)).replication;
    if (!replica.is_replica()) fail("ERR only a replica can lag");
    replica.set_lagging(to_switch(call.arg(4), "ON", "OFF"));
  } else {
    fail(call.subcommand_syntax_error());
  }
  layout.settle();
  call.reply().ok();
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "inlay|node", .run = node, .arity = -3, .flags = kControl, .since = "8.4.0",
     .syntax = "<LIST | FAIL port [NOFAILOVER] | RECOVER port | FAILOVER port [LOSEWRITES] | LAG port <ON | OFF>>",
     .summary = "Lists a topology's nodes, or makes one fail, recover, take over or lag."},
};
// clang-format on

}  // namespace

void Topology::add_commands(CommandTable& table) { table.add(Group::server, kCommands); }

}  // namespace inlay::detail
