#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "inlay/server.hpp"

namespace inlay::detail {

// A connection for a Redis client library in this process. It carries the bytes that a socket
// would, and the server treats it as a client on loopback. But its commands run on the thread that
// writes or reads, which spares each the waking of two threads. Any thread may use it. No method
// waits for a blocked command.
class Pipe {
 public:
  virtual ~Pipe() = default;

  // Runs the requests that are whole, but leaves them for `read` to run while much output is
  // unread. What is written after the end is ignored.
  virtual void write(std::string_view bytes) = 0;
  // Some of the output, or an empty string if there is none yet. Nothing once the connection has
  // ended.
  virtual std::optional<std::string> read() = 0;
  // True if `read` may have news. If not, `wake` is called once when it may, from any thread and
  // under the server's locks, in place of any that was given before.
  virtual bool is_ready(const std::function<void()>& wake) = 0;
};

// Defined with the server. Throws ConnectionError if the server has stopped.
std::unique_ptr<Pipe> open_pipe(const Server& server);

}  // namespace inlay::detail
