// How work that is due later gets done. Nothing polls: a feature asks to be woken at some time, and
// the loop sleeps until the earliest of those.

#include <algorithm>
#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {
namespace {

// Each keeps a slice of background work well under a millisecond.
constexpr std::size_t kExpiriesPerTick = 500;
constexpr std::size_t kReclaimsPerTick = 2000;
constexpr std::size_t kBytesGivenBackPerTick = std::size_t{2} << 20;
constexpr auto kSparePagesKeptFor = std::chrono::seconds(1);

}  // namespace

void Engine::wake_at(PreciseTime when) noexcept {
  if (when >= next_due_) return;
  next_due_ = when;
  // The real clock is asked again each day, which also keeps the arithmetic in range.
  const Micros delay = std::min<Micros>(when - clock_.precise(), std::chrono::days(1));
  if (delay <= Micros(0)) {
    wake_soon();
  } else if (!clock_.is_frozen()) {
    wake_at(std::chrono::steady_clock::now() + delay);
  }
}

void Engine::wake_at(RealTime when) noexcept {
  if (when >= next_alarm_) return;
  next_alarm_ = when;
  alarm_moved_ = true;
}

// A command on one node may have changed any of them.
void Engine::set_alarms() noexcept {
  for (Engine* node : nodes()) node->set_alarm();
}

void Engine::set_alarm() noexcept {
  if (stopped_) return;
  // Ticks do nothing while the server is busy, so none is asked for until that ends.
  if (admission_.is_busy()) return;
  if (keyspace_.earliest_timer() < timer_asked_for_ && admission_.expires_unprompted()) {
    timer_asked_for_ = keyspace_.earliest_timer();
    clock_.refresh();
    const UnixTime due =
        std::clamp(timer_asked_for_, clock_.now() - Millis(1), clock_.now() + std::chrono::days(1));
    wake_at(PreciseTime(due + Millis(clock_.is_frozen() ? 0 : 1)));
  }
  if (keyspace_.pending_reclaims() > 0 || heap_.has_surplus()) wake_soon();
  if (heap_.has_spare_pages()) {
    if (!trim_due_) trim_due_ = std::chrono::steady_clock::now() + kSparePagesKeptFor;
    wake_at(*trim_due_);
  }
  if (std::exchange(alarm_moved_, false)) loop_->set_alarm(next_alarm_);
}

void Engine::tick() noexcept {
  next_due_ = PreciseTime::max();
  timer_asked_for_ = UnixTime::max();
  next_alarm_ = RealTime::max();
  alarm_moved_ = false;
  if (stopped_) return;
  ++stats_.ticks;
  if (admission_.is_busy()) return wake_soon();
  try {
    run_due();
  } catch (const std::exception& error) {
    log(Verbosity::warning, error.what());
    wake_at(std::chrono::steady_clock::now() + Millis(100));
  }
  // A failure is the journal's to report; no reply depends on this one.
  static_cast<void>(journals_.commit());
}

void Engine::run_due() {
  keys_->expire_due(kExpiriesPerTick);
  for (const auto& feature : features_) {
    dispatcher_->end_own_changes();
    feature->tick();
  }
  dispatcher_->end_own_changes();
  keyspace_.reclaim(kReclaimsPerTick);
  if (trim_due_ && *trim_due_ <= std::chrono::steady_clock::now()) {
    trim_due_.reset();
    heap_.trim();
  }
  heap_.give_back(kBytesGivenBackPerTick);
}

void Engine::settle() {
  Session* const current = dispatcher().exchange_current(nullptr);
  do {
    tick();
  } while (!stopped_ && admission_.expires_unprompted() &&
           keyspace_.earliest_timer() <= clock_.now());
  for (const auto& feature : features_) feature->settle();
  dispatcher().exchange_current(current);
}

}  // namespace inlay::detail
