#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class SlowLog {
 public:
  explicit SlowLog(Engine&) {}
  // For a command that took at least the threshold.
  void record(Session&, const RegisteredCommand&, Args, Micros /*took*/) noexcept {}
};

}  // namespace inlay::detail
