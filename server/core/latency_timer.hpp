#pragma once

#include <chrono>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Times its scope as an event of the latency monitor. While that is off it reads no clock. Used
// under the command lock.
class LatencyTimer {
 public:
  // `event` is a constant.
  LatencyTimer(Engine& engine, std::string_view event) noexcept : engine_(engine), event_(event) {
    if (engine.config().latency_monitor_threshold > Millis(0)) {
      started_ = std::chrono::steady_clock::now();
    }
  }
  LatencyTimer(const LatencyTimer&) = delete;
  LatencyTimer& operator=(const LatencyTimer&) = delete;
  ~LatencyTimer() {
    if (started_ == RealTime()) return;
    const auto took = std::chrono::floor<Micros>(std::chrono::steady_clock::now() - started_);
    for (const auto& feature : engine_.features()) feature->work_was_timed(event_, took);
  }

 private:
  Engine& engine_;
  std::string_view event_;
  RealTime started_;
};

}  // namespace inlay::detail
