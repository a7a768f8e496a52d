#include <fmt/core.h>

#include <set>
#include <utility>
#include <vector>

#include "protocol/key_slot.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/cluster/cluster.hpp"
#include "server/features/hotkeys/hotkeys.hpp"

namespace inlay::detail {
namespace {

// As in Redis, a name that is no metric is passed over.
void read_metrics(ArgReader& args, HotKeyOptions& options) {
  if (!args.accept("METRICS", 1)) fail("ERR METRICS parameter is required");
  const std::size_t count =
      to_integer_in(args.next(), 1, 2, "ERR METRICS count must be > 0 and <= 2");
  if (count > args.rest().size()) {
    fail("ERR METRICS count does not match number of metric types provided");
  }
  for (const std::string_view name : args.take(count)) {
    if (!is_keyword(name, "CPU") && !is_keyword(name, "NET")) continue;
    if (std::exchange(is_keyword(name, "CPU") ? options.by_cpu : options.by_net, true)) {
      fail("ERR METRICS " + to_upper(name) + " defined more than once!");
    }
  }
  if (!options.by_cpu && !options.by_net) {
    fail("ERR METRICS no valid metrics passed. Supported: CPU|NET");
  }
}

// Outside cluster mode, every slot is.
bool is_served_here(const Call& call, HashSlot slot) {
  if (call.config().mode != ServerMode::cluster) return true;
  const Cluster& cluster = Cluster::of(call);
  return cluster.slots().owner(slot) == cluster.myself().shard;
}

void read_slots(const Call& call, ArgReader& args, std::set<HashSlot>& slots) {
  if (call.config().mode != ServerMode::cluster) {
    fail("ERR SLOTS parameter cannot be used in non-cluster mode");
  }
  if (!slots.empty()) fail("ERR SLOTS parameter already specified");
  const std::size_t count =
      to_integer_in(args.next(), 1, kSlotCount, "ERR SLOTS count must be between 1 and 16384");
  if (count > args.rest().size()) fail("ERR not enough slot numbers provided");
  for (const std::string_view number : args.take(count)) {
    const HashSlot slot = to_slot(number);
    if (!is_served_here(call, slot))
      fail(fmt::format("ERR slot {} not handled by this node", slot));
    if (!slots.insert(slot).second) fail("ERR duplicate slot number");
  }
}

// Each run of slots is its first and last, or its only one.
void reply_selected_slots(Call& call, const std::set<HashSlot>& chosen) {
  std::vector<std::pair<HashSlot, HashSlot>> runs;
  for (HashSlot slot = 0; slot < kSlotCount; ++slot) {
    if (!(chosen.empty() ? is_served_here(call, slot) : chosen.contains(slot))) continue;
    if (runs.empty() || runs.back().second + 1 != slot) runs.emplace_back(slot, slot);
    runs.back().second = slot;
  }
  ReplyWriter& reply = call.reply();
  reply.array(runs.size());
  for (const auto& [first, last] : runs) {
    reply.array(first == last ? 1 : 2);
    reply.integer(first);
    if (first != last) reply.integer(last);
  }
}

void hotkeys_start(Call& call) {
  auto& hot_keys = call.feature<HotKeys>();
  if (hot_keys.is_tracking()) fail("ERR hotkey tracking session already in progress");
  HotKeyOptions options;
  ArgReader args(call.args_from(2));
  read_metrics(args, options);
  while (args) {
    if (args.accept("COUNT", 1)) {
      options.count = to_integer_in(args.next(), 1, 64, "ERR COUNT must be between 1 and 64");
    } else if (args.accept("DURATION", 1)) {
      options.duration = std::chrono::seconds(
          to_integer_in(args.next(), 1, 1'000'000, "ERR DURATION must be between 1 and 1000000"));
    } else if (args.accept("SAMPLE", 1)) {
      options.sample_ratio =
          to_integer_in(args.next(), 1, INT32_MAX, "ERR SAMPLE ratio must be positive");
    } else if (args.accept("SLOTS", 1)) {
      read_slots(call, args, options.slots);
    } else {
      fail(kErrSyntax);
    }
  }
  hot_keys.start_tracking(options);
  call.reply().ok();
}

void hotkeys_stop(Call& call) {
  auto& hot_keys = call.feature<HotKeys>();
  if (!hot_keys.is_tracking()) return call.reply().null();
  hot_keys.stop_tracking();
  call.reply().ok();
}

void hotkeys_reset(Call& call) {
  auto& hot_keys = call.feature<HotKeys>();
  if (hot_keys.is_tracking()) fail("ERR hotkey tracking session in progress, stop tracking first");
  hot_keys.reset();
  call.reply().ok();
}

void hotkeys_get(Call& call) {
  constexpr std::uint64_t kNanosecondsPerMicro = 1000;
  const auto& hot_keys = call.feature<HotKeys>();
  ReplyWriter& reply = call.reply();
  if (hot_keys.report() == nullptr) return reply.null();
  const HotKeyReport& report = *hot_keys.report();
  const HotKeyOptions& options = report.options;
  const HotKeyReport::Moment end = report.stopped.value_or(hot_keys.this_moment());
  const auto number = [&](std::string_view name, auto value) {
    reply.bulk(name);
    reply.integer(static_cast<std::int64_t>(value));
  };
  const auto ranking = [&](std::string_view name, const TopKeys& keys, std::uint64_t unit) {
    const auto top = keys.top(options.count);
    reply.bulk(name);
    reply.array(2 * top.size());
    for (const auto& [key, weight] : top) number(key, (weight + unit - 1) / unit);
  };

  const bool has_slots = !options.slots.empty();
  const bool has_samples = has_slots && options.sample_ratio > 1;

  reply.array(1);
  reply.map(7 + (has_slots ? 2 : 0) + (has_samples ? 2 : 0) + (options.by_cpu ? 3 : 0) +
            (options.by_net ? 2 : 0));
  number("tracking-active", hot_keys.is_tracking());
  number("sample-ratio", options.sample_ratio);
  reply.bulk("selected-slots");
  reply_selected_slots(call, options.slots);
  if (has_samples) number("sampled-commands-selected-slots-us", report.of_sampled.time / Micros(1));
  if (has_slots)
    number("all-commands-selected-slots-us", report.of_selected_slots.time / Micros(1));
  number("all-commands-all-slots-us", report.of_all_slots.time / Micros(1));
  if (has_samples) number("net-bytes-sampled-commands-selected-slots", report.of_sampled.net_bytes);
  if (has_slots)
    number("net-bytes-all-commands-selected-slots", report.of_selected_slots.net_bytes);
  number("net-bytes-all-commands-all-slots", report.of_all_slots.net_bytes);
  number("collection-start-time-unix-ms", to_unix_ms(report.started.time));
  number("collection-duration-ms", (end.time - report.started.time).count());
  if (options.by_cpu) {
    number("total-cpu-time-user-ms", (end.cpu.user - report.started.cpu.user) / Millis(1));
    number("total-cpu-time-sys-ms", (end.cpu.system - report.started.cpu.system) / Millis(1));
  }
  if (options.by_net) number("total-net-bytes", report.of_sampled.net_bytes);
  if (options.by_cpu) ranking("by-cpu-time-us", report.by_nanoseconds, kNanosecondsPerMicro);
  if (options.by_net) ranking("by-net-bytes", report.by_bytes, 1);
}

constexpr CommandFlags kHotKeysFlags = kAdmin | kNoScript;
constexpr std::string_view kHotKeysTip = "request_policy:special";

// clang-format off
constexpr Command kCommands[] = {
    {.name = "hotkeys", .arity = -2, .since = "8.6.0", .summary = "Finds the keys that cost the most time or network bytes.",
     .differs = "The CPU totals are the whole process's, and the reply to an in-process call counts as no bytes. "
                "Figures are exact for up to 1,024 keys, and lower bounds beyond that."},
    {.name = "hotkeys|start", .run = hotkeys_start, .arity = -2, .flags = kHotKeysFlags, .tips = kHotKeysTip, .since = "8.6.0",
     .syntax = "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]",
     .summary = "Starts to collect, in place of any earlier results."},
    {.name = "hotkeys|stop", .run = hotkeys_stop, .arity = 2, .flags = kHotKeysFlags, .tips = kHotKeysTip,
     .since = "8.6.0", .summary = "Stops collecting, and keeps the results."},
    {.name = "hotkeys|get", .run = hotkeys_get, .arity = 2, .flags = kHotKeysFlags,
     .tips = "nondeterministic_output request_policy:special response_policy:special",
     .since = "8.6.0", .summary = "Gives the totals and the costliest keys."},
    {.name = "hotkeys|reset", .run = hotkeys_reset, .arity = 2, .flags = kHotKeysFlags, .tips = kHotKeysTip,
     .since = "8.6.0", .summary = "Frees the results."},
    help_command("hotkeys|help", "8.6.1"),
};
// clang-format on

}  // namespace

void HotKeys::add_commands(CommandTable& table) { table.add(Group::server, kCommands); }

}  // namespace inlay::detail
