#pragma once

#include <unistd.h>

namespace inlay::detail {

// The process in which an object was made. A forked child shares that object's sockets and keys
// with its parent and lacks its threads, so it must leave them alone. Any thread may ask.
class HomeProcess {
 public:
  bool is_forked() const noexcept { return ::getpid() != pid_; }

 private:
  pid_t pid_ = ::getpid();
};

}  // namespace inlay::detail
