#include "server/features/access/protected_mode.hpp"

namespace inlay::detail {

std::optional<std::string_view> local_refusal(PeerUser peer, bool keeps_files) {
  if (peer == PeerUser::untrusted) {
    return "DENIED Redis is running in protected mode and no password is set for the default user. "
           "Only the server's own user and root may connect. To let other users in, set a password "
           "with 'requirepass', or set 'protected-mode no'.";
  }
  if (peer == PeerUser::unsupported && keeps_files) {
    return "DENIED Redis is running in protected mode and no password is set for the default user. "
           "This system cannot tell which user is connecting, and the server keeps files. Use a "
           "Unix socket, set a password with 'requirepass', or set 'protected-mode no'.";
  }
  return std::nullopt;
}

}  // namespace inlay::detail
