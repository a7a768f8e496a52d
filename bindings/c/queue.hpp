#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "bindings/c/object.hpp"
#include "inlay/server.hpp"
#include "platform/home_process.hpp"
#include "platform/wakeup.hpp"

namespace inlay::c {

// Runs submitted requests, and brings their results, log lines and lost locks to the host.
class Queue final : public Object {
 public:
  Queue(inlay_callback callback, void* context) : callback_(callback), context_(context) {}

  // For a server's `log` and a lock's `on_lost`, from the options that name a queue and a tag. They
  // are empty if there is no queue, and do nothing once it is freed.
  static std::function<void(LogLevel, std::string_view)> read_log(OptionList& options);
  static std::function<void()> read_on_lost(OptionList& options);

  std::optional<Outcome> invoke(const Request& /*request*/) override { return std::nullopt; }
  void on_free() override;

  void submit(Pending<Value> request, std::stop_token stop, std::uint64_t tag);
  // Null if none comes in time.
  inlay_result* next(detail::RealDeadline deadline);
  int descriptor();

 private:
  // A request that is over, or else a notice.
  struct Event {
    inlay_result* to_result() noexcept;

    std::uint64_t tag = 0;
    std::optional<Pending<Value>> request{};
    int code = INLAY_ERROR_NONE;
    LogLevel level{};
    std::string text{};
  };
  using Notify = std::function<void(Event)>;

  static Notify read_queue(OptionList& options, std::string_view name);
  // Throws UsageError unless the host may use it.
  std::unique_lock<std::mutex> lock_open();
  std::unique_lock<std::mutex> lock_polled();
  void notify(Event event);
  void deliver(Event event);
  Waiter& waiter();

  inlay_callback callback_;
  void* context_;
  detail::HomeProcess home_;
  detail::Wakeup has_events_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // Null until it is needed.
  std::unique_ptr<Waiter> waiter_;
  std::deque<Event> events_;
  std::size_t unread_lines_ = 0;
  // Once it is freed it takes nothing new, and once it is closed it delivers nothing.
  bool is_freed_ = false;
  bool is_closed_ = false;
};

}  // namespace inlay::c
