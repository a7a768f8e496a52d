#include "platform/wakeup.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "platform/portable/descriptor_flags.hpp"

namespace inlay::detail {

Wakeup::Wakeup() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  descriptor_ = with_usual_flags(ends[0]);
  write_end_ = with_usual_flags(ends[1]);
}

// If the pipe is full, it can be read already.
void Wakeup::signal() const noexcept { print(write_end_.get(), "!"); }

void Wakeup::clear() const noexcept {
  std::array<char, 256> signals;
  while (::read(descriptor(), signals.data(), signals.size()) > 0) continue;
}

}  // namespace inlay::detail
