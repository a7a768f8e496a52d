#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <vector>

#include "client/waits/task.hpp"
#include "platform/quiet_thread.hpp"

namespace inlay {
namespace {

using detail::Waiting;

enum class WaitId : std::uint64_t {};

struct AddedWait {
  WaitId id{};
  detail::OwnedTask task;
  std::function<void(detail::OwnedTask)> done;
  std::stop_token stop;
  detail::Wake wake;
  std::optional<std::stop_callback<detail::Wake>> on_stop;
};

// What other threads hand to a Waiter's. Nothing else is locked while its mutex is held.
struct WaiterInbox {
  void wake(WaitId id) noexcept {
    try {
      const std::lock_guard lock(mutex);
      woken.push_back(id);
    } catch (const std::bad_alloc&) {
      has_missed_wake = true;
    }
    wakeup.signal();
  }

  detail::Wakeup wakeup;
  std::atomic<bool> has_missed_wake = false;
  std::mutex mutex;
  std::vector<std::unique_ptr<AddedWait>> added;
  std::vector<WaitId> woken;
  std::uint64_t last_id = 0;
  bool is_closing = false;
};

}  // namespace

class Waiter::Loop : public std::enable_shared_from_this<Loop> {
 public:
  bool is_inherited() const { return home_.is_forked(); }

  void add(std::unique_ptr<AddedWait> wait) {
    const std::lock_guard lock(inbox_->mutex);
    if (inbox_->is_closing) throw UsageError("this Waiter is being destroyed");
    if (!thread_.joinable()) {
      thread_ = detail::start_quiet_thread([self = shared_from_this()] { self->run(); });
    }
    wait->id = WaitId{++inbox_->last_id};
    wait->wake = [inbox = inbox_, id = wait->id] { inbox->wake(id); };
    inbox_->added.push_back(std::move(wait));
    if (inbox_->added.size() == 1) inbox_->wakeup.signal();
  }

  void close() {
    {
      const std::lock_guard lock(inbox_->mutex);
      inbox_->is_closing = true;
    }
    if (!thread_.joinable()) return;
    inbox_->wakeup.signal();
    // A `done` may destroy its own Waiter.
    thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
  }

 private:
  void run() noexcept {
    for (bool is_closing = false; !is_closing || !waits_.empty();) {
      try {
        is_closing = take_steps();
        if (!is_closing) poll();
      } catch (const std::exception&) {
        // Out of memory. Every wait is looked at again.
        inbox_->has_missed_wake = true;
      }
    }
  }

  // True if the Waiter is being destroyed.
  bool take_steps() {
    inbox_->wakeup.clear();
    std::unique_lock lock(inbox_->mutex);
    std::vector<std::unique_ptr<AddedWait>> added = std::exchange(inbox_->added, {});
    std::vector<WaitId> woken = std::exchange(inbox_->woken, {});
    const bool is_closing = inbox_->is_closing;
    lock.unlock();

    if (inbox_->has_missed_wake.exchange(false) || is_closing) {
      for (const auto& entry : waits_) woken.push_back(entry.first);
    }
    for (std::unique_ptr<AddedWait>& wait : added) {
      wait->on_stop.emplace(wait->stop, wait->wake);
      woken.push_back(wait->id);
      waits_.emplace(woken.back(), std::move(wait));
    }
    for (const WaitId id : woken) step(id, is_closing);
    return is_closing;
  }

  void step(WaitId id, bool is_closing) {
    const auto found = waits_.find(id);
    if (found == waits_.end()) return;
    AddedWait& wait = *found->second;
    polled_.erase(id);
    const bool cancel = is_closing || wait.stop.stop_requested();
    if (const auto next =
            wait.task->step(cancel ? Waiting::cancel : Waiting::not_at_all, wait.wake)) {
      if (next->descriptor >= 0 || next->deadline) polled_.emplace(id, *next);
      return;
    }
    try {
      wait.done(std::move(wait.task));
    } catch (...) {
      // There is nobody to pass it to.
    }
    waits_.erase(found);
  }

  // Sleeps until there is something to do.
  void poll() {
    std::vector<int> descriptors = {inbox_->wakeup.descriptor()};
    detail::RealDeadline deadline;
    for (const auto& [id, next] : polled_) {
      descriptors.push_back(next.descriptor);
      deadline = detail::earliest(deadline, next.deadline);
    }
    const std::vector<bool> ready = detail::wait_until_readable(descriptors, deadline);
    const std::lock_guard lock(inbox_->mutex);
    std::size_t index = 0;
    for (const auto& [id, next] : polled_) {
      if (ready[++index] || detail::has_passed(next.deadline)) inbox_->woken.push_back(id);
    }
  }

  detail::HomeProcess home_;
  std::shared_ptr<WaiterInbox> inbox_ = std::make_shared<WaiterInbox>();
  std::thread thread_;
  // These are the thread's. A wait on an in-process server is not polled, and costs nothing until
  // it is woken.
  std::unordered_map<WaitId, std::unique_ptr<AddedWait>> waits_;
  std::map<WaitId, detail::PollTarget> polled_;
};

Waiter::Waiter() try : loop_(std::make_shared<Loop>()) {
} catch (const std::system_error& error) {
  throw Error(std::string("cannot make a Waiter: ") + error.what());
}

// In a forked child, the reference that the parent's thread holds keeps the loop from being
// destroyed.
Waiter::~Waiter() {
  if (!loop_->is_inherited()) loop_->close();
}

void Waiter::add_task(detail::OwnedTask task, std::function<void(detail::OwnedTask)> done,
                      std::stop_token stop) {
  if (!task) throw UsageError("this wait has been moved from, or has given its value");
  if (loop_->is_inherited() || task->is_inherited()) {
    throw UsageError("a forked child cannot use its parent's Waiter or waits");
  }
  if (task->needs_callers_thread) {
    throw UsageError("a lock that is taken on another thread needs its owner to be the object");
  }
  auto wait = std::make_unique<AddedWait>();
  wait->task = std::move(task);
  wait->done = std::move(done);
  wait->stop = std::move(stop);
  loop_->add(std::move(wait));
}

}  // namespace inlay
