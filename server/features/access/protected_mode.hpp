#pragma once

#include <optional>
#include <string_view>

#include "platform/peer_user.hpp"

namespace inlay::detail {

// Protected mode's error for a TCP client on loopback, or nothing if it may connect. Used only
// while the default user has no password.
std::optional<std::string_view> local_refusal(PeerUser peer, bool keeps_files);

// The refusal of a client on another host.
constexpr std::string_view kErrOtherHost =
    "DENIED Redis is running in protected mode because protected mode is enabled and no password "
    "is set for the default user. Only loopback and Unix socket connections are accepted. To let "
    "other hosts in, set a password with 'requirepass', or set 'protected-mode no'.";

}  // namespace inlay::detail
