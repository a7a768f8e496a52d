#include "platform/other_process.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#include <sys/proc.h>
#endif

#include <cerrno>
#include <system_error>

#include "platform/peer_user.hpp"

namespace inlay::detail {

std::optional<pid_t> lock_holder(int /*descriptor*/) { return std::nullopt; }

PeerUser PeerUserLookup::find(int /*socket*/) noexcept { return PeerUser::unsupported; }

#ifdef __APPLE__
std::optional<ProcessStatus> status_of_process(pid_t pid) {
  proc_taskallinfo process{};
  if (::proc_pidinfo(pid, PROC_PIDTASKALLINFO, 0, &process, sizeof process) > 0) {
    return ProcessStatus{.is_stopped = process.pbsd.pbi_status == SSTOP,
                         .ticks = process.ptinfo.pti_total_user + process.ptinfo.pti_total_system};
  }
  return std::nullopt;
}
#endif

UnixPeer peer_of_unix_socket(int socket) {
#ifdef __APPLE__
  struct {
    pid_t pid;
    uid_t uid;
    gid_t gid;
  } peer{};
  socklen_t size = sizeof peer.pid;
  ::getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &peer.pid, &size);
  const int result = ::getpeereid(socket, &peer.uid, &peer.gid);
#else
  ucred peer{};
  socklen_t size = sizeof peer;
  const int result = ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
#endif
  if (result != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot identify a socket's peer");
  }
  return {.pid = peer.pid > 0 ? std::optional(peer.pid) : std::nullopt, .user = peer.uid};
}

}  // namespace inlay::detail
