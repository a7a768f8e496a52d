#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>
#include <utility>

namespace inlay::detail {

// Blocks every signal on the calling thread, for a scope.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

// Starts a thread with every signal blocked, so that the host's handlers never run on it. The
// caller joins it. `work` must not throw.
inline std::thread start_quiet_thread(std::function<void()> work) {
  // A thread inherits its mask, so there is no moment at which a signal could reach it.
  const SignalsBlocked blocked;
  return std::thread(std::move(work));
}

}  // namespace inlay::detail
