#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class TestControls {
 public:
  explicit TestControls(Engine&) {}
  bool active() const { return false; }
  // Only while active, for a client's known command, before the checks. If it takes the command,
  // it has replied, postponed it or closed the session.
  bool takes(Session&, const RegisteredCommand&, Args, ReplyWriter&, bool /*resumed*/) {
    return false;
  }
  // Only while active, after each top-level command.
  void command_finished(Session&) noexcept {}
  void forget(Session&) noexcept {}
  void tick() {}
};

}  // namespace inlay::detail
