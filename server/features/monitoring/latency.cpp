// LATENCY: the monitor's events, and the histograms of commands.

#include "server/features/monitoring/latency.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/monitoring/monitoring.hpp"

namespace inlay::detail {
namespace {

using Sample = LatencyHistory::Sample;

LatencyEvents& events_of(const Call& call) {
  LatencyEvents& events = call.feature<Monitoring>().latency_events();
  // An event is left without samples when there was no memory for its first.
  std::erase_if(events, [](const auto& event) { return event.second.samples.empty(); });
  return events;
}

void reply_sample(ReplyWriter& reply, const Sample& sample) {
  reply.integer(sample.time.time_since_epoch().count());
  reply.integer(sample.took.count());
}

void latency_latest(Call& call) {
  const LatencyEvents& events = events_of(call);
  ReplyWriter& reply = call.reply();
  reply.array(events.size());
  for (const auto& [name, history] : events) {
    reply.array(4);
    reply.bulk(name);
    reply_sample(reply, history.samples.back());
    reply.integer(history.longest.count());
  }
}

void latency_history(Call& call) {
  const LatencyEvents& events = events_of(call);
  const auto found = events.find(call.arg(2));
  if (found == events.end()) return call.reply().array(0);
  call.reply().array(found->second.samples.size());
  for (const Sample& sample : found->second.samples) {
    call.reply().array(2);
    reply_sample(call.reply(), sample);
  }
}

void latency_reset(Call& call) {
  LatencyEvents& events = events_of(call);
  const std::size_t before = events.size();
  if (call.arg_count() == 2) events.clear();
  for (const std::string_view name : call.args_from(2)) events.erase(name);
  call.reply().count(before - events.size());
}

void latency_graph(Call& call) {
  constexpr std::int64_t kLongestBar = 50;
  const LatencyEvents& events = events_of(call);
  const auto found = events.find(call.arg(2));
  if (found == events.end())
    fail(fmt::format("ERR No samples available for event '{}'", call.arg(2)));
  const LatencyHistory& history = found->second;
  const auto [low, high] = std::ranges::minmax(history.samples, {}, &Sample::took);
  std::string text = fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", found->first,
                                 high.took.count(), low.took.count(), history.longest.count());
  for (const Sample& sample : history.samples) {
    const auto age = std::chrono::floor<std::chrono::seconds>(call.now() - sample.time);
    const std::string bar(1 + (kLongestBar - 1) * sample.took / high.took, '#');
    text += fmt::format("{:>8} s ago {:>6} ms {}\n", age.count(), sample.took.count(), bar);
  }
  call.reply().verbatim(text);
}

void latency_doctor(Call& call) {
  std::string text;
  for (const auto& [name, history] : events_of(call)) {
    Millis total{0};
    for (const Sample& sample : history.samples) total += sample.took;
    text += fmt::format("{}: {} latency spikes, of {} ms on average. The worst took {} ms.\n", name,
                        history.samples.size(), total.count() / std::ssize(history.samples),
                        history.longest.count());
  }
  if (text.empty()) {
    text = call.config().latency_monitor_threshold == Millis(0)
               ? "The latency monitor is off. To turn it on, set latency-monitor-threshold.\n"
               : "Nothing has reached latency-monitor-threshold.\n";
  }
  call.reply().verbatim(text);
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
    const Histogram* histogram = call.engine().stats().commands[command.id].histogram();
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

constexpr std::string_view kNodeTips =
    "nondeterministic_output request_policy:all_nodes response_policy:special";

// clang-format off
constexpr Command kLatencyCommands[] = {
    {.name = "latency", .arity = -2, .since = "2.8.13", .summary = "Shows how long commands and other work take.",
     .differs = "The events are `command`, `fast-command`, `expire-cycle`, `eviction-cycle`, `aof-write` and `aof-fsync-always`."},
    {.name = "latency|histogram", .run = latency_histogram, .arity = -2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "7.0.0", .syntax = "[command [command ...]]", .summary = "Gives a histogram of commands' running times.",
     .differs = "It counts the calls that were timed, which after a command's first 128 are a sample."},
    {.name = "latency|latest", .run = latency_latest, .arity = 2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .summary = "Gives the latest sample of each event, and its longest time."},
    {.name = "latency|history", .run = latency_history, .arity = 3, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .syntax = "event", .summary = "Lists an event's samples."},
    {.name = "latency|graph", .run = latency_graph, .arity = 3, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .syntax = "event", .summary = "Draws an event's samples.", .differs = "Each sample is a line with a bar."},
    {.name = "latency|reset", .run = latency_reset, .arity = -2, .flags = kServerAdmin,
     .tips = "request_policy:all_nodes response_policy:agg_sum",
     .since = "2.8.13", .syntax = "[event [event ...]]", .summary = "Forgets the samples of some events, or of all."},
    {.name = "latency|doctor", .run = latency_doctor, .arity = 2, .flags = kServerAdmin, .tips = kNodeTips,
     .since = "2.8.13", .summary = "Summarises the events.", .differs = "It gives figures and no advice."},
    help_command("latency|help", "2.8.13"),
};
// clang-format on

}  // namespace

void LatencyHistory::add(UnixTime now, Millis took) {
  constexpr std::size_t kMostSamples = 160;
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  if (samples.empty() || samples.back().time != second) {
    if (samples.size() == kMostSamples) samples.erase(samples.begin());
    samples.push_back({second, took});
  }
  samples.back().took = std::max(samples.back().took, took);
  longest = std::max(longest, took);
}

void add_latency_commands(CommandTable& table) { table.add(Group::server, kLatencyCommands); }

}  // namespace inlay::detail
