#pragma once

#include <fcntl.h>

#include "platform/descriptor.hpp"

namespace inlay::detail {

// Takes a new descriptor, and makes it non-blocking and closed on exec. macOS cannot do that as it
// opens one, so a program that another thread starts in between may inherit it.
inline Descriptor with_usual_flags(int number) {
  Descriptor descriptor(number);
  if (descriptor) {
    ::fcntl(number, F_SETFD, FD_CLOEXEC);
    ::fcntl(number, F_SETFL, O_NONBLOCK);
  }
  return descriptor;
}

}  // namespace inlay::detail
