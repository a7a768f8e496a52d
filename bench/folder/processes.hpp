#pragma once

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace inlay::bench {

using Clock = std::chrono::steady_clock;

inline void require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

// A number that this process shares with the children that it forks from now on.
class SharedNumber {
 public:
  SharedNumber() {
    void* memory =
        mmap(nullptr, sizeof *value_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap failed");
    value_ = new (memory) std::atomic<long>(0);
  }
  SharedNumber(const SharedNumber&) = delete;
  SharedNumber& operator=(const SharedNumber&) = delete;
  ~SharedNumber() { munmap(value_, sizeof *value_); }

  long get() const { return *value_; }
  void add(long amount) { *value_ += amount; }
  void await(long least) const {
    for (const auto start = Clock::now(); get() < least; usleep(500)) {
      require(seconds_since(start) < 300, "a process is stuck");
    }
  }

 private:
  std::atomic<long>* value_;
};

inline pid_t start_process(const std::function<void()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  require(child >= 0, "fork failed");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work();
    _exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
  }
}

inline bool has_succeeded(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace inlay::bench
