#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "platform/descriptor.hpp"
#include "platform/process.hpp"
#include "platform/stack.hpp"

namespace inlay::detail {

StackBounds query_stack_bounds() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  const std::uintptr_t high = reinterpret_cast<std::uintptr_t>(low) + size;
#ifndef __GLIBC__
  // For the main thread musl gives only what is in use so far. Arguments may take part of the
  // limit.
  if (rlimit limit{}; ::gettid() == ::getpid() && ::getrlimit(RLIMIT_STACK, &limit) == 0) {
    size = std::max(size, std::min<std::size_t>(limit.rlim_cur, 8 << 20) / 2);
  }
#endif
  return {.low = high - size, .size = size};
}

std::string executable_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::size_t resident_memory() {
  const Descriptor file(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (!file || ::read(file.get(), text.data(), text.size() - 1) <= 0) return 0;
  const char* second_field = std::strchr(text.data(), ' ');
  if (second_field == nullptr) return 0;
  return static_cast<std::size_t>(std::strtoll(second_field, nullptr, 10) *
                                  ::sysconf(_SC_PAGESIZE));
}

void signal_when_parent_exits(int signal) { ::prctl(PR_SET_PDEATHSIG, signal); }

}  // namespace inlay::detail
