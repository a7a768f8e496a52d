// MONITOR, SLOWLOG, MEMORY and LATENCY.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <set>
#include <utility>
#include <vector>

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
  if (call.arg_count() > 3) call.fail_subcommand_syntax();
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
  for (ArgReader options(call.args_from(3)); options;) {
    if (!options.accept("SAMPLES", 1) || to_integer(options.next()) < 0) fail(kErrSyntax);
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

// There is no latency monitor, so these answer as Redis does while its own is off, the default.
void latency_events(Call& call) { call.reply().array(0); }
void latency_reset(Call& call) { call.reply().integer(0); }
void latency_graph(Call& call) {
  fail(fmt::format("ERR No samples available for event '{}'", call.arg(2)));
}
void latency_doctor(Call& call) {
  call.reply().verbatim("Inlay has no latency monitor. SLOWLOG GET lists the slow commands.\n");
}

// Cumulative counts, in buckets that double from 1,024 ns.
void reply_histogram(ReplyWriter& reply, const Histogram& histogram) {
  std::vector<std::pair<std::int64_t, std::uint64_t>> steps;
  std::uint64_t seen = 0;
  for (std::chrono::nanoseconds limit(1024); seen < histogram.count(); limit *= 2) {
    const std::uint64_t total = histogram.count_up_to(limit);
    if (std::exchange(seen, total) < total) steps.emplace_back(limit / Micros(1), total);
  }
  reply.map(2);
  reply_field(reply, "calls", static_cast<std::int64_t>(seen));
  reply.bulk("histogram_usec");
  reply.map(steps.size());
  for (const auto& [limit, total] : steps) {
    reply.integer(limit);
    reply.count(total);
  }
}

void latency_histogram(Call& call) {
  const CommandTable& table = call.engine().commands();
  std::set<const RegisteredCommand*> named;
  for (const std::string_view name : call.args_from(2)) named.insert(table.named(name));
  std::vector<std::pair<std::string_view, const Histogram*>> found;
  for (const RegisteredCommand& command : table.all()) {
    const Histogram* histogram = call.engine().stats().commands[command.id].histogram.get();
    const bool wanted = named.empty() || named.contains(&command) ||
                        (command.parent != nullptr && named.contains(command.parent));
    if (wanted && histogram != nullptr) found.emplace_back(command.name, histogram);
  }
  call.reply().map(found.size());
  for (const auto& [name, histogram] : found) {
    call.reply().bulk(name);
    reply_histogram(call.reply(), *histogram);
  }
}

constexpr std::string_view kShardTips =
    "nondeterministic_output request_policy:all_shards response_policy:special";
constexpr std::string_view kNodeTips =
    "nondeterministic_output request_policy:all_nodes response_policy:special";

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

    {.name = "latency", .arity = -2, .since = "2.8.13", .summary = "Shows how long commands take.",
     .differs = "There is no latency monitor: no events are recorded, whatever `latency-monitor-threshold` says."},
    {.name = "latency|histogram", .run = latency_histogram, .arity = -2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "7.0.0", .syntax = "[command [command ...]]", .summary = "Gives a histogram of commands' running times.",
     .differs = "It counts the calls that were timed, which after a command's first 128 are a sample."},
    {.name = "latency|latest", .run = latency_events, .arity = 2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .summary = "Lists the latest events, of which there are none."},
    {.name = "latency|history", .run = latency_events, .arity = 3, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .syntax = "event", .summary = "Lists an event's samples, of which there are none."},
    {.name = "latency|graph", .run = latency_graph, .arity = 3, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .syntax = "event", .summary = "Fails, as there are no samples to draw."},
    {.name = "latency|reset", .run = latency_reset, .arity = -2, .flags = kServerAdmin,
     .tips = "request_policy:all_nodes response_policy:agg_sum",
     .since = "2.8.13", .syntax = "[event [event ...]]", .summary = "Counts the events that it clears, which is none."},
    {.name = "latency|doctor", .run = latency_doctor, .arity = 2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .summary = "Says that there is no latency monitor."},
    help_command("latency|help", "2.8.13"),
};
// clang-format on

}  // namespace

void Monitoring::add_commands(CommandTable& table) { table.add(Group::server, kCommands); }

}  // namespace inlay::detail
