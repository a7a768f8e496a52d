// Where macOS and Linux have the same thing under two names, both are given.

#include "platform/system_calls.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "platform/portable/descriptor_flags.hpp"
#include "platform/time.hpp"

namespace inlay::detail {
namespace {

Descriptor prepare_socket(int number) {
  Descriptor socket = with_usual_flags(number);
#ifdef __APPLE__
  // Older versions ignore MSG_NOSIGNAL.
  const int on = 1;
  if (socket) ::setsockopt(socket.get(), SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
  return socket;
}

}  // namespace

const clockid_t kCoarseClock = CLOCK_REALTIME;

Descriptor open_stream_socket(int family) {
  return prepare_socket(::socket(family, SOCK_STREAM, 0));
}

Descriptor accept_connection(int listener) {
  return prepare_socket(::accept(listener, nullptr, nullptr));
}

// macOS refuses to shut a listener down, so another socket takes over its number.
void stop_accepting(int listener) noexcept {
  const Descriptor unbound = open_stream_socket(AF_UNIX);
  if (unbound && ::dup2(unbound.get(), listener) >= 0) ::fcntl(listener, F_SETFD, FD_CLOEXEC);
}

void set_keepalive_idle(int socket, int seconds) noexcept {
#ifdef __APPLE__
  constexpr int kOption = TCP_KEEPALIVE;
#else
  constexpr int kOption = TCP_KEEPIDLE;
#endif
  ::setsockopt(socket, IPPROTO_TCP, kOption, &seconds, sizeof seconds);
}

int poll_for(std::span<pollfd> watched, std::optional<std::chrono::nanoseconds> timeout) {
  using std::chrono::milliseconds;
  const milliseconds limit =
      timeout ? std::min(std::chrono::ceil<milliseconds>(*timeout), milliseconds(INT_MAX))
              : milliseconds(-1);
  return ::poll(watched.data(), static_cast<nfds_t>(watched.size()),
                static_cast<int>(limit.count()));
}

int sync_file_data(int file) {
#ifdef __APPLE__
  // There `fsync` leaves the data in the drive's cache, but is all that some file systems have.
  const int result = ::fcntl(file, F_FULLFSYNC);
  if (result >= 0 || (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL)) return result;
#endif
  return ::fsync(file);
}

void begin_writeback(int /*file*/, off_t /*offset*/, off_t /*size*/) noexcept {}

int reserve_file_space(int file, off_t size) {
  constexpr std::array<char, 4096> kZeros{};
  for (off_t done = 0; done < size;) {
    const auto part = static_cast<std::size_t>(std::min<off_t>(size - done, kZeros.size()));
    const ssize_t written = ::pwrite(file, kZeros.data(), part, done);
    if (written < 0 && errno != EINTR) return -1;
    done += std::max<ssize_t>(written, 0);
  }
  return 0;
}

timespec modification_time(const struct stat& status) {
#ifdef __APPLE__
  return status.st_mtimespec;
#else
  return status.st_mtim;
#endif
}

Descriptor refer_to_folder(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void for_each_descriptor(const std::function<void(int)>& visit) {
  for (int number = ::getdtablesize(); number-- > 0;) visit(number);
}

}  // namespace inlay::detail
