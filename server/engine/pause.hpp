#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Pause {
 public:
  explicit Pause(Engine&) {}
  // While active, nothing expires or is evicted.
  bool active() const { return false; }
  // Only asked while active. If it takes the command, it has postponed it.
  bool takes(Session&, const RegisteredCommand&, Args) { return false; }
  void forget(Session&) noexcept {}
  void tick() {}
};

}  // namespace inlay::detail
