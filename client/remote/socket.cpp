#include "client/remote/socket.hpp"

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace inlay::detail {
namespace {

constexpr std::size_t kReadSize = TlsStream::kLargestRecord;
// A peer that vanishes during an endless wait is noticed after about a minute.
constexpr std::chrono::seconds kKeepAlive{15};

std::size_t checked(const Transfer& transfer) {
  if (transfer.error) throw SocketError(transfer.error);
  if (transfer.has_ended) throw SocketError("the server closed the connection");
  return transfer.size;
}

}  // namespace

Socket::Socket() try {
} catch (const SocketError& error) {
  throw ConnectionError(std::string("cannot make a socket: ") + error.what());
}

void Socket::connect(const Address& address, RealDeadline deadline) {
  const std::vector<SocketAddress> choices =
      address.is_unix_socket() ? std::vector{SocketAddress::of_path(address.path)}
                               : SocketAddress::resolve(address.server.host, address.server.port);
  for (std::size_t left = choices.size(); left > 0; --left) {
    // An address that never answers gets only its share of the time.
    const auto now = std::chrono::steady_clock::now();
    const RealDeadline share =
        deadline ? RealDeadline(now + (*deadline - now) / static_cast<std::int64_t>(left))
                 : deadline;
    try {
      connect_to(choices[choices.size() - left], share);
      if (address.tls) start_tls(address, deadline);
      return;
    } catch (const SocketError&) {
      // A failed handshake says more than the host's other addresses would.
      if (left == 1 || is_open()) throw;
    }
  }
  throw SocketError("the host has no address");
}

void Socket::connect_to(const SocketAddress& address, RealDeadline deadline) {
  Descriptor socket = start_connecting(address);
  if (!address.is_unix()) tune_tcp(socket.get(), kKeepAlive, kKeepAlive);
  if (!wait(socket.get(), true, deadline)) throw SocketError("timed out");
  finish_connecting(socket.get());
  stream_ = make_socket_stream(std::move(socket));
}

void Socket::start_tls(const Address& address, RealDeadline deadline) {
  const Address::Tls& tls = *address.tls;
  std::unique_ptr<TlsStream> wrapped = tls.context->wrap(
      std::move(stream_), tls.server_name.empty() ? address.server.host : tls.server_name);
  TlsStream& stream = *wrapped;
  stream_ = std::move(wrapped);
  for (TlsStream::Handshake state; (state = stream.shake_hands()) != TlsStream::Handshake::done;) {
    if (!wait(stream.descriptor(), state == TlsStream::Handshake::needs_writable, deadline)) {
      throw SocketError("the TLS handshake timed out");
    }
  }
}

void Socket::close() noexcept {
  // In a forked child, a shutdown would end the parent's connection.
  if (stream_ && !is_inherited()) stream_->shut_down();
  stream_.reset();
}

bool Socket::read(ByteBuffer& input) {
  char* const room = input.prepare(kReadSize);
  const std::size_t size = checked(stream_->receive({room, input.room()}));
  input.commit(size);
  return size > 0;
}

bool Socket::transfer(ByteBuffer& output, ByteBuffer& input, RealDeadline deadline) {
  for (;;) {
    Transfer sent;
    while (!output.empty() && (sent = stream_->send(std::array{output.view()})).size > 0) {
      output.consume(sent.size);
    }
    // A server that hangs up may first have said why.
    if (read(input)) return true;
    checked(sent);
    if (!wait(stream_->descriptor(), !output.empty(), deadline)) return read(input);
  }
}

bool Socket::wait(int socket, bool or_writable, RealDeadline deadline) const {
  const SocketWaiter::Result result = waiter_.wait(socket, or_writable, deadline);
  if (result == SocketWaiter::Result::interrupted) throw SocketError("interrupted");
  return result == SocketWaiter::Result::ready;
}

}  // namespace inlay::detail
