#include "server/engine/clock.hpp"

#include <ctime>

namespace inlay::detail {
namespace {

PreciseTime system_time(clockid_t source) {
  timespec time{};
  clock_gettime(source, &time);
  return PreciseTime(Micros(time.tv_sec * 1'000'000 + time.tv_nsec / 1000));
}

}  // namespace

void Clock::read() {
  precise_ = frozen_ ? *frozen_ : system_time(CLOCK_REALTIME) + offset_;
  now_ = std::chrono::floor<Millis>(precise_);
  stale_ = false;
}

Micros Clock::catch_up() {
  const PreciseTime tick = system_time(CLOCK_REALTIME_COARSE);
  const Micros passed = tick - system_tick_;
  if (passed != Micros(0)) [[unlikely]] {
    system_tick_ = tick;
    moved();
  }
  return passed;
}

void Clock::moved() {
  stale_ = true;
  rough_ = std::chrono::floor<Millis>(frozen_ ? *frozen_ : system_tick_ + offset_);
}

void Clock::freeze() {
  frozen_ = precise();
  moved();
}

void Clock::resume() {
  if (!frozen_) return;
  const PreciseTime time = *frozen_;
  frozen_.reset();
  set(time);
}

void Clock::set(PreciseTime time) {
  if (frozen_) {
    frozen_ = time;
  } else {
    offset_ = time - system_time(CLOCK_REALTIME);
  }
  moved();
}

void Clock::rewind(const Clock& earlier) {
  if (frozen_ || earlier.frozen_) return set(earlier.precise_);
  offset_ = earlier.offset_;
  moved();
}

void Clock::reset() {
  frozen_.reset();
  offset_ = {};
  moved();
}

}  // namespace inlay::detail
