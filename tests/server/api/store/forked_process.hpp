#pragma once

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "inlay/store.hpp"
#include "platform/descriptor.hpp"

// ThreadSanitizer ends a child that starts a thread after its parent forked with several.
#if defined(__SANITIZE_THREAD__)
#define INLAY_TEST_HAS_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define INLAY_TEST_HAS_TSAN 1
#endif
#endif

namespace inlay::test {

#ifdef INLAY_TEST_HAS_TSAN
inline constexpr bool kCanForkWithThreads = false;
#else
inline constexpr bool kCanForkWithThreads = true;
#endif

// One end of a line between a test and its child.
class Line {
 public:
  explicit Line(int descriptor = -1) : descriptor_(descriptor) {}

  void signal() const {
    if (::send(descriptor_.get(), "x", 1, MSG_NOSIGNAL) != 1) throw std::runtime_error("no peer");
  }
  // Throws if the other end goes, or is silent for a minute.
  void await() const {
    pollfd wanted{descriptor_.get(), POLLIN, 0};
    char byte = 0;
    if (::poll(&wanted, 1, 60'000) != 1 || ::read(descriptor_.get(), &byte, 1) != 1) {
      throw std::runtime_error("the other process gave no signal");
    }
  }

 private:
  detail::Descriptor descriptor_;
};

// Runs a function in a forked child, which is killed when this is destroyed. Its exit status is 0
// if the function returns, and 1 if it throws.
class ForkedProcess {
 public:
  explicit ForkedProcess(const std::function<void(const Line& parent)>& work) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
      throw std::runtime_error("socketpair failed");
    }
    line_ = Line(ends[0]);
    const Line parent(ends[1]);
    std::fflush(nullptr);
    pid_ = ::fork();
    if (pid_ < 0) throw std::runtime_error("fork failed");
    if (pid_ > 0) return;
    line_ = Line();
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work(parent);
      ::_exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "process %d failed: %s\n", ::getpid(), error.what());
      ::_exit(1);
    }
  }
  ForkedProcess(const ForkedProcess&) = delete;
  ForkedProcess& operator=(const ForkedProcess&) = delete;
  ~ForkedProcess() { kill(); }

  pid_t pid() const { return pid_; }
  const Line& line() const { return line_; }

  // The exit status, or 128 plus the signal that ended it.
  int wait() { return *reap(0); }
  bool has_ended() { return reap(WNOHANG).has_value(); }
  int kill() {
    if (!status_) ::kill(pid_, SIGKILL);
    return wait();
  }
  void stop() const {
    ::kill(pid_, SIGSTOP);
    ::waitpid(pid_, nullptr, WUNTRACED);
  }
  void resume() const { ::kill(pid_, SIGCONT); }

 private:
  std::optional<int> reap(int flags) {
    int status = 0;
    if (const pid_t found = status_ ? 0 : ::waitpid(pid_, &status, flags); found != 0) {
      status_ = found < 0 ? -1 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return status_;
  }

  pid_t pid_ = -1;
  Line line_;
  std::optional<int> status_;
};

// A child that owns the folder once this is constructed. At a signal it calls `then`.
class OwnerProcess : public ForkedProcess {
 public:
  explicit OwnerProcess(
      const std::string& url, const OpenOptions& options = {},
      const std::function<void(const Store&)>& then = [](const Store& store) { store.close(); })
      : ForkedProcess([&](const Line& parent) {
          const Store store = open(url, options);
          parent.signal();
          parent.await();
          then(store);
        }) {
    line().await();
  }
};

// For what another process does in its own time. False if it has not happened within a minute.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return true;
}

}  // namespace inlay::test
