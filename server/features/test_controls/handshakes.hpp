#pragma once

#include <cstdint>
#include <set>

#include "server/core/command.hpp"
#include "server/core/session.hpp"

namespace inlay::detail {

enum class Phase : std::uint8_t { handshake, work };

// Tells what a client library sends to set a connection up from what its user sends. Used under the
// command lock.
class Handshakes {
 public:
  // Sees each of a client's commands once, in order, and gives the phase that it belongs to.
  Phase advance(SessionId client, const RegisteredCommand& command);
  void forget(SessionId client) noexcept { finished_.erase(client); }

 private:
  std::set<SessionId> finished_;
};

}  // namespace inlay::detail
