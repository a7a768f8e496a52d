#include "platform/system_calls.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>

#include "platform/time.hpp"

namespace inlay::detail {

const clockid_t kCoarseClock = CLOCK_REALTIME_COARSE;

Descriptor open_stream_socket(int family) {
  return Descriptor(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

Descriptor accept_connection(int listener) {
  return Descriptor(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

void stop_accepting(int listener) noexcept { ::shutdown(listener, SHUT_RDWR); }

void set_keepalive_idle(int socket, int seconds) noexcept {
  ::setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

int poll_for(std::span<pollfd> watched, std::optional<std::chrono::nanoseconds> timeout) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds left = timeout.value_or(0ns);
  const timespec limit{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
  return ::ppoll(watched.data(), watched.size(), timeout ? &limit : nullptr, nullptr);
}

int sync_file_data(int file) { return ::fdatasync(file); }

void begin_writeback(int file, off_t offset, off_t size) noexcept {
  ::sync_file_range(file, offset, size, SYNC_FILE_RANGE_WRITE);
}

int reserve_file_space(int file, off_t size) {
  errno = ::posix_fallocate(file, 0, size);
  return errno == 0 ? 0 : -1;
}

timespec modification_time(const struct stat& status) { return status.st_mtim; }

Descriptor refer_to_folder(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

void for_each_descriptor(const std::function<void(int)>& visit) {
  const Descriptor list(::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!list) {
    const long limit = ::sysconf(_SC_OPEN_MAX);
    for (int number = 0; number < limit; ++number) visit(number);
    return;
  }
  // On a 64-bit system `dirent` is the kernel's own record. glibc 2.28 has no function for the
  // call.
  static_assert(sizeof(dirent::d_ino) == 8 && sizeof(dirent::d_off) == 8);
  alignas(dirent) std::array<char, 4096> buffer;
  for (long size = 0;
       (size = ::syscall(SYS_getdents64, list.get(), buffer.data(), buffer.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent*>(buffer.data() + offset);
      const std::string_view name = entry->d_name;
      int number = 0;
      if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc()) {
        visit(number);
      }
      offset += entry->d_reclen;
    }
  }
}

}  // namespace inlay::detail
