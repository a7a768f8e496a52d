// SENTINEL.

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/glob.hpp"
#include "server/features/sentinel/sentinel.hpp"

namespace inlay::detail {
namespace {

using Fields = std::vector<std::pair<std::string_view, std::string>>;

// Fails the command unless its third argument names the primary.
Sentinel& watching(const Call& call) {
  auto& sentinel = call.feature<Sentinel>();
  if (call.arg(2) != sentinel.master_name()) fail("ERR No such master with that name");
  return sentinel;
}

// The sentinel learns of everything at once, so no time has passed since it last heard. The
// thresholds are Redis's defaults.
void write_node(const Call& call, const Node& node) {
  auto& sentinel = call.feature<Sentinel>();
  const std::string host = sentinel.host_for(call.session());
  const std::string port = std::to_string(node.port());
  const bool is_primary = &node == &sentinel.primary();
  std::string flags = is_primary ? "master" : "slave";
  if (node.is_failed) flags = (is_primary ? "s_down,o_down," : "s_down,") + flags + ",disconnected";
  Fields fields = {{"name", is_primary ? sentinel.master_name() : host + ":" + port},
                   {"ip", host},
                   {"port", port},
                   {"runid", node.id()},
                   {"flags", flags},
                   {"link-pending-commands", "0"},
                   {"link-refcount", "1"},
                   {"last-ping-sent", "0"},
                   {"last-ok-ping-reply", "0"},
                   {"last-ping-reply", "0"},
                   {"down-after-milliseconds", "30000"},
                   {"info-refresh", "0"},
                   {"role-reported", node.replication.is_replica() ? "slave" : "master"},
                   {"role-reported-time", "0"}};
  if (is_primary) {
    // A sentinel counts its epochs from zero.
    fields.insert(fields.end(),
                  {{"config-epoch", std::to_string(node.epoch - 1)},
                   {"num-slaves", std::to_string(sentinel.layout().replicas(0).size())},
                   {"num-other-sentinels", "0"},
                   {"quorum", "1"},
                   {"failover-timeout", "180000"},
                   {"parallel-syncs", "1"}});
  } else {
    const bool is_linked =
        node.replication.is_replica() && node.replication.link_state() == LinkState::connected;
    const std::int64_t priority = node.engine.settings<ReplicationSettings>().replica_priority;
    fields.insert(fields.end(), {{"master-link-down-time", "0"},
                                 {"master-link-status", is_linked ? "ok" : "err"},
                                 {"master-host", host},
                                 {"master-port", std::to_string(sentinel.primary().port())},
                                 {"slave-priority", std::to_string(priority)},
                                 {"slave-repl-offset", std::to_string(node.replication.offset())},
                                 {"replica-announced", "1"}});
  }
  call.reply().map(fields.size());
  for (const auto& [name, value] : fields) reply_field(call.reply(), name, value);
}

void masters(Call& call) {
  call.reply().array(1);
  write_node(call, call.feature<Sentinel>().primary());
}

void master(Call& call) { write_node(call, watching(call).primary()); }

void replicas(Call& call) {
  const std::vector<Node*> nodes = watching(call).layout().replicas(0);
  call.reply().array(nodes.size());
  for (const Node* node : nodes) write_node(call, *node);
}

void sentinels(Call& call) {
  watching(call);
  call.reply().array(0);
}

void master_address(Call& call) {
  auto& sentinel = call.feature<Sentinel>();
  if (call.arg(2) != sentinel.master_name()) return call.reply().null_array();
  call.reply().bulks(
      std::array{sentinel.host_for(call.session()), std::to_string(sentinel.primary().port())});
}

void is_master_down(Call& call) {
  const Node& primary = call.feature<Sentinel>().primary();
  const std::int64_t port = to_integer(call.arg(3));
  to_integer(call.arg(4));
  const bool is_primary = call.engine().find_node(call.arg(2), port) == &primary.engine;
  call.reply().array(3);
  call.reply().integer(is_primary && primary.is_failed ? 1 : 0);
  call.reply().bulk("*");
  call.reply().integer(0);
}

// As in Redis, it does not wait for the replica to catch up.
void failover(Call& call) {
  Layout& layout = watching(call).layout();
  Node* successor = layout.best_replica(0);
  if (successor == nullptr) fail("NOGOODSLAVE No suitable replica to promote");
  layout.fail_over(*successor, UnreceivedWrites::lost);
  call.reply().ok();
}

void ckquorum(Call& call) {
  watching(call);
  call.reply().status("OK 1 usable Sentinels. Quorum and failover authorization can be reached");
}

void myid(Call& call) { call.reply().bulk(call.engine().run_id()); }

// It has nothing to forget.
void reset(Call& call) {
  call.reply().integer(glob_matches(call.arg(2), call.feature<Sentinel>().master_name()) ? 1 : 0);
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "sentinel", .arity = -2, .flags = kAdmin, .since = "2.8.4", .summary = "Asks the sentinel."},
    {.name = "sentinel|masters", .run = masters, .arity = 2, .flags = kAdmin,
     .since = "2.8.4", .summary = "Describes the primaries, of which there is one."},
    {.name = "sentinel|master", .run = master, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "master-name", .summary = "Describes the primary."},
    {.name = "sentinel|replicas", .run = replicas, .arity = 3, .flags = kAdmin,
     .since = "5.0.0", .syntax = "master-name", .summary = "Describes its replicas."},
    {.name = "sentinel|slaves", .run = replicas, .arity = 3, .flags = kAdmin,
     .since = "2.8.0", .syntax = "master-name", .summary = "The old name of SENTINEL REPLICAS."},
    {.name = "sentinel|sentinels", .run = sentinels, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "master-name", .summary = "Lists the other sentinels, of which there are none."},
    {.name = "sentinel|get-master-addr-by-name", .run = master_address, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "master-name", .summary = "Gives the primary's address and port."},
    {.name = "sentinel|is-master-down-by-addr", .run = is_master_down, .arity = 6, .flags = kAdmin,
     .since = "2.8.4", .syntax = "ip port current-epoch runid", .summary = "Tells whether the primary has failed."},
    {.name = "sentinel|failover", .run = failover, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "master-name", .summary = "Promotes a replica, before it replies."},
    {.name = "sentinel|ckquorum", .run = ckquorum, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "master-name", .summary = "Tells whether there are enough sentinels for a failover."},
    {.name = "sentinel|myid", .run = myid, .arity = 2, .flags = kAdmin,
     .since = "6.2.0", .summary = "Gives the sentinel's ID."},
    {.name = "sentinel|reset", .run = reset, .arity = 3, .flags = kAdmin,
     .since = "2.8.4", .syntax = "pattern", .summary = "Counts the primaries whose names match."},
    help_command("sentinel|help", "6.2.0"),
};
// clang-format on

}  // namespace

void Sentinel::add_commands(CommandTable& table) { table.add(Group::server, kCommands); }

}  // namespace inlay::detail
