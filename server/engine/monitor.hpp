#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Monitors {
 public:
  explicit Monitors(Engine&) {}
  bool active() const { return false; }
  // Called after every command that ran, but not for those with kSkipMonitor or kAdmin.
  void feed(Session&, const RegisteredCommand&, Args) noexcept {}
  void forget(Session&) noexcept {}
};

}  // namespace inlay::detail
