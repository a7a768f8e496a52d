#pragma once

#include <cstdint>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Failures in a row of some work on files, which then waits before it is tried again. Used under
// the command lock.
class Backoff {
 public:
  void note(Engine& engine) {
    ++count_;
    at_ = engine.clock().now();
  }
  void clear() { count_ = 0; }
  std::uint64_t count() const { return count_; }
  explicit operator bool() const { return count_ > 0; }

  // Whether the last failure is less than `delay` ago. If so, it asks for a tick when that is over.
  bool holds_back(Engine& engine, Millis delay) const {
    if (count_ == 0) return false;
    const UnixTime now = engine.clock().now();
    if (now < at_ || now >= at_ + delay) return false;
    wake_after(engine, delay);
    return true;
  }
  void wake_after(Engine& engine, Millis delay) const { engine.wake_at(PreciseTime(at_ + delay)); }

 private:
  std::uint64_t count_ = 0;
  UnixTime at_;
};

}  // namespace inlay::detail
