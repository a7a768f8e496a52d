#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Scripting {
 public:
  explicit Scripting(Engine&) {}
  // A script has passed the busy threshold and is letting others in.
  bool is_busy() const { return false; }
  // Asked only while busy: the BUSY error.
  std::string_view busy_error() const { return {}; }
  // Ends the running script at its next hook, whatever it has written, for the server is stopping.
  void abort() noexcept {}
  // The flags (kWrite, kDenyOom, kMayReplicate) of a scripting command, given its script's own.
  CommandFlags flags_of(const RegisteredCommand& command, Args) { return command.flags; }
};

}  // namespace inlay::detail
