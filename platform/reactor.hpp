#pragma once

// An event loop's thread and what it waits on. Behind this header are epoll on Linux, and Asio
// elsewhere.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace inlay::detail {

enum class Readiness : std::uint8_t {
  readable,  // Or closed, or failed.
  writable,
  resumed,
};

// Something that waits on the reactor, which keeps it alive while it does.
class Watcher {
 public:
  virtual ~Watcher() = default;
  virtual void on_ready(Readiness readiness) noexcept = 0;
};

// A thread that sleeps until there is something to do, and runs every callback. It must outlive
// its watches and timers, except those that only its waiting watchers still own.
class Reactor {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Starts the thread, or throws std::system_error.
  explicit Reactor(std::function<void()> on_signal);
  ~Reactor();

  // Has `on_signal` called once the events that are ready now have been served. Signals that come
  // before that call merge. From any thread; it allocates nothing, so it cannot fail.
  void signal() noexcept;
  // From any other thread. No callback runs after it returns.
  void stop() noexcept;
  bool is_own_thread() const;
  // From any thread: calls the watcher after the others have had a turn.
  void resume_later(std::shared_ptr<Watcher> watcher);
  // From within a callback: runs a bounded number of others that are ready.
  void poll() noexcept;

  // The waits on one descriptor, which must outlive it. Its end cancels them. Used by one thread
  // at a time.
  class Watch {
   public:
    Watch(Reactor& reactor, int descriptor);
    ~Watch();

    // Calls the watcher once, when the descriptor is ready, which it may be already. A call can
    // also come when it is not. Throws std::bad_alloc.
    void await(Readiness readiness, std::shared_ptr<Watcher> watcher);
    // On the reactor's thread, straight after a read that took all there was. It can spare the next
    // wait a system call.
    void note_drained() noexcept;

   private:
    struct Registration;
    std::unique_ptr<Registration> registration_;
  };

  // Used on the reactor's thread, and destroyed only after `stop`.
  class Timer {
   public:
    Timer(Reactor& reactor, std::function<void()> on_due);
    ~Timer();

    // In place of any time set before. `Time::max()` is never.
    void set(Time when);
    Time when() const;

   private:
    struct Alarm;
    std::unique_ptr<Alarm> alarm_;
  };

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
