#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

namespace inlay::detail {

// Calls to the host's own code, queued so that they run outside the command lock, in order and one
// at a time. What they throw is dropped. Any thread may use it.
class Callbacks {
 public:
  void add(std::function<void()> callback);
  // Without the command lock. Returns at once if another call is running them.
  void run() noexcept {
    if (pending_.load(std::memory_order_relaxed)) run_pending();
  }

 private:
  [[gnu::noinline]] void run_pending() noexcept;

  std::atomic<bool> pending_ = false;
  std::mutex mutex_;
  std::deque<std::function<void()>> queue_;
  bool running_ = false;
};

}  // namespace inlay::detail
