#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "platform/descriptor.hpp"

namespace inlay::detail {

// A descriptor that can be read from `signal` until `clear`. Any thread may use it.
class Wakeup {
 public:
  // Throws std::system_error.
  Wakeup();

  int descriptor() const { return descriptor_.get(); }
  void signal() const noexcept;
  void clear() const noexcept;

 private:
  Descriptor descriptor_;
  Descriptor write_end_;  // Where it is a pipe.
};

// Waits until some of the descriptors can be read or have failed, and says which. It may return
// early, and does at the deadline. Negative descriptors are left out.
std::vector<bool> wait_until_readable(
    std::span<const int> descriptors,
    std::optional<std::chrono::steady_clock::time_point> deadline);

}  // namespace inlay::detail
