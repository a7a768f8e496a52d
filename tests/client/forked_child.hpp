#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace inlay::test {

// Runs `check` in a forked child. False if it gives false, throws or hangs.
inline bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace inlay::test
