#include "client/waits/task.hpp"

#include <array>

namespace inlay::detail {
namespace {

Task& usable(Task* task) {
  if (task == nullptr) throw UsageError("this wait has been moved from, or has given its value");
  if (task->is_inherited()) throw UsageError("a forked child cannot go on with its parent's wait");
  return *task;
}

}  // namespace

std::optional<PollTarget> Task::step(Waiting waiting, const Wake& wake) noexcept {
  if (is_over_) return std::nullopt;
  try {
    if (!std::exchange(is_started_, true) && waiting == Waiting::cancel) throw Cancelled();
    if (const std::optional<PollTarget> next = advance(waiting, wake)) {
      if (waiting == Waiting::cancel) throw Cancelled();
      return next;
    }
  } catch (...) {
    error = std::current_exception();
  }
  is_over_ = true;
  release();
  return std::nullopt;
}

bool Task::run(RealDeadline deadline, const std::stop_token& stop) {
  const auto mode = [&] { return stop.stop_requested() ? Waiting::cancel : Waiting::not_at_all; };
  // Most calls end here, and need no descriptor.
  if (!is_started_) step(deadline || stop.stop_possible() ? mode() : Waiting::until_done, {});
  if (is_over_) return true;

  if (!wakeup_) wakeup_ = std::make_shared<Wakeup>();
  const Wake wake = [wakeup = wakeup_] { wakeup->signal(); };
  const std::stop_callback on_stop(stop, wake);
  for (;;) {
    wakeup_->clear();
    const std::optional<PollTarget> next = step(mode(), wake);
    if (!next) return true;
    if (has_passed(deadline)) return false;
    wait_until_readable(std::array{wakeup_->descriptor(), next->descriptor},
                        earliest(deadline, next->deadline));
  }
}

void CancelAndDelete::operator()(Task* task) const noexcept {
  if (task->is_inherited()) return;
  task->step(Waiting::cancel, {});
  delete task;
}

bool run_task(Task* task, std::chrono::milliseconds timeout, const std::stop_token& stop) {
  return usable(task).run(timeout == kForever ? RealDeadline() : real_time_in(timeout), stop);
}

void finish_task(Task* task, const std::stop_token& stop) {
  usable(task).run(std::nullopt, stop);
  if (task->error) std::rethrow_exception(task->error);
}

}  // namespace inlay::detail
