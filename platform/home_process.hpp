#pragma once

#include <atomic>
#include <cstdint>

namespace inlay::detail {

// The process in which an object was made. A forked child shares that object's files and sockets
// with its parent and lacks its threads, so it must leave them alone. Any thread may ask.
//
// Asking for the process id would double the cost of an in-process call, so forks are counted
// instead.
class HomeProcess {
 public:
  HomeProcess() { watch_forks(); }

  // Installs the library's one fork handler, unless that has been done. See process_hooks.cpp.
  static void watch_forks();

  bool is_forked() const noexcept { return forks_.load(std::memory_order_relaxed) != forks_then_; }

 private:
  static inline std::atomic<std::uint32_t> forks_ = 0;  // Between the first process and this one.
  std::uint32_t forks_then_ = forks_;
};

}  // namespace inlay::detail
