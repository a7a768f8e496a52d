#include "platform/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "platform/descriptor.hpp"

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

std::string executable_path() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::uint64_t system_entropy() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return bits;
}

std::size_t resident_memory() {
  const Descriptor file(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (!file || ::read(file.get(), text.data(), text.size() - 1) <= 0) return 0;
  const char* second_field = std::strchr(text.data(), ' ');
  return second_field != nullptr ? pages_to_bytes(std::strtoll(second_field, nullptr, 10)) : 0;
}

std::size_t system_memory() { return pages_to_bytes(::sysconf(_SC_PHYS_PAGES)); }

CpuTime own_cpu_time() { return cpu_time(RUSAGE_SELF); }
CpuTime children_cpu_time() { return cpu_time(RUSAGE_CHILDREN); }
CpuTime thread_cpu_time() { return cpu_time(RUSAGE_THREAD); }

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void signal_when_parent_exits(int signal) { ::prctl(PR_SET_PDEATHSIG, signal); }

}  // namespace inlay::detail
