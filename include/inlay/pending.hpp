#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "inlay/error.hpp"

namespace inlay {

// A timeout that never passes.
inline constexpr std::chrono::milliseconds kForever = std::chrono::milliseconds::max();

namespace detail {

class Task;
struct PendingAccess;

struct INLAY_API CancelAndDelete {
  void operator()(Task* task) const noexcept;
};
using OwnedTask = std::unique_ptr<Task, CancelAndDelete>;

INLAY_API bool run_task(Task* task, std::chrono::milliseconds timeout, const std::stop_token& stop);
// Throws the task's error, if it has one.
INLAY_API void finish_task(Task* task, const std::stop_token& stop);

}  // namespace detail

// A wait that holds no thread, such as for a job or a lock. It starts and advances in `wait_for` or
// `get`, or on a Waiter. The recipe or client that made it must outlive it, and a client serves
// nothing else until it is over. Destroying it cancels the wait and drops any value. Used by one
// thread at a time.
template <class T>
class [[nodiscard]] Pending {
 public:
  // Waits up to `timeout` of real time, and says whether it is over. Zero only looks.
  bool wait_for(std::chrono::milliseconds timeout, const std::stop_token& stop = {}) {
    return detail::run_task(task_.get(), timeout, stop);
  }

  // Waits until it is over, and gives the value or throws, once. A request to stop ends the wait
  // with Cancelled, unless the value has come first.
  T get(const std::stop_token& stop = {}) {
    const detail::OwnedTask task = std::move(task_);
    detail::finish_task(task.get(), stop);
    return std::move(**value_);
  }

 private:
  friend class Waiter;
  friend struct detail::PendingAccess;

  Pending(detail::OwnedTask task, std::optional<T>* value)
      : task_(std::move(task)), value_(value) {}

  detail::OwnedTask task_;
  // Within the task.
  std::optional<T>* value_;
};

// Runs any number of waits on one thread of its own, for a program with an event loop. They start
// in the order in which they were added. Any thread may use it, but not a forked child.
class INLAY_API Waiter {
 public:
  Waiter();
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  // Cancels the waits that are left, and calls their `done`.
  ~Waiter();

  // Calls `done(Pending<T>)` once the wait is over, so that its `get` returns at once. `done` runs
  // on the Waiter's thread, and should only pass the result on. What it throws is dropped.
  template <class T, class Done>
  void add(Pending<T> pending, Done done, std::stop_token stop = {}) {
    add_task(
        std::move(pending.task_),
        [value = pending.value_, kept = std::make_shared<Done>(std::move(done))](
            detail::OwnedTask task) { (*kept)(Pending<T>(std::move(task), value)); },
        std::move(stop));
  }

 private:
  class Loop;

  void add_task(detail::OwnedTask task, std::function<void(detail::OwnedTask)> done,
                std::stop_token stop);

  std::shared_ptr<Loop> loop_;
};

}  // namespace inlay
