#include "platform/wakeup.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "platform/system_calls.hpp"

namespace inlay::detail {

std::vector<bool> wait_until_readable(
    std::span<const int> descriptors,
    std::optional<std::chrono::steady_clock::time_point> deadline) {
  using namespace std::chrono;
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const auto now = steady_clock::now();
  const nanoseconds left = std::max(deadline.value_or(now), now) - now;
  if (poll_for(watched, deadline ? std::optional(left) : std::nullopt) < 0 && errno != EINTR) {
    throw std::system_error(errno, std::generic_category(), "poll");
  }
  std::vector<bool> ready;
  ready.reserve(watched.size());
  for (const pollfd& one : watched) ready.push_back(one.revents != 0);
  return ready;
}

}  // namespace inlay::detail
