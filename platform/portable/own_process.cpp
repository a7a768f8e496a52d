#include <pthread.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#endif

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "platform/process.hpp"
#include "platform/quiet_thread.hpp"
#include "platform/stack.hpp"

namespace inlay::detail {

#ifdef __APPLE__

StackBounds query_stack_bounds() {
  const auto high = reinterpret_cast<std::uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
  const std::size_t size = pthread_get_stacksize_np(pthread_self());
  return {.low = high - size, .size = size};
}

std::string executable_path() {
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> path{};
  ::proc_pidpath(::getpid(), path.data(), path.size());
  return path.data();
}

std::size_t resident_memory() {
  proc_taskinfo task{};
  ::proc_pidinfo(::getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task);
  return task.pti_resident_size;
}

#else

StackBounds query_stack_bounds() { return {}; }
std::string executable_path() { return {}; }
std::size_t resident_memory() { return 0; }

#endif

void signal_when_parent_exits(int signal) {
  start_quiet_thread([signal, parent = ::getppid()] {
    while (::getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    ::kill(::getpid(), signal);
  }).detach();
}

}  // namespace inlay::detail
