#include "server/net/socket_output.hpp"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace inlay::detail {
namespace {

// On loopback, one call goes on for as long as the peer keeps reading.
constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
constexpr std::size_t kLargestSpare = std::size_t{256} << 10;
constexpr std::size_t kRangesWorthKeeping = 64;
constexpr std::size_t kRunsAtOnce = 64;

ssize_t send_front(int socket, const OutputQueue& queue) {
  if (const std::string_view bytes = queue.copied().view(); bytes.size() == queue.size()) {
    return ::send(socket, bytes.data(), std::min(bytes.size(), kMostAtOnce), MSG_NOSIGNAL);
  }
  std::array<std::string_view, kRunsAtOnce> runs;
  std::array<iovec, kRunsAtOnce> vectors{};
  const std::size_t count = queue.front(runs);
  msghdr message{};
  message.msg_iov = vectors.data();
  for (std::size_t i = 0, room = kMostAtOnce; i < count && room > 0; ++i) {
    vectors[i] = {const_cast<char*>(runs[i].data()), std::min(runs[i].size(), room)};
    room -= vectors[i].iov_len;
    ++message.msg_iovlen;
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

void SocketOutput::borrow(ByteBuffer& spare) {
  if (writer_.buffer().capacity() == 0) writer_.buffer().swap(spare);
}

void SocketOutput::mark_acknowledgement(std::size_t start) {
  if (unreleased() > start) acknowledgements_.push_back({start, unreleased()});
}

void SocketOutput::retract_acknowledgements(std::string_view error) {
  OutputQueue& written = writer_.output();
  RespWriter corrected;
  std::size_t taken = 0;
  for (const auto [start, end] : acknowledgements_) {
    written.move_front(start - taken, corrected.output());
    written.consume(end - start);
    corrected.error(error);
    taken = end;
  }
  written.move_front(written.size(), corrected.output());
  written.swap(corrected.output());
}

std::size_t SocketOutput::release() noexcept {
  acknowledgements_.clear();
  if (acknowledgements_.capacity() > kRangesWorthKeeping) acknowledgements_.shrink_to_fit();
  if (is_sending()) return 0;
  sending_ = std::move(writer_.output());
  publish_sizes();
  return sending_.size();
}

bool SocketOutput::send(int socket) noexcept {
  if (!is_sending()) return true;
  const ssize_t sent = send_front(socket, sending_);
  if (sent < 0) return errno == EAGAIN || errno == EINTR;
  sending_.consume(static_cast<std::size_t>(sent));
  publish_sizes();
  return true;
}

void SocketOutput::give_back(ByteBuffer& spare) noexcept {
  ByteBuffer& buffer = sending_.copied();
  if (buffer.capacity() > spare.capacity() && buffer.capacity() <= kLargestSpare)
    spare.swap(buffer);
  sending_ = {};
  publish_sizes();
}

void SocketOutput::publish_sizes() noexcept {
  unsent_.store(sending_.size(), std::memory_order_relaxed);
  sending_capacity_.store(sending_.capacity(), std::memory_order_relaxed);
}

}  // namespace inlay::detail
