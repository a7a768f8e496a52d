#include "server/commands/server/left_out.hpp"

#include <fmt/core.h>

#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/modules.hpp"

namespace inlay::detail {
namespace {

void no_cluster(Call& /*call*/) { fail("ERR This instance has cluster support disabled"); }

void unsupported(Call& call) {
  fail(fmt::format("ERR {} is not supported by Inlay", to_upper(call.arg(0))));
}

void replicaof(Call& call) {
  if (!is_keyword(call.arg(1), "no") || !is_keyword(call.arg(2), "one")) unsupported(call);
  call.reply().ok();
}

void failover(Call& /*call*/) { fail("ERR FAILOVER requires connected replicas."); }

void module_list(Call& call) { reply_modules(call.reply(), call.engine().commands()); }

// With an empty key in the usual place, the keys follow KEYS.
std::vector<KeyUse> migrate_keys(Args args) {
  constexpr KeyFlags kMoved = kRW | kAccess | kDelete;
  for (std::size_t i = 6; i < args.size(); ++i) {
    if (is_keyword(args[i], "KEYS")) {
      std::vector<KeyUse> keys;
      while (args[3].empty() && ++i < args.size()) keys.push_back({i, kMoved});
      return keys;
    }
    i += is_keyword(args[i], "AUTH") ? 1 : is_keyword(args[i], "AUTH2") ? 2 : 0;
  }
  return {{3, kMoved}};
}

constexpr std::string_view kNoCluster = "Refused: there is no cluster mode.";
constexpr std::string_view kNoReplication = "Refused: there is no replication.";
constexpr std::string_view kOnlyNoOne =
    "Accepts only NO ONE, since the server is always a primary.";
constexpr std::string_view kNoModules = "Refused: no module can be loaded.";
constexpr std::string_view kNoInternals = "Refused: it works on Redis's internals.";
constexpr CommandFlags kChangesTopology = kAdmin | kStale | kNoAsyncLoading;
constexpr CommandFlags kChangesServer = kAdmin | kNoScript | kNoAsyncLoading;

constexpr Command cluster_command(std::string_view name, int arity, CommandFlags flags,
                                  std::string_view since, Categories categories = {}) {
  return {.name = name,
          .run = no_cluster,
          .arity = arity,
          .flags = flags,
          .categories = categories,
          .since = since,
          .summary = kNoCluster};
}

// clang-format off
constexpr Command kCommands[] = {
    cluster_command("cluster", -2, {}, "3.0.0"),
    cluster_command("cluster|addslots", -3, kChangesTopology, "3.0.0"),
    cluster_command("cluster|addslotsrange", -4, kChangesTopology, "7.0.0"),
    cluster_command("cluster|bumpepoch", 2, kChangesTopology, "3.0.0"),
    cluster_command("cluster|count-failure-reports", 3, kAdmin | kWithoutData, "3.0.0"),
    cluster_command("cluster|countkeysinslot", 3, kStale, "3.0.0"),
    cluster_command("cluster|delslots", -3, kChangesTopology, "3.0.0"),
    cluster_command("cluster|delslotsrange", -4, kChangesTopology, "7.0.0"),
    cluster_command("cluster|failover", -2, kChangesTopology, "3.0.0"),
    cluster_command("cluster|flushslots", 2, kChangesTopology, "3.0.0"),
    cluster_command("cluster|forget", 3, kChangesTopology, "3.0.0"),
    cluster_command("cluster|getkeysinslot", 4, kStale, "3.0.0"),
    cluster_command("cluster|help", 2, kWithoutData, "5.0.0"),
    cluster_command("cluster|info", 2, kWithoutData, "3.0.0"),
    cluster_command("cluster|keyslot", 3, kWithoutData, "3.0.0"),
    cluster_command("cluster|links", 2, kWithoutData, "7.0.0"),
    cluster_command("cluster|meet", -4, kChangesTopology, "3.0.0"),
    cluster_command("cluster|migration", -4, kChangesTopology, "8.4.0"),
    cluster_command("cluster|myid", 2, kWithoutData, "3.0.0"),
    cluster_command("cluster|myshardid", 2, kWithoutData, "7.2.0"),
    cluster_command("cluster|nodes", 2, kWithoutData, "3.0.0"),
    cluster_command("cluster|replicas", 3, kAdmin | kWithoutData, "5.0.0"),
    cluster_command("cluster|replicate", 3, kChangesTopology, "3.0.0"),
    cluster_command("cluster|reset", -2, kAdmin | kNoScript | kStale, "3.0.0"),
    cluster_command("cluster|saveconfig", 2, kChangesTopology, "3.0.0"),
    cluster_command("cluster|set-config-epoch", 3, kChangesTopology, "3.0.0"),
    cluster_command("cluster|setslot", -4, kChangesTopology, "3.0.0"),
    cluster_command("cluster|shards", 2, kWithoutData, "7.0.0"),
    cluster_command("cluster|slaves", 3, kAdmin | kWithoutData, "3.0.0"),
    cluster_command("cluster|slot-stats", -4, kWithoutData, "8.2.0"),
    cluster_command("cluster|slots", 2, kWithoutData, "3.0.0"),
    cluster_command("cluster|syncslots", -3, kChangesTopology, "8.4.0"),
    cluster_command("asking", 1, kFast, "3.0.0", kAclConnection),
    cluster_command("readonly", 1, kWithoutData | kFast, "3.0.0", kAclConnection),
    cluster_command("readwrite", 1, kWithoutData | kFast, "3.0.0", kAclConnection),
    cluster_command("trimslots", -5, kWrite, "8.4.0", kAclKeyspace | kAclDangerous),
    {.name = "restore-asking", .run = no_cluster, .arity = -4, .flags = kWrite | kDenyOom | kAsking,
     .keys = {key_at(1, kOW | kUpdate)}, .categories = kAclKeyspace | kAclDangerous, .since = "3.0.0", .summary = kNoCluster},

    {.name = "replicaof", .run = replicaof, .arity = 3, .flags = kChangesServer | kStale, .since = "5.0.0", .summary = kOnlyNoOne},
    {.name = "slaveof", .run = replicaof, .arity = 3, .flags = kChangesServer | kStale, .since = "1.0.0", .summary = kOnlyNoOne},
    {.name = "sync", .run = unsupported, .arity = 1, .flags = kChangesServer | kNoMulti, .since = "1.0.0", .summary = kNoReplication},
    {.name = "psync", .run = unsupported, .arity = -3, .flags = kChangesServer | kNoMulti, .since = "2.8.0", .summary = kNoReplication},
    {.name = "replconf", .run = unsupported, .arity = -1, .flags = kServerAdmin | kAllowBusy,
     .since = "3.0.0", .summary = kNoReplication},
    {.name = "failover", .run = failover, .arity = -1, .flags = kAdmin | kNoScript | kStale, .since = "6.2.0", .summary = kNoReplication},
    {.name = "migrate", .run = unsupported, .arity = -6, .flags = kWrite,
     .keys = {key_at(3, kRW | kAccess | kDelete), keys_after("KEYS", -2, kRW | kAccess | kDelete | kIncomplete, -1)},
     .find_keys = migrate_keys, .categories = kAclKeyspace | kAclDangerous,
     .since = "2.6.0", .summary = "Refused: the server opens no connections. DUMP and RESTORE move a key."},

    {.name = "module", .arity = -2, .since = "4.0.0", .summary = "Lists the built-in modules, and refuses to load any."},
    {.name = "module|list", .run = module_list, .arity = 2, .flags = kAdmin | kNoScript, .since = "4.0.0", .summary = "Lists the built-in modules."},
    {.name = "module|load", .run = unsupported, .arity = -3, .flags = kChangesServer, .since = "4.0.0", .summary = kNoModules},
    {.name = "module|loadex", .run = unsupported, .arity = -3, .flags = kChangesServer, .since = "7.0.0", .summary = kNoModules},
    {.name = "module|unload", .run = unsupported, .arity = 3, .flags = kChangesServer, .since = "4.0.0", .summary = kNoModules},
    help_command("module|help", "5.0.0"),
    {.name = "pfdebug", .run = unsupported, .arity = 3, .flags = kWrite | kDenyOom | kAdmin, .keys = {key_at(2, kRW | kAccess)},
     .categories = kAclHyperLogLog, .since = "2.8.9", .summary = kNoInternals},
    {.name = "pfselftest", .run = unsupported, .arity = 1, .flags = kAdmin,
     .categories = kAclHyperLogLog, .since = "2.8.9", .summary = kNoInternals},
};
// clang-format on

}  // namespace

std::span<const Command> left_out_commands() { return kCommands; }

}  // namespace inlay::detail
