#include "server/features/hotkeys/hotkeys.hpp"

#include <algorithm>
#include <new>
#include <vector>

#include "protocol/key_slot.hpp"
#include "server/core/call.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {
namespace {

// As clients send it: an array of bulk strings.
std::size_t request_size(Args args) {
  const auto header_size = [](std::uint64_t length) {
    return 3 + NumberText(length).view().size();
  };
  std::size_t size = header_size(args.size());
  for (const std::string_view arg : args) size += header_size(arg.size()) + arg.size() + 2;
  return size;
}

}  // namespace

void HotKeys::start_tracking(const HotKeyOptions& options) {
  report_ = std::make_unique<HotKeyReport>();
  report_->options = options;
  report_->started = this_moment();
  command_start_ = std::chrono::steady_clock::now();
  subscribe_to_commands(true);
  tick();
}

void HotKeys::stop_tracking() {
  report_->stopped = this_moment();
  subscribe_to_commands(false);
}

void HotKeys::reset() {
  report_.reset();
  subscribe_to_commands(false);
}

void HotKeys::subscribe_to_commands(bool wanted) {
  subscribe(Hook::before_command, wanted);
  subscribe(Hook::after_command, wanted);
}

void HotKeys::tick() {
  if (!is_tracking() || !report_->options.duration) return;
  const UnixTime end = report_->started.time + *report_->options.duration;
  engine_.clock().now() >= end ? stop_tracking() : engine_.wake_at(PreciseTime(end));
}

bool HotKeys::divert(Call& /*call*/) {
  command_start_ = std::chrono::steady_clock::now();
  reply_start_ = 0;
  return false;
}

void HotKeys::command_ran(const Call& call) noexcept {
  if (call.origin() != Origin::client && call.origin() != Origin::transaction) return;
  const RealTime ended = std::chrono::steady_clock::now();
  const std::size_t reply_end = call.reply().reply_size();
  try {
    if (!call.has_blocked()) {
      count(call, ended - command_start_, reply_end - std::min(reply_start_, reply_end));
    }
  } catch (const std::bad_alloc&) {
    // The command goes uncounted.
  }
  // The next command of a transaction begins here.
  command_start_ = std::chrono::steady_clock::now();
  reply_start_ = reply_end;
  report_->own_time += command_start_ - ended;
}

void HotKeys::count(const Call& call, std::chrono::nanoseconds took, std::size_t reply_bytes) {
  std::vector<KeyUse> keys = keys_of(call.command(), call.args());
  std::erase_if(keys, [](const KeyUse& key) { return key.flags.any(kNotKey); });
  if (keys.empty()) return;
  const std::size_t bytes = request_size(call.args()) + reply_bytes;
  const HotKeyReport::Cost cost{took, bytes};
  const HotKeyOptions& options = report_->options;
  report_->of_all_slots += cost;
  if (!options.slots.empty() && !options.slots.contains(key_slot(call.arg(keys[0].index)))) return;
  report_->of_selected_slots += cost;
  if (options.sample_ratio > 1 && engine_.random().below(options.sample_ratio) != 0) return;
  report_->of_sampled += cost;
  for (const KeyUse& key : keys) {
    const std::string_view name = call.arg(key.index);
    if (options.by_cpu) report_->by_nanoseconds.add(name, took.count() / keys.size());
    if (options.by_net) report_->by_bytes.add(name, bytes / keys.size());
  }
}

void HotKeys::info(InfoSection section, InfoReport& out) {
  if (section != InfoSection::hotkeys || !report_) return;
  out.add("hotkeys-tracking-active", is_tracking() ? 1 : 0);
  out.add("hotkeys-cmd-cpu-time", std::chrono::duration_cast<Millis>(report_->own_time).count());
}

}  // namespace inlay::detail
