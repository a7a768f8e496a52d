#include "server/core/command_lock.hpp"

#include <condition_variable>

namespace inlay::detail {

struct CommandLock::Waiter {
  std::condition_variable wakeup;
  bool admitted = false;
  Waiter* next = nullptr;
};

void CommandLock::lock_contended() noexcept {
  // Most commands end sooner than a thread can be put to sleep.
  constexpr int kSpins = 2000;
  for (int spin = 0; spin < kSpins; ++spin) {
    const State state = state_.load(std::memory_order_relaxed);
    if (state == State::free && try_lock()) return;
  }

  std::unique_lock queue(queue_mutex_);
  while (true) {
    if (try_lock()) return;
    State state = State::held;
    if (state_.compare_exchange_strong(state, State::queued) || state == State::queued) break;
  }
  Waiter waiter;
  (last_ != nullptr ? last_->next : first_) = &waiter;
  last_ = &waiter;
  waiter.wakeup.wait(queue, [&] { return waiter.admitted; });
}

void CommandLock::hand_over() noexcept {
  const std::lock_guard queue(queue_mutex_);
  Waiter* waiter = first_;
  first_ = waiter->next;
  if (first_ == nullptr) {
    last_ = nullptr;
    state_.store(State::held, std::memory_order_relaxed);
  }
  waiter->admitted = true;
  waiter->wakeup.notify_one();
}

}  // namespace inlay::detail
