// The reactor on epoll. A descriptor is edge-triggered and stays registered, so that a request
// costs no system call but its read and its write. Asio cannot do that: it does not tell of a
// hang-up that comes with the last bytes, so each of its waits has the kernel look again.

#include "platform/reactor.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <deque>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/quiet_thread.hpp"
#include "platform/wakeup.hpp"

namespace inlay::detail {
namespace {

constexpr std::uint32_t kBroken = EPOLLERR | EPOLLHUP;
// A read stops short of an end or of urgent data, and no later edge tells of what it has left.
constexpr std::uint32_t kStopsReadsShort = kBroken | EPOLLRDHUP | EPOLLPRI;

int checked_call(int result, const char* name) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), name);
  return result;
}

// What is known of one descriptor, and who waits on it.
struct DescriptorWaits {
  std::shared_ptr<Watcher> reader;
  std::shared_ptr<Watcher> writer;
  bool is_registered = false;
  bool wants_writable = false;  // As the kernel was last told.
  bool is_drained = false;      // The next byte will make an edge.
  bool may_stop_short = false;
};

struct PendingTimer {
  Reactor::Time when = Reactor::Time::max();
  std::function<void()> on_due;
};

}  // namespace

struct Reactor::State {
  explicit State(std::function<void()> signal_handler) : on_signal(std::move(signal_handler)) {
    // Each write to the one and each expiry of the other is an edge, so neither is ever read.
    for (const int own : {wakeup.descriptor(), alarm.get()}) {
      checked_call(control(EPOLL_CTL_ADD, own, EPOLLIN), "epoll_ctl");
    }
  }

  // A watcher owns its Watch, which takes the mutex as it ends.
  ~State() {
    resumed.clear();
    while (!watched.empty()) {
      const DescriptorWaits last = std::move(*watched.begin()->second);
      watched.erase(watched.begin());
    }
  }

  int control(int operation, int descriptor, std::uint32_t wanted) const {
    epoll_event event{.events = wanted | EPOLLET, .data = {.fd = descriptor}};
    return ::epoll_ctl(poller.get(), operation, descriptor, &event);
  }

  bool is_own_thread() const { return running_on == std::this_thread::get_id(); }

  void wake() const noexcept {
    if (!is_own_thread()) wakeup.signal();
  }

  void run() noexcept {
    running_on = std::this_thread::get_id();
    while (!stopped) take_turn(!signalled && resumed_count == 0);
    running_on = std::thread::id();
  }

  // A callback may take a turn of its own, which goes on with the events that are left.
  void take_turn(bool may_sleep) noexcept {
    if (next_event == event_count) {
      next_event = 0;
      event_count = static_cast<std::size_t>(
          std::max(0, ::epoll_wait(poller.get(), events.data(), kMostEvents, may_sleep ? -1 : 0)));
    }
    while (next_event < event_count && !stopped) {
      const epoll_event event = events[next_event++];
      event.data.fd == alarm.get() ? fire_timers() : serve(event.data.fd, event.events);
    }
    for (std::size_t left = resumed_count; left > 0 && resumed_count > 0 && !stopped; --left) {
      take_resumed()->on_ready(Readiness::resumed);
    }
    // An exchange, so that all that the merged signallers did before is seen.
    if (signalled && !stopped && signalled.exchange(false)) on_signal();
  }

  // The descriptor may have been closed since the event, or even be another's by now.
  void serve(int descriptor, std::uint32_t happened) noexcept {
    std::shared_ptr<Watcher> reader;
    std::shared_ptr<Watcher> writer;
    {
      const std::lock_guard lock(mutex);
      const auto found = watched.find(descriptor);
      if (found == watched.end()) return;
      DescriptorWaits& waits = *found->second;
      waits.is_drained = false;
      waits.may_stop_short |= (happened & kStopsReadsShort) != 0;
      if ((happened & (EPOLLIN | kBroken)) != 0) reader = std::move(waits.reader);
      if ((happened & (EPOLLOUT | kBroken)) != 0) writer = std::move(waits.writer);
    }
    if (reader) reader->on_ready(Readiness::readable);
    if (writer) writer->on_ready(Readiness::writable);
  }

  std::shared_ptr<Watcher> take_resumed() noexcept {
    const std::lock_guard lock(mutex);
    std::shared_ptr<Watcher> first = std::move(resumed.front());
    resumed.pop_front();
    --resumed_count;
    return first;
  }

  void fire_timers() noexcept {
    const Time now = std::chrono::steady_clock::now();
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add a timer
    for (std::size_t i = 0; i < timers.size(); ++i) {
      if (timers[i]->when > now) continue;
      timers[i]->when = Time::max();
      timers[i]->on_due();
    }
    alarm_time = Time::min();
    set_alarm();
  }

  void set_alarm() noexcept {
    using namespace std::chrono_literals;
    Time earliest = Time::max();
    for (const PendingTimer* timer : timers) earliest = std::min(earliest, timer->when);
    if (std::exchange(alarm_time, earliest) == earliest) return;
    // The steady clock is CLOCK_MONOTONIC. A time of zero turns the alarm off.
    const std::chrono::nanoseconds time =
        earliest == Time::max() ? 0ns : std::max(1ns, earliest.time_since_epoch());
    const itimerspec setting{.it_value = {.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()}};
    ::timerfd_settime(alarm.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }

  static constexpr int kMostEvents = 128;

  const std::function<void()> on_signal;
  const Descriptor poller{checked_call(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  const Descriptor alarm{
      checked_call(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create")};
  const Wakeup wakeup;
  std::atomic<bool> signalled = false;
  std::atomic<bool> stopped = false;
  std::atomic<std::thread::id> running_on;
  std::thread thread;

  // Guards these and each DescriptorWaits. No watcher is called or destroyed under it.
  std::mutex mutex;
  std::unordered_map<int, DescriptorWaits*> watched;
  std::deque<std::shared_ptr<Watcher>> resumed;
  std::atomic<std::size_t> resumed_count = 0;

  // For the reactor's thread.
  std::array<epoll_event, kMostEvents> events{};
  std::size_t event_count = 0;
  std::size_t next_event = 0;
  std::vector<PendingTimer*> timers;
  Time alarm_time = Time::max();
};

Reactor::Reactor(std::function<void()> on_signal)
    : state_(std::make_unique<State>(std::move(on_signal))) {
  state_->thread = start_quiet_thread([&state = *state_] { state.run(); });
}

Reactor::~Reactor() { stop(); }

void Reactor::signal() noexcept {
  if (!state_->signalled.exchange(true)) state_->wake();
}

void Reactor::stop() noexcept {
  if (state_->stopped.exchange(true)) return;
  state_->wake();
  state_->thread.join();
}

bool Reactor::is_own_thread() const { return state_->is_own_thread(); }

void Reactor::resume_later(std::shared_ptr<Watcher> watcher) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->resumed.push_back(std::move(watcher));
    ++state_->resumed_count;
  }
  state_->wake();
}

void Reactor::poll() noexcept { state_->take_turn(false); }

struct Reactor::Watch::Registration {
  State& state;
  int descriptor;
  DescriptorWaits waits;
};

Reactor::Watch::Watch(Reactor& reactor, int descriptor)
    : registration_(new Registration{.state = *reactor.state_, .descriptor = descriptor}) {
  State& state = registration_->state;
  const std::lock_guard lock(state.mutex);
  state.watched.emplace(descriptor, &registration_->waits);
}

// Closing the descriptor would not do, since a forked child may hold a copy.
Reactor::Watch::~Watch() {
  auto& [state, descriptor, waits] = *registration_;
  const std::lock_guard lock(state.mutex);
  state.watched.erase(descriptor);
  if (waits.is_registered) state.control(EPOLL_CTL_DEL, descriptor, 0);
}

void Reactor::Watch::await(Readiness readiness, std::shared_ptr<Watcher> watcher) {
  auto& [state, descriptor, waits] = *registration_;
  const std::lock_guard lock(state.mutex);
  const bool wants_writable = readiness == Readiness::writable || waits.writer != nullptr;
  if (readiness == Readiness::writable || !waits.is_drained || !waits.is_registered ||
      wants_writable != waits.wants_writable) {
    // This has the kernel look again, and make an edge of what is ready.
    const std::uint32_t wanted = EPOLLIN | kStopsReadsShort | (wants_writable ? EPOLLOUT : 0U);
    // It fails only for want of memory, or at the limit that the system sets on that.
    if (state.control(waits.is_registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, descriptor, wanted) <
        0) {
      throw std::bad_alloc();
    }
    waits.is_registered = true;
    waits.wants_writable = wants_writable;
  }
  (readiness == Readiness::readable ? waits.reader : waits.writer).swap(watcher);
}

// Only the reactor's thread touches these once the descriptor has been ready.
void Reactor::Watch::note_drained() noexcept {
  registration_->waits.is_drained = !registration_->waits.may_stop_short;
}

struct Reactor::Timer::Alarm {
  State& state;
  PendingTimer pending;
  bool is_listed = false;
};

Reactor::Timer::Timer(Reactor& reactor, std::function<void()> on_due)
    : alarm_(new Alarm{.state = *reactor.state_, .pending = {.on_due = std::move(on_due)}}) {}

Reactor::Timer::~Timer() {
  if (alarm_->is_listed) std::erase(alarm_->state.timers, &alarm_->pending);
}

void Reactor::Timer::set(Time when) {
  auto& [state, pending, is_listed] = *alarm_;
  if (when == pending.when) return;
  if (!is_listed) state.timers.push_back(&pending);
  is_listed = true;
  pending.when = when;
  state.set_alarm();
}

Reactor::Time Reactor::Timer::when() const { return alarm_->pending.when; }

}  // namespace inlay::detail
