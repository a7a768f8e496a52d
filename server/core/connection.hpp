#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "protocol/reply_writer.hpp"

namespace inlay::detail {

// What CLIENT LIST tells of a transport.
struct ConnectionInfo {
  std::string address;
  std::string local_address;
  int descriptor = -1;
  bool unix_socket = false;
  bool loopback = false;
  std::size_t input_bytes = 0;
  std::size_t input_capacity = 0;
  std::size_t output_bytes = 0;
  std::size_t output_capacity = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
};

// The transport under a session: a socket, or an in-process client. The engine calls it under the
// command lock, from any thread, and it must not call back into the engine from there.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual ReplyWriter& replies() = 0;
  // For what comes unasked: messages, invalidations, MONITOR lines. Each is written whole, between
  // replies, so this may be the same writer.
  virtual ReplyWriter& pushes() = 0;
  // Outside the session's own `execute`: there is new output, or the wait is over, or `closing` was
  // set. The transport looks again, under the command lock, and commits before it sends.
  virtual void wake() noexcept = 0;
  virtual ConnectionInfo describe() const = 0;
  // The program that embeds the server needs no password.
  virtual bool is_in_process() const { return false; }
};

}  // namespace inlay::detail
