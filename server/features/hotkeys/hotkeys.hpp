#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "platform/process.hpp"
#include "server/core/engine.hpp"
#include "server/features/hotkeys/top_keys.hpp"

namespace inlay::detail {

// The options of HOTKEYS START.
struct HotKeyOptions {
  bool by_cpu = false;
  bool by_net = false;
  std::size_t count = 10;
  std::optional<std::chrono::seconds> duration;
  std::uint64_t sample_ratio = 1;
  std::set<std::uint16_t> slots;  // Empty for all of them.
};

// What has been collected since HOTKEYS START, of the commands that name keys.
struct HotKeyReport {
  struct Moment {
    UnixTime time;
    CpuTime cpu;
  };

  struct Cost {
    std::chrono::nanoseconds time{0};
    std::uint64_t net_bytes = 0;

    void operator+=(const Cost& more) {
      time += more.time;
      net_bytes += more.net_bytes;
    }
  };

  HotKeyOptions options;
  Moment started;
  std::optional<Moment> stopped;
  Cost of_all_slots;
  Cost of_selected_slots;
  Cost of_sampled;                       // Within the selected slots.
  std::chrono::nanoseconds own_time{0};  // What the collecting itself has cost.
  TopKeys by_nanoseconds;
  TopKeys by_bytes;
};

// HOTKEYS: finds the keys whose commands take the most time and the most bytes on the network. A
// command's cost is shared among the keys that it names, and a script's goes to its declared keys.
class HotKeys final : public Feature {
 public:
  explicit HotKeys(Engine& engine) : Feature(engine) {}
  static void add_commands(CommandTable& table);

  // Null before the first start, and after a reset.
  const HotKeyReport* report() const { return report_.get(); }
  bool is_tracking() const { return report_ && !report_->stopped; }
  HotKeyReport::Moment this_moment() const { return {engine_.clock().now(), own_cpu_time()}; }
  void start_tracking(const HotKeyOptions& options);
  void stop_tracking();

  bool divert(Call& call) override;
  void command_ran(const Call& call) noexcept override;
  void tick() override;
  void info(InfoSection section, InfoReport& out) override;
  void reset() override;

 private:
  void subscribe_to_commands(bool wanted);
  void count(const Call& call, std::chrono::nanoseconds took, std::size_t reply_bytes);

  std::unique_ptr<HotKeyReport> report_;
  // Where the running command began: in time, and within the reply of its transaction.
  RealTime command_start_;
  std::size_t reply_start_ = 0;
};

}  // namespace inlay::detail
