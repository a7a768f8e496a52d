#include "server/features/monitoring/monitoring.hpp"

#include <fmt/format.h>

#include <new>
#include <string>
#include <utility>

#include "protocol/split_args.hpp"
#include "server/config/codecs.hpp"
#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

std::string source_of(const Session& session) {
  if (session.caller != nullptr) return "lua";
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

std::vector<std::string> slowlog_args(const RegisteredCommand& command, Args args) {
  constexpr std::size_t kMaxArgs = 32;
  constexpr std::size_t kMaxArgSize = 128;
  const std::size_t kept = args.size() > kMaxArgs ? kMaxArgs - 1 : args.size();
  std::vector<std::string> shown;
  for (const std::string_view arg : redact(command, args.first(kept))) {
    shown.emplace_back(arg.substr(0, kMaxArgSize));
    if (arg.size() > kMaxArgSize) {
      shown.back() += fmt::format("... ({} more bytes)", arg.size() - kMaxArgSize);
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
  const Session& client = call.session().client();
  if (call.command().flags.any(kSkipSlowlog) || client.connection == nullptr) return;
  try {
    slowlog_.push_front({next_slowlog_id_++, call.now(), took,
                         slowlog_args(call.command(), call.args()),
                         client.connection->describe().address, client.name});
  } catch (const std::bad_alloc&) {
    // The gap in the ids shows that an entry is missing.
  }
  const std::int64_t max_len = engine_.settings<MonitoringSettings>().slowlog_max_len;
  while (std::cmp_greater(slowlog_.size(), max_len)) slowlog_.pop_back();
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
      {"latency-tracking", flag<&Config::latency_tracking>(),
       "Keep a histogram of each command's sampled running times."},
      {"latency-tracking-info-percentiles",
       {"percentile ...", parse_percentiles, print_percentiles, true},
       "The percentiles that INFO latencystats shows."},
  };
  table.effective.push_back({"Monitoring", kRows});
}

}  // namespace inlay::detail
