#include "bindings/c/queue.hpp"

#include <utility>

#include "bindings/c/result.hpp"

namespace inlay::c {
namespace {

constexpr std::size_t kMaxUnreadLines = 10'000;

}  // namespace

inlay_result* Queue::Event::to_result() noexcept try {
  if (request) return value_result(request->get(), tag);
  inlay_result* const result = text_result(code, text, tag);
  if (result->code == code) result->level = static_cast<std::int32_t>(level);
  return result;
} catch (...) {
  return failure_result(tag);
}

Queue::Notify Queue::read_queue(OptionList& options, std::string_view name) {
  std::int64_t handle = 0;
  std::int64_t tag = 0;
  options.read(name, handle);
  options.read("tag", tag);
  if (handle == 0) return {};
  return [weak = std::weak_ptr(object_of<Queue>(static_cast<inlay_handle>(handle), "the queue")),
          tag](Event event) {
    event.tag = static_cast<std::uint64_t>(tag);
    if (const std::shared_ptr<Queue> queue = weak.lock()) queue->notify(std::move(event));
  };
}

std::function<void(LogLevel, std::string_view)> Queue::read_log(OptionList& options) {
  Notify send = read_queue(options, "log");
  if (!send) return {};
  return [send = std::move(send)](LogLevel level, std::string_view line) {
    send({.code = INLAY_RESULT_LOG, .level = level, .text = std::string(line)});
  };
}

std::function<void()> Queue::read_on_lost(OptionList& options) {
  Notify send = read_queue(options, "on_lost");
  if (!send) return {};
  return [send = std::move(send)] { send({.code = INLAY_RESULT_LOCK_LOST}); };
}

void Queue::on_free() {
  if (home_.is_forked()) {
    // A thread of the parent may have been changing it, so it is never destroyed.
    [[maybe_unused]] const auto* const leaked = new std::shared_ptr(shared_from_this());
    return;
  }
  std::unique_lock lock(mutex_);
  is_freed_ = true;
  changed_.notify_all();
  std::unique_ptr<Waiter> ending = std::move(waiter_);
  lock.unlock();
  ending.reset();

  lock.lock();
  is_closed_ = true;
  // Their values may release permits, which must not happen under the mutex.
  const std::deque<Event> unread = std::exchange(events_, {});
  lock.unlock();
}

std::unique_lock<std::mutex> Queue::lock_open() {
  if (home_.is_forked()) throw UsageError("a forked child cannot use its parent's queue");
  std::unique_lock lock(mutex_);
  if (is_freed_) throw_bad_handle("the queue");
  return lock;
}

std::unique_lock<std::mutex> Queue::lock_polled() {
  if (callback_ != nullptr) throw UsageError("this queue gives its results to its callback");
  return lock_open();
}

Waiter& Queue::waiter() {
  if (!waiter_) waiter_ = std::make_unique<Waiter>();
  return *waiter_;
}

void Queue::submit(Pending<Value> request, std::stop_token stop, std::uint64_t tag) {
  const auto lock = lock_open();
  waiter().add(
      std::move(request),
      [this, self = shared_from_this(), tag](Pending<Value> done) {
        deliver({.tag = tag, .request = std::move(done)});
      },
      std::move(stop));
}

void Queue::notify(Event event) {
  if (home_.is_forked()) return;
  std::unique_lock lock(mutex_);
  const bool is_line = event.code == INLAY_RESULT_LOG;
  if (is_freed_ || (is_line && unread_lines_ == kMaxUnreadLines)) return;
  if (is_line) ++unread_lines_;
  if (callback_ == nullptr) {
    lock.unlock();
    return deliver(std::move(event));
  }
  // An empty wait takes it to the queue's thread.
  const auto nothing = [](detail::Waiting, const detail::Wake&) { return true; };
  waiter().add(detail::make_pending<bool>(nothing),
               [this, self = shared_from_this(), notice = std::move(event)](
                   const Pending<bool>&) mutable { deliver(std::move(notice)); });
}

void Queue::deliver(Event event) {
  std::unique_lock lock(mutex_);
  if (is_closed_) return;
  if (callback_ == nullptr) {
    events_.push_back(std::move(event));
    if (events_.size() == 1) has_events_.signal();
    changed_.notify_one();
    return;
  }
  if (event.code == INLAY_RESULT_LOG) --unread_lines_;
  lock.unlock();
  inlay_result* const result = event.to_result();
  callback_(context_, result);
  inlay_result_free(result);
}

inlay_result* Queue::next(detail::RealDeadline deadline) {
  std::unique_lock lock = lock_polled();
  const auto has_news = [this] { return is_freed_ || !events_.empty(); };
  if (!deadline) {
    changed_.wait(lock, has_news);
  } else if (!changed_.wait_until(lock, *deadline, has_news)) {
    return nullptr;
  }
  if (is_freed_) throw_bad_handle("the queue");
  Event event = std::move(events_.front());
  events_.pop_front();
  if (events_.empty()) has_events_.clear();
  if (event.code == INLAY_RESULT_LOG) --unread_lines_;
  lock.unlock();
  return event.to_result();
}

int Queue::descriptor() {
  const auto lock = lock_polled();
  return has_events_.descriptor();
}

}  // namespace inlay::c
