#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace inlay::detail {

// The lock that makes commands run one at a time. Taking and leaving it uncontended are one atomic
// operation each. Contended, it passes straight to the thread that has waited longest, so one that
// keeps coming back starves nobody.
class CommandLock {
 public:
  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }
  void unlock() noexcept {
    State expected = State::held;
    if (!state_.compare_exchange_strong(expected, State::free, std::memory_order_release)) {
      hand_over();
    }
  }

 private:
  enum class State : std::uint8_t { free, held, queued };
  struct Waiter;

  bool try_lock() noexcept {
    State expected = State::free;
    return state_.compare_exchange_strong(expected, State::held, std::memory_order_acquire);
  }
  [[gnu::noinline]] void lock_contended() noexcept;
  [[gnu::noinline]] void hand_over() noexcept;

  std::atomic<State> state_ = State::free;
  std::mutex queue_mutex_;
  Waiter* first_ = nullptr;
  Waiter* last_ = nullptr;
};

}  // namespace inlay::detail
