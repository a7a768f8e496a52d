#include "server/core/callbacks.hpp"

#include <utility>

namespace inlay::detail {

void Callbacks::add(std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(callback));
  pending_.store(true, std::memory_order_relaxed);
}

void Callbacks::run_pending() noexcept {
  std::unique_lock lock(mutex_);
  if (std::exchange(running_, true)) return;
  while (!queue_.empty()) {
    const std::function<void()> callback = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      callback();
    } catch (...) {
      // The application's callback threw, and there is no caller to report that to.
    }
    lock.lock();
  }
  pending_.store(false, std::memory_order_relaxed);
  running_ = false;
}

}  // namespace inlay::detail
