#include "server/api/store/owner_socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <string>
#include <system_error>
#include <utility>

#include "inlay/version.hpp"
#include "platform/other_process.hpp"
#include "platform/system_calls.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kReadSize = std::size_t{16} << 10;
// Buffers that have grown past this are given back once they are empty.
constexpr std::size_t kKeptBufferSize = std::size_t{1} << 20;
// A quick reply is awaited in `recv` for this long, which saves the call of `poll`.
constexpr int kReceiveWaitMs = 10;

// From now on, a call that must not wait says MSG_DONTWAIT.
void let_receive_wait(int socket) {
  const timeval limit{.tv_usec = kReceiveWaitMs * 1000};
  if (::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0) {
    ::fcntl(socket, F_SETFL, 0);
  }
}

int poll_timeout(RealDeadline deadline) {
  if (!deadline) return -1;
  const auto now = std::chrono::steady_clock::now();
  if (*deadline <= now) return 0;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - now);
  return static_cast<int>(std::min<std::int64_t>(left.count(), INT_MAX));
}

void shrink_if_empty(ByteBuffer& buffer) {
  if (buffer.empty() && buffer.capacity() > kKeptBufferSize) buffer = {};
}

bool is_admission(const Reply& reply) {
  const auto is_integer = [](const Reply& part) { return part.type() == Reply::Type::integer; };
  return reply.type() == Reply::Type::array && reply.array().size() >= 3 &&
         std::all_of(reply.array().begin(), reply.array().begin() + 3, is_integer);
}

}  // namespace

OwnerSocket::OwnerSocket(const Folder& folder)
    : folder_(folder), descriptor_([] { return open_stream_socket(AF_UNIX).release(); }) {
  if (!descriptor_) throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  builder_.set_protocol(Protocol::resp3);
}

std::unique_ptr<OwnerSocket> OwnerSocket::connect(const Folder& folder) {
  auto socket = std::make_unique<OwnerSocket>(folder);
  sockaddr_un address{.sun_family = AF_UNIX};
  folder.socket_path().copy(address.sun_path, sizeof address.sun_path - 1);
  if (::connect(socket->descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return nullptr;
  }
  const UnixPeer peer = peer_of_unix_socket(socket->descriptor());
  if (peer.user != ::geteuid()) {
    throw StartError(fmt::format("the folder {} is served by a process of another user, {}",
                                 folder.path(), peer.user));
  }
  socket->owner_pid_ = peer.pid;
  let_receive_wait(socket->descriptor());
  const std::string protocol = std::to_string(kSharingProtocol);
  socket->queue(std::array<std::string_view, 2>{"INLAY.JOIN", protocol});
  return socket;
}

bool OwnerSocket::join(Time deadline) {
  const std::optional<Reply> reply = read(deadline);
  if (!reply) return false;
  if (!is_admission(*reply)) {
    const std::string cause = reply->is_error() ? reply->string() : reply->to_string();
    if (cause.starts_with("TRYAGAIN")) throw OwnerLost();
    const std::string owner =
        fmt::format("the owner of {}{}", folder_.path(),
                    owner_pid_ ? fmt::format(", process {},", *owner_pid_) : "");
    if (cause.starts_with("ERR max number")) throw ConnectionError(owner + " is full: " + cause);
    throw StartError(fmt::format("{} is incompatible with this Inlay {} (protocol {}): {}", owner,
                                 version(), kSharingProtocol, cause));
  }
  const std::vector<Reply>& parts = reply->array();
  owner_ = static_cast<OwnerId>(parts[0].integer());
  slot_ = {static_cast<std::size_t>(parts[1].integer()), parts[2].integer()};
  if (slot_.index < OwnerRecord::kSlots) record_ = OwnerRecord::open(folder_.socket_path());
  if (record_ && record_->owner() != owner_) record_.reset();
  return true;
}

void OwnerSocket::queue(Args request) { append_request(output_, request); }

std::optional<Reply> OwnerSocket::read(RealDeadline deadline) {
  for (;;) {
    if (auto reply = parse()) return reply;
    send_some();
    const int timeout = poll_timeout(deadline);
    if (!has_unsent() && (timeout < 0 || timeout > 2 * kReceiveWaitMs) && receive_some(0)) continue;
    pollfd wanted{descriptor(), static_cast<short>(has_unsent() ? POLLIN | POLLOUT : POLLIN), 0};
    const int ready = ::poll(&wanted, 1, poll_timeout(deadline));
    if (ready == 0) return std::nullopt;
    if (ready < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "poll");
    if ((wanted.revents & ~POLLOUT) != 0) receive_some(MSG_DONTWAIT);
  }
}

std::optional<Reply> OwnerSocket::parse() {
  if (input_.empty()) return std::nullopt;
  builder_.clear();
  const auto size = reader_.read(input_.view(), builder_);
  if (!size) return std::nullopt;
  input_.consume(*size);
  shrink_if_empty(input_);
  return std::move(builder_.replies().front());
}

void OwnerSocket::send_some() {
  if (!has_unsent()) return;
  const ssize_t size =
      ::send(descriptor(), output_.view().data(), output_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (size >= 0) {
    output_.consume(static_cast<std::size_t>(size));
  } else if (errno == EPIPE || errno == ECONNRESET) {
    // The replies that the owner sent before it went are still to be read.
    output_.clear();
  } else if (errno != EAGAIN && errno != EINTR) {
    throw std::system_error(errno, std::generic_category(), "send");
  }
  shrink_if_empty(output_);
}

bool OwnerSocket::receive_some(int flags) {
  char* const room = input_.prepare(kReadSize);
  const ssize_t size = ::recv(descriptor(), room, input_.room(), flags);
  if (size > 0) {
    input_.commit(static_cast<std::size_t>(size));
    return true;
  }
  if (size == 0 || errno == ECONNRESET) throw_lost();
  if (errno != EAGAIN && errno != EINTR) {
    throw std::system_error(errno, std::generic_category(), "recv");
  }
  return false;
}

void OwnerSocket::throw_lost() const {
  const auto last_effect = record_ ? record_->last_effect(slot_) : std::nullopt;
  throw OwnerLost(!last_effect || *last_effect > answered_);
}

void OwnerSocket::stop_sending() const noexcept { ::shutdown(descriptor(), SHUT_WR); }

void OwnerSocket::shut_down() const noexcept { ::shutdown(descriptor(), SHUT_RDWR); }

}  // namespace inlay::detail
