#pragma once

#include <memory>

#include "client/remote/address.hpp"
#include "client/transport.hpp"
#include "platform/home_process.hpp"
#include "platform/socket.hpp"
#include "protocol/byte_buffer.hpp"

namespace inlay::detail {

// A client's socket, which waits on its caller's thread. It is closed on exec and raises no
// SIGPIPE. Failures throw SocketError. Used by one thread at a time, but for `interrupt`.
class Socket {
 public:
  Socket();
  ~Socket() { close(); }

  // Tries each of the host's addresses.
  void connect(const Address& address, RealDeadline deadline);
  bool is_open() const { return stream_ != nullptr; }
  int descriptor() const { return stream_->descriptor(); }
  void close() noexcept;
  // True in a forked child, which may only destroy it.
  bool is_inherited() const { return home_.is_forked(); }

  // Appends what has arrived to `input`, without waiting. False if nothing has.
  bool read(ByteBuffer& input);
  // Sends `output` until something arrives, or false if the deadline comes first. Doing both at
  // once keeps a long pipeline moving when the server holds back a client that does not read.
  bool transfer(ByteBuffer& output, ByteBuffer& input, RealDeadline deadline);

  // False if it was interrupted.
  bool sleep_until(RealDeadline deadline) const {
    return waiter_.wait(-1, false, deadline) != SocketWaiter::Result::interrupted;
  }

  // From any thread: makes the present wait, and every later one, throw.
  void interrupt() noexcept {
    if (!is_inherited()) waiter_.interrupt();
  }

 private:
  void connect_to(const SocketAddress& address, RealDeadline deadline);
  void start_tls(const Address& address, RealDeadline deadline);
  // False if the deadline came first.
  bool wait(int socket, bool or_writable, RealDeadline deadline) const;

  HomeProcess home_;
  SocketWaiter waiter_;
  std::unique_ptr<ByteStream> stream_;
};

}  // namespace inlay::detail
