#pragma once

#include <cstdint>

#include "platform/descriptor.hpp"

namespace inlay::detail {

// Who runs the other end of a loopback TCP connection.
enum class PeerUser : std::uint8_t {
  trusted,      // This process's user, or root.
  untrusted,    // Another user, or a peer that closed its socket before it could be identified.
  unsupported,  // This system cannot tell.
};

// Asks the kernel who owns a peer's socket. Used by one thread at a time.
class PeerUserLookup {
 public:
  PeerUser find(int socket) noexcept;

 private:
  Descriptor netlink_;  // Opened by the first lookup.
};

}  // namespace inlay::detail
