#pragma once

// What the system tells about another process. Each gives nothing for a process that this one
// cannot see, as in another container. Any thread may ask.

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace inlay::detail {

struct ProcessStatus {
  // By a signal or a debugger.
  bool is_stopped = false;
  // The processor time that it has used, in the system's unit.
  std::uint64_t ticks = 0;

  bool operator==(const ProcessStatus&) const = default;
};

std::optional<ProcessStatus> status_of_process(pid_t pid);

// The process that has a `flock` on the file that `descriptor` refers to.
std::optional<pid_t> lock_holder(int descriptor);

struct UnixPeer {
  std::optional<pid_t> pid;
  uid_t user = 0;
};

// The process at the other end of a connected Unix socket. Throws std::system_error.
UnixPeer peer_of_unix_socket(int socket);

}  // namespace inlay::detail
