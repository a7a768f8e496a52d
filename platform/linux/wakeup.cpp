#include "platform/wakeup.hpp"

#include <sys/eventfd.h>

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

}  // namespace inlay::detail
