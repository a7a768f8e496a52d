#include "platform/process.hpp"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace inlay::detail {
namespace {

std::size_t pages_to_bytes(std::int64_t pages) {
  return static_cast<std::size_t>(pages * ::sysconf(_SC_PAGESIZE));
}

CpuTime cpu_time(int who) {
  const auto to_micros = [](timeval time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  rusage usage{};
  ::getrusage(who, &usage);
  return {.system = to_micros(usage.ru_stime), .user = to_micros(usage.ru_utime)};
}

}  // namespace

int process_id() noexcept { return ::getpid(); }

std::string system_name() {
  utsname system{};
  ::uname(&system);
  return std::string(system.sysname) + ' ' + system.release + ' ' + system.machine;
}

std::uint64_t system_entropy() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return bits;
}

std::size_t system_memory() { return pages_to_bytes(::sysconf(_SC_PHYS_PAGES)); }

CpuTime own_cpu_time() { return cpu_time(RUSAGE_SELF); }
CpuTime children_cpu_time() { return cpu_time(RUSAGE_CHILDREN); }
CpuTime thread_cpu_time() {
#ifdef RUSAGE_THREAD
  return cpu_time(RUSAGE_THREAD);
#else
  return {};  // macOS does not split a thread's time between system and user here.
#endif
}

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace inlay::detail
