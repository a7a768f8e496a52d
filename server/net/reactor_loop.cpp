#include "server/net/reactor_loop.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include "platform/reactor.hpp"
#include "server/core/engine.hpp"
#include "server/net/connections.hpp"
#include "server/net/listeners.hpp"
#include "server/net/tls.hpp"

namespace inlay::detail {
namespace {

// What `wake` and `set_alarm` leave for the loop's thread.
struct Requests {
  std::atomic<bool> tick = false;
  std::atomic<RealTime> alarm = RealTime::max();
};

// All that exists only while the thread runs.
class RunningLoop {
 public:
  RunningLoop(Engine& engine, Requests& requests)
      : engine_(engine),
        requests_(requests),
        reactor_([this] { on_signal(); }),
        alarm_(reactor_, [this] { attend_to_requests(); }),
        connections_(engine, reactor_),
        listeners_(engine, reactor_, connections_) {}

  ~RunningLoop() { reactor_.stop(); }

  Reactor& reactor() { return reactor_; }
  Connections& connections() { return connections_; }
  Listeners& listeners() { return listeners_; }

 private:
  void on_signal() noexcept {
    connections_.serve_woken();
    listeners_.resume();
    attend_to_requests();
  }

  // At most one tick at a time, so that a long job's slices alternate with the clients.
  void attend_to_requests() noexcept {
    RealTime when = requests_.alarm;
    const bool is_due = when != RealTime::max() && when <= std::chrono::steady_clock::now() &&
                        requests_.alarm.compare_exchange_strong(when, RealTime::max());
    if (requests_.tick.exchange(false) || is_due) {
      const CommandScope scope(engine_);
      engine_.tick();
      connections_.follow_config();
    }
    try {
      when = requests_.alarm;
      if (when != RealTime()) alarm_.set(when);
    } catch (const std::bad_alloc&) {
      reactor_.signal();
    }
  }

  Engine& engine_;
  Requests& requests_;
  Reactor reactor_;
  Reactor::Timer alarm_;
  Connections connections_;
  Listeners listeners_;
};

class ReactorLoop final : public EventLoop {
 public:
  explicit ReactorLoop(Engine& engine) : engine_(engine) {}
  ~ReactorLoop() override { join(); }

  void wake() noexcept override {
    requests_.tick = true;
    signal();
  }

  void set_alarm(RealTime when) noexcept override {
    if (requests_.alarm.exchange(when) != when) signal();
  }

  void listen() override {
    Config& config = engine_.config();
    const std::lock_guard lock(mutex_);
    if (config.listen || !config.unixsocket.empty() || config.get<TlsListenSettings>().port != 0) {
      start();
    }
    if (is_running()) loop_->listeners().open();
    if (!config.listen) config.port = 0;
  }

  void stop_listening() noexcept override {
    const std::lock_guard lock(mutex_);
    if (is_running()) loop_->listeners().close();
  }

  void poll_while_busy() noexcept override {
    std::unique_lock lock(mutex_);
    if (!loop_ || !loop_->reactor().is_own_thread()) return;
    RunningLoop& loop = *loop_;
    lock.unlock();
    loop.connections().serve_others();
  }

  void join() noexcept override {
    std::unique_lock lock(mutex_);
    if (std::exchange(joined_, true) || !loop_) return;
    lock.unlock();
    loop_->reactor().stop();
    loop_->listeners().close();
    loop_->connections().close_all();
    lock.lock();
    loop_.reset();
  }

 private:
  bool is_running() const { return loop_ && !joined_; }

  void start() {
    if (!loop_ && !joined_) loop_ = std::make_unique<RunningLoop>(engine_, requests_);
  }

  void signal() noexcept {
    try {
      const std::lock_guard lock(mutex_);
      start();
      if (is_running()) loop_->reactor().signal();
    } catch (const std::exception&) {
      // The request stays, and the next one tries to start the thread again.
      if (!reported_failure_.exchange(true)) {
        engine_.log(Verbosity::warning, "Cannot start the server's thread; timers will be late");
      }
    }
  }

  Engine& engine_;
  Requests requests_;
  std::atomic<bool> reported_failure_ = false;
  // Guards the two below. The command lock is never taken under it.
  std::mutex mutex_;
  std::unique_ptr<RunningLoop> loop_;
  bool joined_ = false;
};

}  // namespace

std::unique_ptr<EventLoop> make_event_loop(Engine& engine) {
  return std::make_unique<ReactorLoop>(engine);
}

}  // namespace inlay::detail
