#pragma once

#include <cstdint>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Counts the consecutive failures of a file operation, and delays its retry.
class Backoff {
 public:
  void record_failure(Engine& engine) {
    ++count_;
    at_ = engine.clock().now();
  }
  void clear() { count_ = 0; }
  std::uint64_t count() const { return count_; }
  explicit operator bool() const { return count_ > 0; }

  // Whether the last failure is less than `delay` ago. If so, it schedules a tick for the retry.
  bool delays_retry(Engine& engine, Millis delay) const {
    if (count_ == 0) return false;
    const UnixTime now = engine.clock().now();
    if (now < at_ || now >= at_ + delay) return false;
    schedule_retry(engine, delay);
    return true;
  }
  void schedule_retry(Engine& engine, Millis delay) const {
    engine.wake_at(PreciseTime(at_ + delay));
  }

 private:
  std::uint64_t count_ = 0;
  UnixTime at_;
};

}  // namespace inlay::detail
