#include "server/features/monitoring/monitoring.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "protocol/split_args.hpp"
#include "server/config/codecs.hpp"
#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"
#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

std::string source_of(const Session& session) {
  if (session.caller != nullptr) return "lua";
  if (session.connection == nullptr) return "primary";
  const ConnectionInfo info = session.connection->describe();
  return info.unix_socket ? "unix:" + info.address.substr(0, info.address.rfind(':'))
                          : info.address;
}

std::string line_for(PreciseTime time, const Session& session, Args args) {
  const std::int64_t micros = time.time_since_epoch().count();
  std::string line = fmt::format("{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000,
                                 to_number(session.db), source_of(session));
  for (const std::string_view arg : args) line.append(" ").append(quote_arg(arg));
  return line;
}

std::vector<std::string> slowlog_args(const RegisteredCommand& command, Args args,
                                      const MonitoringSettings& settings) {
  const auto most_args = static_cast<std::size_t>(settings.slowlog_entry_max_argc);
  const auto longest_arg = static_cast<std::size_t>(settings.slowlog_entry_max_string_len);
  const std::size_t kept = args.size() > most_args ? most_args - 1 : args.size();
  std::vector<std::string> shown;
  for (const std::string_view arg : redact(command, args.first(kept))) {
    shown.emplace_back(arg.substr(0, longest_arg));
    if (arg.size() > longest_arg) {
      shown.back() += fmt::format("... ({} more bytes)", arg.size() - longest_arg);
    }
  }
  if (kept < args.size()) {
    shown.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  }
  return shown;
}

void parse_percentiles(const Directive&, Codec::ArgList args, Config& config) {
  config.latency_percentiles.clear();
  for (const std::string& arg : args) {
    const auto percentile = parse_double(arg);
    if (!percentile) throw ConfigError("Invalid latency-tracking-info-percentiles parameters");
    if (*percentile < 0 || *percentile > 100) {
      throw ConfigError(
          "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
    config.latency_percentiles.push_back(*percentile);
  }
}

std::string print_percentiles(const Directive&, const Config& config) {
  return fmt::format("{}", fmt::join(config.latency_percentiles, " "));
}

}  // namespace

void Monitoring::add_monitor(Session& client) {
  if (client.monitoring) return;
  monitors_.push_back(&client);
  subscribe(client, client.monitoring = true);
  subscribe(Hook::after_command, true);
}

bool Monitoring::release(Session& client) noexcept {
  if (!client.monitoring) return false;
  std::erase(monitors_, &client);
  subscribe(client, client.monitoring = false);
  subscribe(Hook::after_command, !monitors_.empty());
  return true;
}

bool Monitoring::divert(Call& call) {
  if (!call.command().flags.any(kWrite | kReadOnly | kMayReplicate)) return false;
  engine_.dispatcher().refuse(call.session(), &call.command(),
                              "ERR Replica can't interact with the keyspace", call.reply());
  return true;
}

void Monitoring::command_ran(const Call& call) noexcept {
  if (call.attempt() != Attempt::retry && !call.command().flags.any(kSkipMonitor | kAdmin)) {
    feed(call);
  }
}

void Monitoring::feed(const Call& call) noexcept {
  std::string line;
  for (Session* monitor : monitors_) {
    engine_.dispatcher().push(*monitor, [&](ReplyWriter& out) {
      if (line.empty()) {
        line = line_for(engine_.clock().precise(), call.session(),
                        redact(call.command(), call.args()));
      }
      out.status(line);
    });
  }
}

void Monitoring::command_was_slow(const Call& call, Micros took) noexcept {
  work_was_timed(call.command().flags.any(kFast) ? "fast-command" : "command", took);
  const Micros threshold = engine_.config().slowlog_log_slower_than;
  if (threshold < Micros(0) || took < threshold) return;
  const Session& client = call.session().client();
  if (call.command().flags.any(kSkipSlowlog) || client.connection == nullptr) return;
  const auto& settings = engine_.settings<MonitoringSettings>();
  slow_commands_ = {.count = slow_commands_.count + 1,
                    .longest = std::max(slow_commands_.longest, took),
                    .total = slow_commands_.total + took};
  try {
    slowlog_.push_front({next_slowlog_id_++, call.now(), took,
                         slowlog_args(call.command(), call.args(), settings),
                         client.connection->describe().address, client.name});
  } catch (const std::bad_alloc&) {
    // The gap in the ids shows that an entry is missing.
  }
  while (std::cmp_greater(slowlog_.size(), settings.slowlog_max_len)) slowlog_.pop_back();
}

void Monitoring::work_was_timed(std::string_view event, Micros took) noexcept {
  const Millis threshold = engine_.config().latency_monitor_threshold;
  if (threshold == Millis(0) || took < threshold) return;
  try {
    latency_events_[event].add(engine_.clock().now(), std::chrono::floor<Millis>(took));
  } catch (const std::bad_alloc&) {
    // The sample is lost.
  }
}

void Monitoring::info(InfoSection section, InfoReport& report) {
  if (section != InfoSection::stats) return;
  report.add("slowlog_commands_count", slow_commands_.count);
  report.add_ratio("slowlog_commands_time_ms_max", slow_commands_.longest.count(), 1000);
  report.add_ratio("slowlog_commands_time_ms_sum", slow_commands_.total.count(), 1000);
}

void Monitoring::reset() {
  slowlog_.clear();
  latency_events_.clear();
}

void Monitoring::describe(const Session& client, ClientInfo& info) const {
  if (client.monitoring) info.flags += 'O';
}

void Monitoring::add_directives(DirectiveTable& table) {
  using namespace codec;
  static constexpr Directive kRows[] = {
      {"slowlog-log-slower-than", integer<&Config::slowlog_log_slower_than, -1>("microseconds"),
       "SLOWLOG records commands that take this long; -1 records none."},
      {"slowlog-max-len", integer<&MonitoringSettings::slowlog_max_len>(),
       "How many entries SLOWLOG keeps."},
      {"slowlog-entry-max-argc",
       integer<&MonitoringSettings::slowlog_entry_max_argc, 2, kInt32Max>(),
       "The most arguments that an entry of SLOWLOG keeps."},
      {"slowlog-entry-max-string-len",
       bytes<&MonitoringSettings::slowlog_entry_max_string_len, 1>(),
       "How much of each argument an entry of SLOWLOG keeps."},
      {"latency-monitor-threshold",
       integer<&Config::latency_monitor_threshold, 0, kInt64Max / 1000>("milliseconds"),
       "LATENCY records the commands and other work that take this long; 0 records none."},
      {"latency-tracking", flag<&Config::latency_tracking>(),
       "Keep a histogram of each command's sampled running times."},
      {"latency-tracking-info-percentiles",
       {"percentile ...", parse_percentiles, print_percentiles, true},
       "The percentiles that INFO latencystats shows."},
  };
  table.effective.push_back({"Monitoring", kRows});
}

}  // namespace inlay::detail
