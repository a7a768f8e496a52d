// INFO. A counter of something that Inlay never does, such as forking, is always zero.

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <string>

#include "platform/process.hpp"
#include "server/commands/server/commands.hpp"
#include "server/commands/server/info_data.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/info_report.hpp"
#include "server/core/key_description.hpp"
#include "server/core/keys.hpp"
#include "server/core/modules.hpp"
#include "server/core/process_sample.hpp"
#include "server/core/registry.hpp"
#include "storage/keyspace/inspection.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kCompiler = __VERSION__;

std::string setting(Engine& engine, std::string_view name) {
  return engine.registry().directives.find(name)->get(engine.config());
}

void listeners(const Config& config, InfoReport& report) {
  if (config.listen) {
    report.add("listener0", fmt::format("name=tcp,bind={},port={}",
                                        fmt::join(config.bind, ",bind="), config.port));
  }
  if (!config.unixsocket.empty()) report.add("listener1", "name=unix,bind=" + config.unixsocket);
}

void server(Engine& engine, InfoReport& report) {
  const Millis uptime = std::max(engine.clock().now() - engine.started(), Millis(0));
  const ProcessSample& process = engine.stats().process();
  const std::string hz = setting(engine, "hz");
  report.add("redis_version", engine.redis_version());
  report.add("redis_git_sha1", "00000000");  // As in a build of Redis from outside a repository.
  report.add("redis_git_dirty", 0);
  report.add("redis_build_id", fmt::format("{:016x}", digest_of(inlay_version(), kCompiler)));
  report.add("inlay_version", inlay_version());
  report.add("redis_mode", mode_name(engine.config().mode));
  report.add("os", process.system);
  report.add("arch_bits", 8 * sizeof(void*));
  report.add("monotonic_clock", "POSIX clock_gettime");
  report.add("multiplexing_api", "epoll");
  report.add("atomicvar_api", "std::atomic");
  report.add("gcc_version", fmt::format("{}.{}.{}", __GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__));
  report.add("process_id", process_id());
  report.add("process_supervised", setting(engine, "supervised"));
  report.add("run_id", engine.run_id());
  report.add("tcp_port", engine.config().listen ? engine.config().port : 0);
  report.add("server_time_usec", engine.clock().precise().time_since_epoch().count());
  report.add("uptime_in_seconds", std::chrono::floor<std::chrono::seconds>(uptime).count());
  report.add("uptime_in_days", std::chrono::floor<std::chrono::days>(uptime).count());
  report.add("hz", hz);
  report.add("configured_hz", hz);
  report.add("lru_clock", lru_clock(engine.clock().now()));
  report.add("executable", process.executable);
  report.add("config_file", engine.config().config_file);
  report.add("io_threads_active", 0);
  listeners(engine.config(), report);
}

void clients(Engine& engine, InfoReport& report) {
  const RealTime now = std::chrono::steady_clock::now();
  RecentClients& recent = engine.stats().recent_clients;
  report.add("connected_clients", engine.client_count());
  report.add("cluster_connections", 0);
  report.add("maxclients", engine.config().maxclients);
  report.add("client_recent_max_input_buffer", recent.largest_input(now));
  report.add("client_recent_max_output_buffer", recent.largest_output(now));
  report.add("active_clients", std::min(recent.active(now), engine.client_count()));
}

void threads(Engine& engine, InfoReport& report) {
  report.add("io_thread_0", fmt::format("clients={},reads={},writes={}", engine.client_count(),
                                        engine.stats().reads, engine.stats().writes));
}

double mean_micros(const CommandStats& stats) {
  if (!stats.timings) return 0;
  return std::chrono::duration<double, std::micro>(stats.timings->total).count() /
         static_cast<double>(stats.timings->calls);
}

void stats(Engine& engine, InfoReport& report) {
  Stats& stats = engine.stats();
  const std::uint64_t turns = stats.reads + stats.ticks;
  double command_micros = 0;
  for (const CommandStats& command : stats.commands) {
    if (command.timings)
      command_micros += mean_micros(command) * static_cast<double>(command.calls);
  }
  const Traffic rates = stats.meter.read(
      std::chrono::steady_clock::now(),
      {static_cast<double>(stats.commands_processed), static_cast<double>(stats.net_input_bytes),
       static_cast<double>(stats.net_output_bytes), static_cast<double>(turns), command_micros});
  report.add("total_connections_received", stats.connections_received);
  report.add("total_commands_processed", stats.commands_processed);
  report.add("instantaneous_ops_per_sec", std::llrint(rates.commands));
  report.add("total_net_input_bytes", stats.net_input_bytes);
  report.add("total_net_output_bytes", stats.net_output_bytes);
  report.add("instantaneous_input_kbps", two_decimals(rates.input_bytes / 1024));
  report.add("instantaneous_output_kbps", two_decimals(rates.output_bytes / 1024));
  report.add("rejected_connections", stats.connections_rejected);
  report.add("total_net_repl_input_bytes", 0);
  report.add("total_net_repl_output_bytes", 0);
  report.add("instantaneous_input_repl_kbps", "0.00");
  report.add("instantaneous_output_repl_kbps", "0.00");
  report_expiry(engine, report);
  report.add("evicted_clients", stats.evicted_clients);
  report.add("keyspace_hits", stats.keyspace_hits);
  report.add("keyspace_misses", stats.keyspace_misses);
  report.add("latest_fork_usec", 0);
  report.add("total_forks", 0);
  report.add("total_error_replies", stats.error_replies);
  report.add("total_reads_processed", stats.reads);
  report.add("total_writes_processed", stats.writes);
  report.add("client_query_buffer_limit_disconnections", stats.input_limit_disconnections);
  report.add("client_output_buffer_limit_disconnections", stats.output_limit_disconnections);
  report.add("dump_payload_sanitizations", stats.payloads_checked);
  report.add("io_threaded_total_prefetch_batches", stats.prefetch_batches);
  report.add("io_threaded_total_prefetch_entries", stats.prefetched_keys);
  for (const std::string_view name :
       {"migrate_cached_sockets", "slave_expires_tracked_keys", "active_defrag_hits",
        "active_defrag_misses", "active_defrag_key_hits", "active_defrag_key_misses",
        "total_active_defrag_time", "current_active_defrag_time", "unexpected_error_replies",
        "io_threaded_reads_processed", "io_threaded_writes_processed", "reply_buffer_shrinks",
        "reply_buffer_expands"}) {
    report.add(name, 0);
  }
  // Timing each turn would cost more than a GET, so a turn counts as long as its commands took.
  const double turn_micros = rates.turns > 0 ? rates.turn_micros / rates.turns : 0;
  report.add("eventloop_cycles", turns);
  report.add("eventloop_duration_sum",
             std::llround(command_micros) + stats.expiry_time / Micros(1));
  report.add("eventloop_duration_cmd_sum", std::llround(command_micros));
  report.add("instantaneous_eventloop_cycles_per_sec", std::llround(rates.turns));
  report.add("instantaneous_eventloop_duration_usec", std::llround(turn_micros));
  report.add("eventloop_cycles_with_clients_processing", stats.reads);
  report.add("total_client_processing_events", stats.pipelines);
  report.add("avg_pipeline_length_sum", stats.pipelined_requests);
  report.add("avg_pipeline_length_cnt", stats.pipelines);
  report.add_ratio("avg_pipeline_length", stats.pipelined_requests, stats.pipelines);
}

void cpu(Engine& /*engine*/, InfoReport& report) {
  const auto seconds = [](Micros time) {
    return fmt::format(FMT_COMPILE("{}.{:06}"), time.count() / 1'000'000, time.count() % 1'000'000);
  };
  const CpuTime own = own_cpu_time();
  const CpuTime children = children_cpu_time();
  report.add("used_cpu_sys", seconds(own.system));
  report.add("used_cpu_user", seconds(own.user));
  report.add("used_cpu_sys_children", seconds(children.system));
  report.add("used_cpu_user_children", seconds(children.user));
  const CpuTime thread = thread_cpu_time();
  report.add("used_cpu_sys_main_thread", seconds(thread.system));
  report.add("used_cpu_user_main_thread", seconds(thread.user));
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
    const double mean = mean_micros(stats);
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
    const Histogram* histogram = engine.stats().commands[command.id].histogram();
    if (histogram == nullptr || !engine.config().latency_tracking) continue;
    std::string values;
    for (const double percent : engine.config().latency_percentiles) {
      const std::chrono::duration<double, std::micro> time = histogram->percentile(percent);
      values += fmt::format("{}p{}={:.3f}", values.empty() ? "" : ",", percent, time.count());
    }
    report.add(fmt::format("latency_percentiles_usec_{}", command.name), values);
  }
}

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
    {"Memory", report_memory},
    {"Persistence"},
    {"Threads", threads},
    {"Stats", stats},
    {"Replication"},
    {"CPU", cpu},
    {"Hotkeys"},
    {"Modules", modules},
    {"Commandstats", commandstats, false},
    {"Errorstats", errorstats},
    {"Latencystats", latencystats, false},
    {"Cluster"},
    {"Keyspace", keyspace},
    {"Keysizes", report_key_sizes},
    {"Sentinel"},
};

bool has_section(ServerMode mode, InfoSection id) {
  if (mode != ServerMode::sentinel) return id != InfoSection::sentinel;
  return id == InfoSection::server || id == InfoSection::clients || id == InfoSection::stats ||
         id == InfoSection::cpu || id == InfoSection::sentinel;
}

void info(Call& call) {
  const Args names = call.args_from(1);
  const auto asks_for = [&](std::string_view name) {
    return std::ranges::any_of(names, [&](std::string_view arg) { return is_keyword(arg, name); });
  };
  const bool all = asks_for("all") || asks_for("everything");
  const bool defaults = names.empty() || asks_for("default");
  InfoReport report;
  for (const Section& section : kSections) {
    const auto id = static_cast<InfoSection>(&section - kSections);
    if (!has_section(call.config().mode, id)) continue;
    if (!all && !(defaults && section.is_default) && !asks_for(section.title)) continue;
    report.begin_section(section.title);
    if (section.write != nullptr) section.write(call.engine(), report);
    for (const auto& feature : call.engine().features()) feature->info(id, report);
  }
  call.reply().verbatim(report.text());
}

// clang-format off
constexpr Command kInfoCommands[] = {
    {.name = "info", .run = info, .arity = -1, .flags = kWithoutData, .categories = kAclDangerous,
     .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
     .since = "1.0.0", .syntax = "[section [section ...]]", .summary = "Reports the server's state and counters.",
     .differs = "Every field is there, and some are measured in Inlay's own way: see monitoring.md."},
};
// clang-format on

}  // namespace

void add_info_commands(CommandTable& table) { table.add(Group::server, kInfoCommands); }

}  // namespace inlay::detail
