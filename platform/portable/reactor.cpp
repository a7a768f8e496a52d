// The reactor on Asio.

#include "platform/reactor.hpp"

#include <array>
#include <asio/basic_waitable_timer.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/basic_stream_descriptor.hpp>
#include <asio/post.hpp>
#include <atomic>
#include <cstddef>
#include <thread>
#include <utility>

#include "platform/quiet_thread.hpp"

namespace inlay::detail {
namespace {

using Executor = asio::io_context::executor_type;
using SteadyClock = std::chrono::steady_clock;
using SteadyTimer =
    asio::basic_waitable_timer<SteadyClock, asio::wait_traits<SteadyClock>, Executor>;

struct HandlerMemory {
  alignas(std::max_align_t) std::array<std::byte, 256> bytes;
};

// Hands out the same memory each time, for a handler of which only one is ever queued. Asio
// releases a handler's memory before it runs it.
template <class T>
struct ReusingAllocator {
  using value_type = T;

  explicit ReusingAllocator(HandlerMemory* memory) : block(memory) {}
  template <class Other>
  ReusingAllocator(const ReusingAllocator<Other>& other) : block(other.block) {}

  T* allocate(std::size_t) const {
    static_assert(sizeof(T) <= sizeof(HandlerMemory));
    return reinterpret_cast<T*>(block);
  }
  void deallocate(T*, std::size_t) const {}
  bool operator==(const ReusingAllocator&) const = default;

  HandlerMemory* block;
};

}  // namespace

struct Reactor::State {
  std::function<void()> on_signal;
  std::atomic<bool> signalled = false;
  HandlerMemory signal_memory;
  asio::io_context context{1};
  asio::executor_work_guard<Executor> keep_running{context.get_executor()};
  std::thread thread;
};

Reactor::Reactor(std::function<void()> on_signal) : state_(std::make_unique<State>()) {
  state_->on_signal = std::move(on_signal);
  // The first timer makes Asio open its descriptors, and here a failure can still be reported.
  const SteadyTimer first(state_->context.get_executor());
  state_->thread = start_quiet_thread([&context = state_->context] { context.run(); });
}

Reactor::~Reactor() { stop(); }

void Reactor::signal() noexcept {
  struct Handler {
    using allocator_type = ReusingAllocator<void>;
    allocator_type get_allocator() const { return allocator_type(&state->signal_memory); }
    void operator()() const {
      // An exchange, so that all that the merged signallers did before is seen.
      state->signalled.exchange(false);
      state->on_signal();
    }
    State* state;
  };
  if (!state_->signalled.exchange(true)) asio::post(state_->context, Handler{state_.get()});
}

void Reactor::stop() noexcept {
  state_->context.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

bool Reactor::is_own_thread() const {
  return state_->context.get_executor().running_in_this_thread();
}

void Reactor::resume_later(std::shared_ptr<Watcher> watcher) {
  asio::post(state_->context, [self = std::move(watcher)] { self->on_ready(Readiness::resumed); });
}

void Reactor::poll() noexcept {
  constexpr int kMostCallbacks = 256;
  for (int count = 0; count < kMostCallbacks && state_->context.poll_one() > 0;) ++count;
}

struct Reactor::Watch::Registration : asio::posix::basic_stream_descriptor<Executor> {
  using basic_stream_descriptor::basic_stream_descriptor;
};

Reactor::Watch::Watch(Reactor& reactor, int descriptor)
    : registration_(
          std::make_unique<Registration>(reactor.state_->context.get_executor(), descriptor)) {}

// Asio would close the descriptor.
Reactor::Watch::~Watch() { registration_->release(); }

void Reactor::Watch::await(Readiness readiness, std::shared_ptr<Watcher> watcher) {
  registration_->async_wait(
      readiness == Readiness::readable ? Registration::wait_read : Registration::wait_write,
      [readiness, self = std::move(watcher)](const std::error_code& error) {
        if (error != asio::error::operation_aborted) self->on_ready(readiness);
      });
}

// Asio looks at the descriptor again for each wait.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Reactor::Watch::note_drained() noexcept {}

struct Reactor::Timer::Alarm {
  SteadyTimer timer;
  std::function<void()> on_due;
  Time when = Time::max();
};

Reactor::Timer::Timer(Reactor& reactor, std::function<void()> on_due)
    : alarm_(new Alarm{SteadyTimer(reactor.state_->context.get_executor()), std::move(on_due)}) {}

Reactor::Timer::~Timer() = default;

void Reactor::Timer::set(Time when) {
  if (when == alarm_->when) return;
  alarm_->when = Time::max();
  alarm_->timer.expires_at(when);
  if (when == Time::max()) return;
  // A wait that was already over when it was replaced completes without an error.
  alarm_->timer.async_wait([this, when](const std::error_code& error) {
    if (error || when != alarm_->when) return;
    alarm_->when = Time::max();
    alarm_->on_due();
  });
  alarm_->when = when;
}

Reactor::Time Reactor::Timer::when() const { return alarm_->when; }

}  // namespace inlay::detail
