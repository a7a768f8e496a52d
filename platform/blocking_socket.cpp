#include "platform/blocking_socket.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace inlay::detail {
namespace {

std::chrono::steady_clock::time_point deadline_after(BlockingSocket::Timeout timeout) {
  return std::chrono::steady_clock::now() +
         std::min<BlockingSocket::Timeout>(timeout, std::chrono::years(100));
}

std::size_t bytes_moved(const Transfer& transfer) {
  if (transfer.error) throw SocketError(transfer.error);
  if (transfer.has_ended) throw SocketError("the connection was closed");
  return transfer.size;
}

}  // namespace

BlockingSocket::BlockingSocket(const SocketWaiter& waiter, const std::string& host,
                               std::uint16_t port, Timeout timeout)
    : waiter_(waiter) {
  const std::vector<SocketAddress> addresses = SocketAddress::resolve(host, port);
  for (const SocketAddress& address : addresses) {
    try {
      Descriptor socket = start_connecting(address);
      tune_tcp(socket.get(), {}, {});
      if (!wait(socket.get(), true, deadline_after(timeout))) throw SocketError("timed out");
      finish_connecting(socket.get());
      stream_ = make_socket_stream(std::move(socket));
      return;
    } catch (const SocketError&) {
      if (&address == &addresses.back()) throw;
    }
  }
  throw SocketError("the host has no address");
}

void BlockingSocket::send(std::string_view bytes, Timeout timeout) {
  for (Time deadline = deadline_after(timeout); !bytes.empty();) {
    if (const std::size_t sent = bytes_moved(stream_->send(std::array{bytes})); sent > 0) {
      bytes.remove_prefix(sent);
      deadline = deadline_after(timeout);
    } else if (!wait(descriptor(), true, deadline)) {
      throw SocketError("timed out");
    }
  }
}

std::size_t BlockingSocket::receive(std::span<char> room, Timeout timeout) {
  const Time deadline = deadline_after(timeout);
  // The wait comes first, so that an interruption is seen however fast the peer sends.
  while (wait(descriptor(), false, deadline)) {
    if (const std::size_t size = bytes_moved(stream_->receive(room)); size > 0) return size;
  }
  return 0;
}

bool BlockingSocket::wait(int socket, bool or_writable, Time deadline) const {
  const SocketWaiter::Result result = waiter_.wait(socket, or_writable, deadline);
  if (result == SocketWaiter::Result::interrupted) throw SocketError("interrupted");
  return result == SocketWaiter::Result::ready;
}

}  // namespace inlay::detail
