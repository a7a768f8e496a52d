#include "platform/wakeup.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace inlay::detail {

Wakeup::Wakeup() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!descriptor_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Wakeup::signal() const noexcept { ::eventfd_write(descriptor(), 1); }

void Wakeup::clear() const noexcept {
  eventfd_t count = 0;
  ::eventfd_read(descriptor(), &count);
}

std::vector<bool> wait_until_readable(
    std::span<const int> descriptors,
    std::optional<std::chrono::steady_clock::time_point> deadline) {
  using namespace std::chrono;
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const auto now = steady_clock::now();
  const nanoseconds left = std::max(deadline.value_or(now), now) - now;
  const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
  if (::ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr) < 0 &&
      errno != EINTR) {
    throw std::system_error(errno, std::generic_category(), "poll");
  }
  std::vector<bool> ready;
  ready.reserve(watched.size());
  for (const pollfd& one : watched) ready.push_back(one.revents != 0);
  return ready;
}

}  // namespace inlay::detail
