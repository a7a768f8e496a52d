#pragma once

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>

namespace inlay::detail {

// `what()` names the address and the cause.
class ListenError : public std::runtime_error {
 public:
  ListenError(std::string_view where, std::string_view why, bool taken = false)
      : std::runtime_error(fmt::format("cannot listen on {}: {}", where, why)),
        place(where),
        cause(why),
        is_taken(taken) {}

  std::string place;
  std::string cause;
  bool is_taken;  // Something else listens there.
};

// The event loop, as the engine sees it. Its thread starts with the first thing that needs it.
class EventLoop {
 public:
  virtual ~EventLoop() = default;

  // Has `Engine::tick` called soon. From any thread, with or without the command lock.
  virtual void wake() noexcept = 0;

  // These are called under the command lock, from any thread.

  // Has `Engine::tick` called at `when`, in place of any alarm set before.
  virtual void set_alarm(std::chrono::steady_clock::time_point when) noexcept = 0;
  // Listens where the configuration says and nowhere else, and records a port that it picked there.
  // Throws ListenError.
  virtual void listen() = 0;
  // No new connection is taken after this, though the listeners may close a moment later.
  virtual void stop_listening() noexcept = 0;

  // These are called without the command lock.

  // From a busy script. On the loop's own thread it serves what is ready; elsewhere it does
  // nothing.
  virtual void poll_while_busy() noexcept = 0;
  // After the engine has stopped: sends what closing connections can take at once, closes every
  // descriptor and joins the thread. Later calls do nothing.
  virtual void join() noexcept = 0;
};

}  // namespace inlay::detail
