#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "platform/time.hpp"
#include "storage/keyspace/time.hpp"

namespace inlay::detail {

using PreciseTime = std::chrono::sys_time<Micros>;
using RealTime = std::chrono::steady_clock::time_point;

// The server's one clock: the system's, unless a test has moved or frozen it. It is read when first
// asked, and then stands still until `refresh`. Used under the command lock.
class Clock {
 public:
  PreciseTime precise() {
    if (stale_) read();
    return precise_;
  }
  UnixTime now() {
    if (stale_) read();
    return now_;
  }
  // `span` from now; a span of over a thousand years counts as that.
  PreciseTime after(Millis span) {
    return precise() + std::min<Millis>(span, std::chrono::years(1000));
  }
  // Within a few milliseconds of `now`, at a fraction of its cost. For idle times.
  UnixTime roughly() const { return rough_; }

  // Lets time move on, as at the start of a batch of commands.
  void refresh() {
    stale_ = true;
    catch_up();
  }
  // Lets time move on only if the system's tick has passed, as between the commands of a batch.
  // Returns the real time since the last tick that it saw.
  [[gnu::always_inline]] Micros catch_up() {
    const timespec tick = coarse_system_time();
    const bool is_same = tick.tv_nsec == raw_tick_.tv_nsec && tick.tv_sec == raw_tick_.tv_sec;
    return is_same ? Micros(0) : follow_tick(tick);
  }

  bool is_frozen() const { return frozen_.has_value(); }
  void freeze();
  void resume();
  // A running clock runs on from there.
  void set(PreciseTime time);
  // Undoes the moves since `earlier`, a copy that has been read. If either is frozen, that means
  // going back to its moment.
  void rewind(const Clock& earlier);
  // Back to the system's time.
  void reset();

 private:
  [[gnu::noinline]] void read();
  [[gnu::noinline]] Micros follow_tick(const timespec& tick);
  void moved();

  bool stale_ = true;
  UnixTime now_;
  UnixTime rough_;
  PreciseTime precise_;
  PreciseTime system_tick_;
  timespec raw_tick_{};
  std::optional<PreciseTime> frozen_;
  Micros offset_{0};
};

}  // namespace inlay::detail
