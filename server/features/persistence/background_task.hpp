#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

#include "platform/quiet_thread.hpp"

namespace inlay::detail {

// Runs one function on its own thread, which the destructor joins. One thread at a time
// may use the object.
class BackgroundTask {
 public:
  // The thread calls `on_finished` last. That must not throw.
  BackgroundTask(std::function<void()> work, std::function<void()> on_finished)
      : thread_(start_quiet_thread(
            [this, work = std::move(work), on_finished = std::move(on_finished)] {
              try {
                work();
              } catch (...) {
                failure_ = std::current_exception();
              }
              finished_ = true;
              on_finished();
            })) {}
  BackgroundTask(const BackgroundTask&) = delete;
  BackgroundTask& operator=(const BackgroundTask&) = delete;
  ~BackgroundTask() { wait(); }

  bool finished() const { return finished_; }
  void wait() {
    if (thread_.joinable()) thread_.join();
  }
  // Waits, and throws what the work threw.
  void check() {
    wait();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::exception_ptr failure_;
  std::atomic<bool> finished_ = false;
  std::thread thread_;
};

}  // namespace inlay::detail
