#pragma once

#include <ctime>

namespace inlay::detail {

extern const clockid_t kCoarseClock;

// The time of day at the system's last tick, a few milliseconds ago at most. On Linux it costs a
// fraction of a precise reading.
[[gnu::always_inline]] inline timespec coarse_system_time() {
  timespec tick;
  ::clock_gettime(kCoarseClock, &tick);
  return tick;
}

inline std::tm local_time(std::time_t time) {
  std::tm local{};
  ::localtime_r(&time, &local);
  return local;
}

}  // namespace inlay::detail
