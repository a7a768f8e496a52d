#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Tracking {
 public:
  explicit Tracking(Engine&) {}
  // After a read-only command of a client that has `tracking`, its scripts' too.
  void keys_read(Session& /*client*/, const RegisteredCommand&, Args) {}
  // The dispatcher's `current` is who changed it, unless the server did so on its own account.
  void key_changed(std::string_view /*key*/, bool /*by_client*/) {}
  void flushed() {}
  // After each top-level command, and with null after each tick.
  void command_finished(Session* /*client*/) noexcept {}
  void forget(Session&) noexcept {}
};

}  // namespace inlay::detail
