// The subcommands of CLUSTER that change it, and the test control that moves a slot.

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <string>
#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"
#include "server/core/registry.hpp"
#include "server/features/cluster/cluster.hpp"
#include "server/features/test_controls/test_controller.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

SlotIndex& index_of(const Node& node) { return node.engine.features().get<Cluster>().index(); }

std::size_t to_shard(Layout& layout, std::string_view id, std::string_view unknown) {
  const Node& node = node_named(layout, id, unknown);
  if (!layout.is_primary(node)) fail("ERR Target node is not a master");
  return node.shard;
}

void give_slot(Cluster& cluster, HashSlot slot, std::size_t shard) {
  const std::optional<std::size_t> owner = cluster.slots().owner(slot);
  // Redis checks this only when the owner is asked. Told by another node, the owner drops its keys.
  if (owner && *owner != shard &&
      !index_of(cluster.layout().primary(*owner)).keys(slot, 1).empty()) {
    fail(fmt::format(
        "ERR Can't assign hashslot {} to a different node while I still hold keys for this hash "
        "slot.",
        slot));
  }
  cluster.assign(slot, shard);
}

void setslot(Call& call) {
  constexpr std::string_view kStranger = "ERR I don't know about node ";
  Cluster& cluster = Cluster::of(call);
  Layout& layout = cluster.layout();
  if (!layout.is_primary(cluster.myself())) fail("ERR Please use SETSLOT only with masters.");
  const HashSlot slot = to_slot(call.arg(2));
  const bool is_mine = cluster.slots().owner(slot) == cluster.myself().shard;
  SlotMap::Moves& moves = cluster.slots().moves(cluster.myself().shard);
  const auto is_action = [&](std::string_view name, std::size_t values) {
    return is_keyword(call.arg(3), name) && call.arg_count() == 4 + values;
  };
  if (is_action("MIGRATING", 1)) {
    if (!is_mine) fail(fmt::format("ERR I'm not the owner of hash slot {}", slot));
    moves.migrating.insert_or_assign(slot, to_shard(layout, call.arg(4), kStranger));
  } else if (is_action("IMPORTING", 1)) {
    if (is_mine) fail(fmt::format("ERR I'm already the owner of hash slot {}", slot));
    moves.importing.insert_or_assign(slot, to_shard(layout, call.arg(4), kStranger));
  } else if (is_action("STABLE", 0)) {
    moves.migrating.erase(slot);
    moves.importing.erase(slot);
  } else if (is_action("NODE", 1)) {
    give_slot(cluster, slot, to_shard(layout, call.arg(4), "ERR Unknown node "));
  } else {
    fail("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");
  }
  call.reply().ok();
}

enum class SlotArgs : bool { each, ranges };
enum class SlotChange : bool { add, remove };

template <SlotChange change, SlotArgs form>
void change_slots(Call& call) {
  constexpr std::size_t kStep = form == SlotArgs::ranges ? 2 : 1;
  Cluster& cluster = Cluster::of(call);
  if (call.arg_count() % kStep != 0) fail(call.arity_error());
  for (const std::string_view arg : call.args_from(2)) to_slot(arg);
  std::bitset<kSlotCount> named;
  for (std::size_t i = 2; i < call.arg_count(); i += kStep) {
    const HashSlot first = to_slot(call.arg(i));
    const HashSlot last = to_slot(call.arg(i + kStep - 1));
    if (first > last) {
      fail(fmt::format("ERR start slot number {} is greater than end slot number {}", first, last));
    }
    for (HashSlot slot = first; slot <= last; ++slot) {
      if (cluster.slots().owner(slot).has_value() == (change == SlotChange::add)) {
        fail(fmt::format("ERR Slot {} is already {}", slot,
                         change == SlotChange::add ? "busy" : "unassigned"));
      }
      if (named.test(slot)) fail(fmt::format("ERR Slot {} specified multiple times", slot));
      named.set(slot);
    }
  }
  std::optional<std::size_t> owner;
  if (change == SlotChange::add) owner = cluster.myself().shard;
  for (HashSlot slot = 0; slot < kSlotCount; ++slot) {
    if (named.test(slot)) cluster.assign(slot, owner);
  }
  call.reply().ok();
}

void failover(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  ArgReader options(call.args_from(2));
  const bool is_forced = options.accept("FORCE") || options.accept("TAKEOVER");
  if (options) fail(kErrSyntax);
  Layout& layout = cluster.layout();
  Node& myself = cluster.myself();
  if (layout.is_primary(myself)) fail("ERR You should send CLUSTER FAILOVER to a replica");
  if (!is_forced && layout.primary(myself.shard).is_failed) {
    fail("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE");
  }
  if (call.origin() != Origin::client) {
    fail("ERR CLUSTER FAILOVER takes effect at once, so not in a transaction or a script");
  }
  layout.fail_over(myself, is_forced ? UnreceivedWrites::lost : UnreceivedWrites::kept);
  call.reply().ok();
}

void bumpepoch(Call& call) {
  const Cluster& cluster = Cluster::of(call);
  Node& myself = cluster.myself();
  const bool is_highest = myself.epoch == cluster.layout().current_epoch();
  if (!is_highest) cluster.layout().raise_epoch(myself);
  call.reply().status(fmt::format("{} {}", is_highest ? "STILL" : "BUMPED", myself.epoch));
}

void refuse_change(Call& call) {
  Cluster::of(call);
  std::string name = to_upper(call.command().name);
  std::ranges::replace(name, '|', ' ');
  fail(fmt::format("ERR {} is not supported by Inlay", name));
}

// Runs a write on a node as if it had come from a primary: with no checks, and no client.
void write_on(Engine& engine, std::initializer_list<std::string_view> args) {
  Session session;
  NullWriter reply;
  Call call(engine, session, *engine.registry().commands.find(Args(args)), Args(args), reply,
            Origin::replay);
  engine.dispatcher().run_nested(call);
  engine.journals().end_unit();
  if (reply.first_error()) fail(*reply.first_error());
}

void move_keys(const Node& source, const Node& target, HashSlot slot, std::size_t most) {
  for (const std::string& key : index_of(source).keys(slot, most)) {
    const Entry* entry = source.engine.keys().find(DbIndex{}, key, Keys::Purpose::write).entry;
    if (entry == nullptr) continue;
    // A key lives through the millisecond of its deadline, but cannot be restored in it.
    const UnixTime soonest = source.engine.clock().now() + Millis(1);
    const NumberText deadline(entry->deadline() ? to_unix_ms(std::max(*entry->deadline(), soonest))
                                                : 0);
    write_on(target.engine, {"RESTORE", key, deadline, dump_value(*entry), "REPLACE", "ABSTTL"});
    write_on(source.engine, {"DEL", key});
  }
}

void move_slot(const Call& call, Cluster& cluster, HashSlot slot, const Node& source) {
  Layout& layout = cluster.layout();
  const Node& target = layout.primary(layout.node_at(call.arg(4)).shard);
  ArgReader options(call.args_from(5));
  const bool is_partial = options.accept("PARTIAL", 1);
  const std::size_t most = is_partial ? to_count(options.next()) : SIZE_MAX;
  if (options) fail(kErrSyntax);
  if (&source == &target) fail("ERR that node's shard has the slot already");
  if (source.is_failed || target.is_failed) fail("ERR a slot cannot move to or from a failed node");
  auto& migrating = cluster.slots().moves(source.shard).migrating;
  if (migrating.try_emplace(slot, target.shard).first->second != target.shard) {
    fail("ERR the slot is half moved to another shard");
  }
  cluster.slots().moves(target.shard).importing.insert_or_assign(slot, source.shard);
  move_keys(source, target, slot, most);
  if (!is_partial) cluster.assign(slot, target.shard);
  layout.settle();
}

void slot_control(Call& call) {
  require_test_commands(call);
  Cluster& cluster = Cluster::of(call);
  const bool moves = is_keyword(call.arg(2), "MOVE") && call.arg_count() > 4;
  if (!moves && !(is_keyword(call.arg(2), "OWNER") && call.arg_count() == 4)) {
    fail(call.subcommand_syntax_error());
  }
  const HashSlot slot = to_slot(call.arg(3));
  const std::optional<std::size_t> owner = cluster.slots().owner(slot);
  if (!owner) fail("ERR the slot has no owner");
  const Node& source = cluster.layout().primary(*owner);
  if (!moves) return call.reply().integer(source.port());
  move_slot(call, cluster, slot, source);
  call.reply().ok();
}

constexpr CommandFlags kChangesCluster = kAdmin | kStale | kNoAsyncLoading;

constexpr Command refused_change(std::string_view name, int arity, std::string_view since,
                                 CommandFlags flags = kChangesCluster, std::string_view tips = {}) {
  return {
      .name = name,
      .run = refuse_change,
      .arity = arity,
      .flags = flags,
      .tips = tips,
      .since = since,
      .summary = "Refused: a cluster keeps the nodes that it starts with, and no file or count."};
}

// clang-format off
constexpr Command kChanges[] = {
    {.name = "cluster|setslot", .run = setslot, .arity = -4, .flags = kChangesCluster,
     .since = "3.0.0", .syntax = "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
     .summary = "Begins, ends or gives up the move of a slot.",
     .differs = "Every node knows the new owner at once. No node can take a slot while its owner has keys in it. "
                "The keys of an import that is given up stay visible to KEYS and SCAN."},
    {.name = "cluster|addslots", .run = change_slots<SlotChange::add, SlotArgs::each>, .arity = -3, .flags = kChangesCluster,
     .since = "3.0.0", .syntax = "slot [slot ...]", .summary = "Takes slots that have no owner."},
    {.name = "cluster|addslotsrange", .run = change_slots<SlotChange::add, SlotArgs::ranges>, .arity = -4, .flags = kChangesCluster,
     .since = "7.0.0", .syntax = "start-slot end-slot [start-slot end-slot ...]", .summary = "Takes ranges of slots that have no owner."},
    {.name = "cluster|delslots", .run = change_slots<SlotChange::remove, SlotArgs::each>, .arity = -3, .flags = kChangesCluster,
     .since = "3.0.0", .syntax = "slot [slot ...]", .summary = "Leaves slots without an owner.", .differs = "It does so on every node."},
    {.name = "cluster|delslotsrange", .run = change_slots<SlotChange::remove, SlotArgs::ranges>, .arity = -4, .flags = kChangesCluster,
     .since = "7.0.0", .syntax = "start-slot end-slot [start-slot end-slot ...]", .summary = "Leaves ranges of slots without an owner.", .differs = "It does so on every node."},
    {.name = "cluster|failover", .run = failover, .arity = -2, .flags = kChangesCluster,
     .since = "3.0.0", .syntax = "[FORCE | TAKEOVER]", .summary = "Makes this replica its shard's primary.",
     .differs = "It is complete when the reply comes."},
    {.name = "cluster|bumpepoch", .run = bumpepoch, .arity = 2, .flags = kChangesCluster, .tips = kTipVaries,
     .since = "3.0.0", .summary = "Gives the node the highest epoch."},
    refused_change("cluster|flushslots", 2, "3.0.0"),
    refused_change("cluster|forget", 3, "3.0.0"),
    refused_change("cluster|meet", -4, "3.0.0"),
    refused_change("cluster|migration", -4, "8.4.0"),
    refused_change("cluster|replicate", 3, "3.0.0"),
    refused_change("cluster|reset", -2, "3.0.0", kAdmin | kNoScript | kStale),
    refused_change("cluster|saveconfig", 2, "3.0.0"),
    refused_change("cluster|set-config-epoch", 3, "3.0.0"),
    refused_change("cluster|slot-stats", -4, "8.2.0", kWithoutData, "nondeterministic_output request_policy:all_shards"),
    refused_change("cluster|syncslots", -3, "8.4.0", kChangesCluster, kTipVaries),
};

constexpr Command kServerCommands[] = {
    {.name = "trimslots", .run = refuse_change, .arity = -5, .flags = kWrite, .categories = kAclKeyspace | kAclDangerous,
     .since = "8.4.0", .summary = "Refused: slots move key by key."},
    {.name = "inlay|slot", .run = slot_control, .arity = -4, .flags = kControl, .since = "8.4.0",
     .syntax = "<OWNER slot | MOVE slot port [PARTIAL count]>",
     .summary = "Gives the port of a slot's primary, or moves the slot, or some of its keys, to another shard."},
};
// clang-format on

}  // namespace

void add_cluster_changes(CommandTable& table) {
  table.add(Group::cluster, kChanges);
  table.add(Group::server, kServerCommands);
}

}  // namespace inlay::detail
