// INFO. A field that would mean nothing here is left out rather than made up.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <string>

#include "platform/process.hpp"
#include "server/commands/server/commands.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/info_report.hpp"
#include "server/core/keys.hpp"
#include "server/core/memory_report.hpp"
#include "server/core/modules.hpp"

namespace inlay::detail {
namespace {

void server(Engine& engine, InfoReport& report) {
  const Millis uptime = std::max(engine.clock().now() - engine.started(), Millis(0));
  report.add("redis_version", kRedisVersion);
  report.add("inlay_version", inlay_version());
  report.add("redis_mode", "standalone");
  report.add("os", system_name());
  report.add("arch_bits", 8 * sizeof(void*));
  report.add("process_id", process_id());
  report.add("process_supervised", "no");
  report.add("run_id", engine.run_id());
  report.add("tcp_port", engine.config().listen ? engine.config().port : 0);
  report.add("server_time_usec", engine.clock().precise().time_since_epoch().count());
  report.add("uptime_in_seconds", std::chrono::floor<std::chrono::seconds>(uptime).count());
  report.add("uptime_in_days", std::chrono::floor<std::chrono::days>(uptime).count());
  report.add("config_file", engine.config().config_file);
  report.add("io_threads_active", 0);
}

void clients(Engine& engine, InfoReport& report) {
  std::size_t connected = 0;
  std::size_t largest_input = 0;
  std::size_t largest_output = 0;
  for (const auto& [id, client] : engine.sessions()) {
    if (client->closing) continue;
    ++connected;
    const ConnectionInfo info = client->connection->describe();
    largest_input = std::max(largest_input, info.input_capacity);
    largest_output = std::max(largest_output, info.output_bytes);
  }
  report.add("connected_clients", connected);
  report.add("cluster_connections", 0);
  report.add("maxclients", engine.config().maxclients);
  report.add("client_recent_max_input_buffer", largest_input);
  report.add("client_recent_max_output_buffer", largest_output);
}

void memory(Engine& engine, InfoReport& report) {
  const MemoryReport memory(engine);
  report.add_bytes("used_memory", memory.used);
  report.add_bytes("used_memory_rss", resident_memory());
  report.add_bytes("used_memory_peak", memory.peak);
  report.add("used_memory_peak_perc", fmt::format("{:.2f}%", memory.peak_percentage()));
  report.add("used_memory_overhead", memory.overhead);
  report.add("used_memory_startup", memory.startup);
  report.add("used_memory_dataset", memory.dataset());
  report.add("used_memory_dataset_perc", fmt::format("{:.2f}%", memory.dataset_percentage()));
  report.add_bytes("total_system_memory", system_memory());
  report.add("mem_replication_backlog", 0);
  report.add("mem_clients_slaves", 0);
  report.add("mem_clients_normal", memory.clients);
  report.add("mem_allocator", "inlay");
  report.add("active_defrag_running", 0);
  report.add("lazyfree_pending_objects", engine.keyspace().pending_reclaims());
}

void stats(Engine& engine, InfoReport& report) {
  Stats& stats = engine.stats();
  const Traffic rates = stats.meter.read(
      std::chrono::steady_clock::now(),
      {static_cast<double>(stats.commands_processed), static_cast<double>(stats.net_input_bytes),
       static_cast<double>(stats.net_output_bytes)});
  report.add("total_connections_received", stats.connections_received);
  report.add("total_commands_processed", stats.commands_processed);
  report.add("instantaneous_ops_per_sec", fmt::format("{:.0f}", rates.commands));
  report.add("total_net_input_bytes", stats.net_input_bytes);
  report.add("total_net_output_bytes", stats.net_output_bytes);
  report.add("instantaneous_input_kbps", fmt::format("{:.2f}", rates.input_bytes / 1024));
  report.add("instantaneous_output_kbps", fmt::format("{:.2f}", rates.output_bytes / 1024));
  report.add("rejected_connections", stats.connections_rejected);
  report.add("sync_full", 0);
  report.add("sync_partial_ok", 0);
  report.add("sync_partial_err", 0);
  report.add("expired_subkeys", stats.expired_fields);
  report.add("expired_keys", stats.expired_keys);
  report.add("keyspace_hits", stats.keyspace_hits);
  report.add("keyspace_misses", stats.keyspace_misses);
  report.add("latest_fork_usec", 0);
  report.add("total_forks", 0);
  report.add("total_error_replies", stats.error_replies);
  report.add("total_reads_processed", stats.reads);
  report.add("total_writes_processed", stats.writes);
  report.add("client_query_buffer_limit_disconnections", stats.input_limit_disconnections);
  report.add("client_output_buffer_limit_disconnections", stats.output_limit_disconnections);
}

void replication(Engine& engine, InfoReport& report) {
  report.add("role", "master");
  report.add("connected_slaves", 0);
  report.add("master_failover_state", "no-failover");
  report.add("master_replid", engine.run_id());
  report.add("master_replid2", std::string(engine.run_id().size(), '0'));
  report.add("master_repl_offset", 0);
  report.add("second_repl_offset", -1);
  report.add("repl_backlog_active", 0);
  report.add("repl_backlog_size", 0);
  report.add("repl_backlog_first_byte_offset", 0);
  report.add("repl_backlog_histlen", 0);
}

void cpu(Engine& /*engine*/, InfoReport& report) {
  const auto seconds = [](Micros time) {
    return fmt::format("{}.{:06}", time.count() / 1'000'000, time.count() % 1'000'000);
  };
  const CpuTime own = own_cpu_time();
  const CpuTime children = children_cpu_time();
  report.add("used_cpu_sys", seconds(own.system));
  report.add("used_cpu_user", seconds(own.user));
  report.add("used_cpu_sys_children", seconds(children.system));
  report.add("used_cpu_user_children", seconds(children.user));
}

void modules(Engine& engine, InfoReport& report) {
  for (const std::string_view name : modules_of(engine.commands())) {
    report.add("module", fmt::format("name={},ver={},api=1,filters=0,usedby=[],using=[],options=[]",
                                     name, kModuleVersion));
  }
}

void commandstats(Engine& engine, InfoReport& report) {
  for (const RegisteredCommand& command : engine.commands().all()) {
    const CommandStats& stats = engine.stats().commands[command.id];
    if (stats.calls == 0 && stats.rejected == 0 && stats.failed == 0) continue;
    const double mean = std::chrono::duration<double, std::micro>(stats.timed_total).count() /
                        static_cast<double>(std::max<std::uint64_t>(stats.timed_calls, 1));
    report.add(
        fmt::format("cmdstat_{}", command.name),
        fmt::format("calls={},usec={:.0f},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                    stats.calls, mean * static_cast<double>(stats.calls), mean, stats.rejected,
                    stats.failed));
  }
}

void errorstats(Engine& engine, InfoReport& report) {
  // A script chooses its own codes.
  const auto is_unsafe = [](char c) { return c == '#' || c == ':' || c == '\r' || c == '\n'; };
  for (const auto& [code, count] : engine.stats().errors) {
    std::string name = "errorstat_" + code;
    std::ranges::replace_if(name, is_unsafe, '_');
    report.add(name, fmt::format("count={}", count));
  }
}

void latencystats(Engine& engine, InfoReport& report) {
  for (const RegisteredCommand& command : engine.commands().all()) {
    const auto& histogram = engine.stats().commands[command.id].histogram;
    if (!histogram || !engine.config().latency_tracking) continue;
    std::string values;
    for (const double percent : engine.config().latency_percentiles) {
      const std::chrono::duration<double, std::micro> time = histogram->percentile(percent);
      values += fmt::format("{}p{}={:.3f}", values.empty() ? "" : ",", percent, time.count());
    }
    report.add(fmt::format("latency_percentiles_usec_{}", command.name), values);
  }
}

void cluster(Engine& /*engine*/, InfoReport& report) { report.add("cluster_enabled", 0); }

void keyspace(Engine& engine, InfoReport& report) {
  const auto now = static_cast<double>(to_unix_ms(engine.clock().now()));
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    engine.keys().expire_if_frozen(db);
    if (database.size() == 0) return;
    // Exact for a small database, and from evenly spaced timers for a large one.
    constexpr std::size_t kSamples = 1000;
    const ExpiryIndex& timers = database.timers();
    const std::size_t stride = timers.size() / kSamples + 1;
    double total = 0;
    std::size_t with_deadline = 0;
    std::size_t with_field_deadline = 0;
    for (std::size_t i = 0; i < timers.size(); i += stride) {
      const Entry& entry = *timers[i].entry();
      with_field_deadline += !entry.is_string() && entry.collection().next_deadline();
      ++with_deadline;
      total += std::max(static_cast<double>(to_unix_ms(*entry.deadline())) - now, 0.0);
    }
    report.add(fmt::format("db{}", to_number(db)),
               fmt::format("keys={},expires={},avg_ttl={:.0f},subexpiry={}", database.size(),
                           database.deadline_count(),
                           total / static_cast<double>(std::max<std::size_t>(with_deadline, 1)),
                           database.element_timers().size() +
                               std::min(with_field_deadline * stride, timers.size())));
  });
}

struct Section {
  std::string_view title;
  void (*write)(Engine&, InfoReport&) = nullptr;  // The lines that come before the features'.
  bool is_default = true;
};

// In the order of InfoSection.
constexpr Section kSections[] = {
    {"Server", server},
    {"Clients", clients},
    {"Memory", memory},
    {"Persistence"},
    {"Stats", stats},
    {"Replication", replication},
    {"CPU", cpu},
    {"Hotkeys"},
    {"Modules", modules},
    {"Commandstats", commandstats, false},
    {"Errorstats", errorstats},
    {"Latencystats", latencystats, false},
    {"Cluster", cluster},
    {"Keyspace", keyspace},
};

void info(Call& call) {
  const Args names = call.args_from(1);
  const auto asks_for = [&](std::string_view name) {
    return std::ranges::any_of(names, [&](std::string_view arg) { return is_keyword(arg, name); });
  };
  const bool all = asks_for("all") || asks_for("everything");
  const bool defaults = names.empty() || asks_for("default");
  InfoReport report;
  for (const Section& section : kSections) {
    if (!all && !(defaults && section.is_default) && !asks_for(section.title)) continue;
    report.text += fmt::format("{}# {}\r\n", report.text.empty() ? "" : "\r\n", section.title);
    if (section.write != nullptr) section.write(call.engine(), report);
    const auto id = static_cast<InfoSection>(&section - kSections);
    for (const auto& feature : call.engine().features()) feature->info(id, report);
  }
  call.reply().verbatim(report.text);
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "info", .run = info, .arity = -1, .flags = kWithoutData, .categories = kAclDangerous,
     .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
     .since = "1.0.0", .syntax = "[section [section ...]]", .summary = "Reports the server's state and counters.",
     .differs = "Fields about Redis's build, allocator, forks and event loop are left out, as are the Threads and Keysizes "
                "sections. `used_memory` is the data and the empty server, without client buffers or Lua. "
                "`used_memory_rss` and the CPU times are the whole process's. Command times come from a "
                "sample of the calls, and `instantaneous_*` rates are means since an earlier INFO. With a thousand timers or more in a database, `avg_ttl` and `subexpiry` are estimates."},
};
// clang-format on

}  // namespace

void add_info_commands(CommandTable& table) { table.add(Group::server, kCommands); }

}  // namespace inlay::detail
