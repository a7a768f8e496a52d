#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <new>

namespace inlay::detail {

// The process in which an object was made. A forked child shares that object's files and sockets
// with its parent and lacks its threads, so it must leave them alone. Any thread may ask.
//
// Asking for the process id would double the cost of an in-process call, so forks are counted
// instead. That count is the library's only changing global state.
class HomeProcess {
 public:
  HomeProcess() {
    [[maybe_unused]] static const bool is_counting = [] {
      if (pthread_atfork(nullptr, nullptr, [] { ++forks_; }) != 0) throw std::bad_alloc();
      return true;
    }();
  }

  bool is_forked() const noexcept { return forks_.load(std::memory_order_relaxed) != forks_then_; }

 private:
  static inline std::atomic<std::uint32_t> forks_ = 0;  // Between the first process and this one.
  std::uint32_t forks_then_ = forks_;
};

}  // namespace inlay::detail
