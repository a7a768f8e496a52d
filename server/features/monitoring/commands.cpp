// MONITOR, SLOWLOG and MEMORY.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/info_report.hpp"
#include "server/core/memory_report.hpp"
#include "server/features/monitoring/monitoring.hpp"

namespace inlay::detail {
namespace {

void monitor(Call& call) {
  if (!call.can_block()) fail("ERR MONITOR isn't allowed for DENY BLOCKING client");
  call.feature<Monitoring>().add_monitor(call.session());
  call.reply().ok();
}

void slowlog_get(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  const std::int64_t wanted =
      call.arg_count() == 2
          ? 10
          : to_integer_in(call.arg(2), -1, std::numeric_limits<std::int64_t>::max(),
                          "ERR count should be greater than or equal to -1");
  const auto& records = call.feature<Monitoring>().slowlog();
  std::size_t left = records.size();
  if (wanted >= 0) left = std::min(left, static_cast<std::size_t>(wanted));
  ReplyWriter& reply = call.reply();
  reply.array(left);
  for (auto record = records.begin(); left > 0; ++record, --left) {
    reply.array(6);
    reply.integer(record->id);
    reply.integer(to_unix_ms(record->time) / 1000);
    reply.integer(record->took.count());
    reply.bulks(record->args);
    reply.bulk(record->client_address);
    reply.bulk(record->client_name);
  }
}

void slowlog_len(Call& call) { call.reply().count(call.feature<Monitoring>().slowlog().size()); }

void slowlog_reset(Call& call) {
  call.feature<Monitoring>().slowlog().clear();
  call.reply().ok();
}

void memory_usage(Call& call) {
  for (ArgReader options(call, call.args_from(3)); options;) {
    if (!options.accept("SAMPLES", 1) || to_integer(call, options.next()) < 0)
      call.reject(kErrSyntax);
  }
  const Entry* entry = call.peek(call.arg(2));
  entry != nullptr ? call.reply().count(entry->memory_usage()) : call.reply().null();
}

void memory_stats(Call& call) {
  const MemoryReport memory(call.engine());
  const ScriptingStats scripts = call.feature<Monitoring>().script_stats();
  const Keyspace& keyspace = call.engine().keyspace();
  std::size_t databases = 0;
  keyspace.for_each([&](DbIndex, const Database& database) { databases += database.size() > 0; });

  ReplyWriter& reply = call.reply();
  const auto add = [&](std::string_view name, std::size_t number) {
    reply_field(reply, name, static_cast<std::int64_t>(number));
  };
  reply.map(15 + databases);
  add("peak.allocated", memory.peak);
  add("total.allocated", memory.used);
  add("startup.allocated", memory.startup);
  add("replication.backlog", 0);
  add("clients.slaves", 0);
  add("clients.normal", memory.clients);
  add("lua.caches", scripts.script_sources);
  add("functions.caches", scripts.function_sources);
  add("script.VMs", scripts.script_vm_memory + scripts.function_vm_memory);
  keyspace.for_each([&](DbIndex db, const Database& database) {
    if (database.size() == 0) return;
    reply.bulk(fmt::format("db.{}", to_number(db)));
    reply.map(2);
    add("overhead.hashtable.main", database.table().memory_usage());
    add("overhead.hashtable.expires", database.timers().memory_usage());
  });
  add("overhead.total", memory.overhead);
  add("keys.count", memory.keys);
  add("keys.bytes-per-key", memory.keys == 0 ? 0 : (memory.used - memory.startup) / memory.keys);
  add("dataset.bytes", memory.dataset());
  reply.bulk("dataset.percentage");
  reply.real(memory.dataset_percentage());
  reply.bulk("peak.percentage");
  reply.real(memory.peak_percentage());
}

void memory_doctor(Call& call) {
  const MemoryReport memory(call.engine());
  const ScriptingStats scripts = call.feature<Monitoring>().script_stats();
  call.reply().verbatim(fmt::format(
      "{} keys take {}, and the peak was {}. Apart from that, clients take {} and Lua {}.\n",
      memory.keys, human_bytes(memory.used), human_bytes(memory.peak), human_bytes(memory.clients),
      human_bytes(scripts.script_vm_memory + scripts.function_vm_memory)));
}

void memory_malloc_stats(Call& call) {
  call.reply().verbatim("Stats not supported for the current allocator");
}

void memory_purge(Call& call) {
  call.heap().trim();
  call.heap().give_back(SIZE_MAX);
  call.reply().ok();
}

constexpr std::string_view kShardTips =
    "nondeterministic_output request_policy:all_shards response_policy:special";

// clang-format off
constexpr Command kCommands[] = {
    {.name = "monitor", .run = monitor, .arity = 1, .flags = kServerAdmin,
     .since = "1.0.0", .summary = "Streams the commands that the server runs.",
     .differs = "A second MONITOR on the same connection gets OK, where Redis sends no reply."},

    {.name = "slowlog", .arity = -2, .since = "2.2.12", .summary = "Shows the commands that took long.",
     .differs = "With a threshold of 10 ms or more, times are only as fine as the system's tick, of 1 to 10 ms, and a "
                "slow command inside a script may be listed as the script alone."},
    {.name = "slowlog|get", .run = slowlog_get, .arity = -2, .flags = kWithoutData | kAdmin,
     .tips = "request_policy:all_nodes nondeterministic_output",
     .since = "2.2.12", .syntax = "[count]", .summary = "Lists the latest slow commands."},
    {.name = "slowlog|len", .run = slowlog_len, .arity = 2, .flags = kWithoutData | kAdmin,
     .tips = "request_policy:all_nodes response_policy:agg_sum nondeterministic_output",
     .since = "2.2.12", .summary = "Counts the slow commands that are kept."},
    {.name = "slowlog|reset", .run = slowlog_reset, .arity = 2, .flags = kWithoutData | kAdmin, .tips = kTipsForAllNodes,
     .since = "2.2.12", .summary = "Clears the slow log."},
    help_command("slowlog|help", "6.2.0"),

    {.name = "memory", .arity = -2, .since = "4.0.0", .summary = "Shows what takes memory."},
    {.name = "memory|usage", .run = memory_usage, .arity = -3, .flags = kReadOnly, .keys = {key_at(2, kRO)},
     .since = "4.0.0", .syntax = "key [SAMPLES count]", .summary = "Gives the bytes that a key and its value take.",
     .differs = "The figure is for Inlay's own layouts, and SAMPLES does not change it."},
    {.name = "memory|stats", .run = memory_stats, .arity = 2, .tips = kShardTips,
     .since = "4.0.0", .summary = "Breaks the server's memory down by use.",
     .differs = "Fields about Redis's allocator, cluster and AOF buffer are left out."},
    {.name = "memory|doctor", .run = memory_doctor, .arity = 2, .tips = kShardTips,
     .since = "4.0.0", .summary = "Summarises the server's memory use.", .differs = "It gives figures and no advice."},
    {.name = "memory|malloc-stats", .run = memory_malloc_stats, .arity = 2, .tips = kShardTips,
     .since = "4.0.0", .summary = "Says that the allocator has no report of its own."},
    {.name = "memory|purge", .run = memory_purge, .arity = 2, .tips = "request_policy:all_shards response_policy:all_succeeded",
     .since = "4.0.0", .summary = "Gives empty pages back to the system."},
    help_command("memory|help", "4.0.0"),
};
// clang-format on

}  // namespace

void Monitoring::add_commands(CommandTable& table) {
  table.add(Group::server, kCommands);
  add_latency_commands(table);
}

}  // namespace inlay::detail
