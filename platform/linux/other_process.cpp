#include "platform/other_process.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "platform/linux/system_table.hpp"

namespace inlay::detail {
std::optional<pid_t> lock_holder(int descriptor) {
  struct stat file{};
  if (::fstat(descriptor, &file) != 0) return std::nullopt;
  const std::string inode = fmt::format(":{}", file.st_ino);
  const std::string device = fmt::format("{:02x}:{:02x}:", major(file.st_dev), minor(file.st_dev));
  std::optional<pid_t> holder;
  // A line reads "1: FLOCK ADVISORY WRITE 4242 fe:00:131 0 EOF".
  for (const auto& fields : read_system_table("/proc/locks")) {
    if (fields.size() < 6 || fields[1] != "FLOCK" || !fields[5].ends_with(inode)) continue;
    const auto pid = number_in<pid_t>(fields[4]);
    if (pid <= 0) continue;
    holder = pid;
    // Btrfs and overlays list another device here than `stat` gives, so that only breaks a tie.
    if (fields[5].starts_with(device)) break;
  }
  return holder;
}

UnixPeer peer_of_unix_socket(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot identify a socket's peer");
  }
  return {.pid = peer.pid > 0 ? std::optional(peer.pid) : std::nullopt, .user = peer.uid};
}

}  // namespace inlay::detail
