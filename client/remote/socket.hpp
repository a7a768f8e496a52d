#pragma once

#include <memory>
#include <stdexcept>

#include "client/remote/address.hpp"
#include "client/transport.hpp"
#include "protocol/byte_buffer.hpp"

namespace inlay::detail {

// A connection cannot be made or has ended. The text is the bare cause.
class SocketError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A client's socket, which waits on its caller's thread. It is closed on exec and raises no
// SIGPIPE. Failures throw SocketError. Used by one thread at a time, but for `interrupt`.
class Socket {
 public:
  Socket();
  ~Socket();

  // Tries each of the host's addresses.
  void connect(const Address& address, RealDeadline deadline);
  bool is_open() const;
  void close() noexcept;
  // True in a forked child, which may only destroy it.
  bool is_inherited() const;

  // Appends what has arrived to `input`, without waiting. False if nothing has.
  bool read(ByteBuffer& input);
  // Sends `output` until something arrives, or false if the deadline comes first. Doing both at
  // once keeps a long pipeline moving when the server holds back a client that does not read.
  bool transfer(ByteBuffer& output, ByteBuffer& input, RealDeadline deadline);

  // From any thread: makes the present wait, and every later one, throw.
  void interrupt() noexcept;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
