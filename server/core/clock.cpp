#include "server/core/clock.hpp"

#include <utility>

namespace inlay::detail {
namespace {

PreciseTime to_precise(const timespec& time) {
  return PreciseTime(Micros(time.tv_sec * 1'000'000 + time.tv_nsec / 1000));
}

PreciseTime system_time() { return std::chrono::floor<Micros>(std::chrono::system_clock::now()); }

}  // namespace

void Clock::read() {
  precise_ = frozen_ ? *frozen_ : system_time() + offset_;
  now_ = std::chrono::floor<Millis>(precise_);
  stale_ = false;
}

Micros Clock::follow_tick(const timespec& tick) {
  raw_tick_ = tick;
  const PreciseTime before = std::exchange(system_tick_, to_precise(tick));
  moved();
  return system_tick_ - before;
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
    offset_ = time - system_time();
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
