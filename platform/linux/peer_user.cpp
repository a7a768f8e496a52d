// Linux answers through sock_diag(7), which finds one socket by its two addresses.

#include "platform/peer_user.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <cstring>

#include "platform/socket_address.hpp"

namespace inlay::detail {
namespace {

struct Answer {
  nlmsghdr header;
  union {
    inet_diag_msg socket;
    nlmsgerr failure;
  };
};

void put(const SocketAddress& address, __be32 (&host)[4], __be16& port) {
  if (address.is_ipv6()) {
    std::memcpy(host, &address.v6.sin6_addr, sizeof address.v6.sin6_addr);
    port = address.v6.sin6_port;
  } else {
    host[0] = address.v4.sin_addr.s_addr;
    port = address.v4.sin_port;
  }
}

// Finds the socket at `from` that is connected to `to`, or else the one that listens at `from`.
// Returns an errno value, or zero.
int look_up(int netlink, const SocketAddress& from, const SocketAddress& to, Answer& answer) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{};
  request.header = {
      .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.query.sdiag_family = static_cast<__u8>(from.any.sa_family);
  request.query.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.query.id;
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  put(from, id.idiag_src, id.idiag_sport);
  put(to, id.idiag_dst, id.idiag_dport);

  // The kernel has queued its answer by the time that `send` returns.
  if (::send(netlink, &request, sizeof request, 0) < 0 ||
      ::recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) < 0) {
    return errno;
  }
  if (answer.header.nlmsg_type == NLMSG_ERROR) return -answer.failure.error;
  return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? 0 : EOPNOTSUPP;
}

// Another user can exhaust descriptors or memory, so those errors must not count as `unsupported`.
PeerUser after_failure(int error) {
  const bool is_shortage =
      error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOBUFS;
  return is_shortage ? PeerUser::untrusted : PeerUser::unsupported;
}

}  // namespace

PeerUser PeerUserLookup::find(int socket) noexcept {
  if (!netlink_) {
    netlink_ = Descriptor(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    if (!netlink_) return after_failure(errno);
  }
  const auto local = SocketAddress::local_end(socket);
  const auto peer = SocketAddress::peer_end(socket);
  if (local.empty() || peer.empty()) return PeerUser::untrusted;

  Answer answer{};
  int error = look_up(netlink_.get(), peer, local, answer);
  if (error == ENOENT) {
    // Either the peer has gone, or the kernel has no tcp_diag and cannot find our listener either.
    error = look_up(netlink_.get(), local, SocketAddress(), answer);
    if (error == 0) return PeerUser::untrusted;
  }
  if (error != 0) return after_failure(error);
  // A socket that has been closed has no inode, and its user reads as root.
  const inet_diag_msg& found = answer.socket;
  if (found.idiag_inode == 0 || found.idiag_state == TCP_LISTEN) return PeerUser::untrusted;
  return found.idiag_uid == 0 || found.idiag_uid == ::geteuid() ? PeerUser::trusted
                                                                : PeerUser::untrusted;
}

}  // namespace inlay::detail
