#include "platform/socket.hpp"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "platform/system_calls.hpp"

namespace inlay::detail {
namespace {

int checked(int result) {
  if (result < 0) throw SocketError(errno);
  return result;
}

Descriptor open_socket(const SocketAddress& address) {
  Descriptor socket = open_stream_socket(address.any.sa_family);
  checked(socket.get());
  return socket;
}

void set_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

bool is_abandoned(const SocketAddress& address) {
  struct stat file{};
  if (::lstat(address.local.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
  const Descriptor probe = open_socket(address);
  return ::connect(probe.get(), &address.any, address.size) != 0 && errno == ECONNREFUSED;
}

Transfer transferred(ssize_t result) {
  if (result >= 0) return {.size = static_cast<std::size_t>(result)};
  if (errno == EAGAIN || errno == EINTR) return {};
  return {.has_ended = true, .error = {errno, std::generic_category()}};
}

class SocketStream final : public ByteStream {
 public:
  explicit SocketStream(Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const override { return socket_.get(); }

  Transfer receive(std::span<char> room) noexcept override {
    const ssize_t size = ::recv(socket_.get(), room.data(), room.size(), 0);
    if (size <= 0) return size == 0 ? Transfer{.has_ended = true} : transferred(size);
    return {.size = static_cast<std::size_t>(size), .is_drained = size < std::ssize(room)};
  }

  Transfer send(std::span<const std::string_view> runs) noexcept override {
    if (runs.size() == 1) {
      return transferred(::send(socket_.get(), runs[0].data(), runs[0].size(), MSG_NOSIGNAL));
    }
    std::array<iovec, kMostRuns> vectors{};
    msghdr message{};
    message.msg_iov = vectors.data();
    for (const std::string_view run : runs) {
      vectors[message.msg_iovlen++] = {const_cast<char*>(run.data()), run.size()};
    }
    return transferred(::sendmsg(socket_.get(), &message, MSG_NOSIGNAL));
  }

  void shut_down() noexcept override { shut_down_socket(socket_.get()); }
  void cut_off() noexcept override { shut_down(); }

 private:
  Descriptor socket_;
};

}  // namespace

Descriptor listen_on_tcp(const SocketAddress& address, int backlog) {
  Descriptor socket = open_socket(address);
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.is_ipv6()) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  checked(::bind(socket.get(), &address.any, address.size));
  checked(::listen(socket.get(), backlog));
  return socket;
}

Descriptor listen_on_path(const std::string& path, int backlog, unsigned permissions) {
  const auto address = SocketAddress::of_path(path);
  if (is_abandoned(address)) ::unlink(path.c_str());
  Descriptor socket = open_socket(address);
  checked(::bind(socket.get(), &address.any, address.size));
  // Nobody can connect before `listen`, so the permissions are never too wide.
  checked(::chmod(path.c_str(), permissions));
  checked(::listen(socket.get(), backlog));
  return socket;
}

Descriptor accept_socket(int listener, std::error_code& error) noexcept {
  for (;;) {
    Descriptor socket = accept_connection(listener);
    if (socket || errno == EAGAIN) return socket;
    if (errno == ECONNABORTED || errno == EINTR) continue;
    error = {errno, std::generic_category()};
    return {};
  }
}

void shut_down_socket(int socket) noexcept { ::shutdown(socket, SHUT_RDWR); }

Descriptor start_connecting(const SocketAddress& address) {
  Descriptor socket = open_socket(address);
  if (::connect(socket.get(), &address.any, address.size) != 0 && errno != EINPROGRESS) {
    throw SocketError(errno);
  }
  return socket;
}

void finish_connecting(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  checked(::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size));
  if (error != 0) throw SocketError(error);
}

void tune_tcp(int socket, std::chrono::seconds idle, std::chrono::seconds interval) noexcept {
  const auto in_kernel_range = [](std::chrono::seconds time) {
    return static_cast<int>(std::clamp<std::int64_t>(time.count(), 1, 32767));
  };
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (idle.count() == 0) return;
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_keepalive_idle(socket, in_kernel_range(idle));
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, in_kernel_range(interval));
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveProbes);
}

std::unique_ptr<ByteStream> make_socket_stream(Descriptor socket) {
  return std::make_unique<SocketStream>(std::move(socket));
}

SocketWaiter::SocketWaiter() try {
} catch (const std::system_error& error) {
  throw SocketError(error.code());
}

SocketWaiter::Result SocketWaiter::wait(
    int socket, bool or_writable,
    std::optional<std::chrono::steady_clock::time_point> deadline) const {
  using namespace std::chrono;
  const auto events = static_cast<short>(or_writable ? POLLIN | POLLOUT : POLLIN);
  std::array<pollfd, 2> watched = {{{interruption_.descriptor(), POLLIN, 0}, {socket, events, 0}}};
  for (;;) {
    const nanoseconds left = deadline ? std::max(*deadline - steady_clock::now(), 0ns) : 0ns;
    const int count = poll_for(watched, deadline ? std::optional(left) : std::nullopt);
    if (count < 0 && errno == EINTR) continue;
    checked(count);
    if (watched[0].revents != 0) return Result::interrupted;
    return count == 0 || (deadline && left == 0ns) ? Result::timed_out : Result::ready;
  }
}

void SocketWaiter::interrupt() const noexcept { interruption_.signal(); }

}  // namespace inlay::detail
