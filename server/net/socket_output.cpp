#include "server/net/socket_output.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace inlay::detail {
namespace {

// On loopback, one call goes on for as long as the peer keeps reading.
constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
constexpr std::size_t kLargestSpare = std::size_t{256} << 10;
constexpr std::size_t kRangesWorthKeeping = 64;

}  // namespace

void SocketOutput::borrow(ByteBuffer& spare) {
  if (writer_.buffer().capacity() == 0) writer_.buffer().swap(spare);
}

void SocketOutput::mark_acknowledgement(std::size_t start) {
  if (unreleased() > start) acknowledgements_.push_back({start, unreleased()});
}

void SocketOutput::retract_acknowledgements(std::string_view error) {
  const std::string_view written = writer_.bytes();
  RespWriter corrected;
  std::size_t copied = 0;
  for (const auto [start, end] : acknowledgements_) {
    corrected.buffer().append(written.substr(copied, start - copied));
    corrected.error(error);
    copied = end;
  }
  corrected.buffer().append(written.substr(copied));
  writer_.buffer().swap(corrected.buffer());
}

std::size_t SocketOutput::release() noexcept {
  acknowledgements_.clear();
  if (acknowledgements_.capacity() > kRangesWorthKeeping) acknowledgements_.shrink_to_fit();
  if (is_sending()) return 0;
  sending_ = std::move(writer_.buffer());
  publish_sizes();
  return sending_.size();
}

bool SocketOutput::send(int socket) noexcept {
  if (!is_sending()) return true;
  const ssize_t sent =
      ::send(socket, sending_.view().data(), std::min(sending_.size(), kMostAtOnce), MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN || errno == EINTR;
  sending_.consume(static_cast<std::size_t>(sent));
  publish_sizes();
  return true;
}

void SocketOutput::give_back(ByteBuffer& spare) noexcept {
  if (sending_.capacity() > spare.capacity() && sending_.capacity() <= kLargestSpare) {
    spare.swap(sending_);
  }
  sending_ = {};
  publish_sizes();
}

void SocketOutput::publish_sizes() noexcept {
  unsent_.store(sending_.size(), std::memory_order_relaxed);
  sending_capacity_.store(sending_.capacity(), std::memory_order_relaxed);
}

}  // namespace inlay::detail
