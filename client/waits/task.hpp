#pragma once

// Waits as steps, which a Pending or a Waiter takes.

#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <variant>

#include "client/transport.hpp"
#include "inlay/pending.hpp"
#include "platform/home_process.hpp"
#include "platform/wakeup.hpp"

namespace inlay::detail {

// A step's result: when to take the next, or the value.
template <class T>
using Progress = std::variant<PollTarget, T>;

// What is behind a Pending. Used by one thread at a time.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  // None once it is over, which it is after Waiting::cancel. Only the first step may be
  // Waiting::until_done. A step may come before it is due. With an empty `wake`, the result does
  // not say when the next is due.
  std::optional<PollTarget> step(Waiting waiting, const Wake& wake) noexcept;
  // Takes steps on this thread. False if the deadline comes first.
  bool run(RealDeadline deadline, const std::stop_token& stop);

  bool is_inherited() const { return home_.is_forked(); }
  // Its value belongs to the thread that starts it, so a Waiter must not.
  bool needs_callers_thread = false;
  std::exception_ptr error;

 private:
  virtual std::optional<PollTarget> advance(Waiting waiting, const Wake& wake) = 0;
  // Gives back what the steps held, such as a connection.
  virtual void release() noexcept = 0;

  HomeProcess home_;
  bool is_started_ = false;
  bool is_over_ = false;
  std::shared_ptr<Wakeup> wakeup_;
};

struct PendingAccess {
  template <class T>
  static Pending<T> make(OwnedTask task, std::optional<T>* value) {
    return {std::move(task), value};
  }
  template <class T>
  static Task& task(Pending<T>& pending) {
    return *pending.task_;
  }
};

// `step(Waiting, const Wake&)` gives a Progress<T>. It is not called with Waiting::cancel at first.
template <class T, class Step>
Pending<T> make_pending(Step step) {
  class Steps final : public Task {
   public:
    explicit Steps(Step&& given) : step_(std::move(given)) {}

    std::optional<T> value;

   private:
    std::optional<PollTarget> advance(Waiting waiting, const Wake& wake) override {
      Progress<T> progress = (*step_)(waiting, wake);
      if (progress.index() == 0) return std::get<0>(progress);
      value.emplace(std::get<1>(std::move(progress)));
      return std::nullopt;
    }
    void release() noexcept override { step_.reset(); }

    std::optional<Step> step_;
  };
  auto* const task = new Steps(std::move(step));
  return PendingAccess::make(OwnedTask(task), &task->value);
}

// One step of a wait that is part of another.
template <class T>
Progress<T> step_pending(Pending<T>& pending, Waiting waiting, const Wake& wake) {
  if (const auto next = PendingAccess::task(pending).step(waiting, wake)) return *next;
  return pending.get();
}

// The same wait, whose value is passed through `finish`. The wait is destroyed before `finish` is,
// which may therefore own what the wait borrows.
template <class T, class Finish>
auto then(Pending<T> pending, Finish finish) {
  using Result = std::invoke_result_t<Finish&, T>;
  struct Steps {
    Progress<Result> operator()(Waiting waiting, const Wake& wake) {
      Progress<T> progress = step_pending(first, waiting, wake);
      if (progress.index() == 0) return std::get<0>(progress);
      return last(std::get<1>(std::move(progress)));
    }

    Finish last;
    Pending<T> first;
  };
  return make_pending<Result>(Steps{std::move(finish), std::move(pending)});
}

}  // namespace inlay::detail
