#pragma once

#include <cstdint>
#include <list>

#include "server/core/call.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

class Blocking;

// CLIENT PAUSE: postpones commands, and runs them in their order of arrival when it ends. It goes
// by the server's clock.
class Pause {
 public:
  enum class Scope : std::uint8_t { nothing, writes, everything };

  Pause(Engine& engine, Blocking& blocking) : engine_(engine), blocking_(blocking) {}

  // If a pause is already active, the wider scope and the later end apply.
  void begin(Scope scope, Millis time);
  void end();
  // After the clock has gone back by `span`: the pause keeps the time that it had left.
  void clock_went_back(Micros span) { end_ -= span; }

  // True if it has postponed the command.
  bool postpone_if_paused(const Call& call);
  void remove(Session& session) noexcept { postponed_.remove(&session); }
  void tick();

 private:
  bool active() const { return scope_ != Scope::nothing; }
  void set_scope(Scope scope);
  bool applies_to(const Call& call) const;

  Engine& engine_;
  Blocking& blocking_;
  Scope scope_ = Scope::nothing;
  PreciseTime end_;
  std::list<Session*> postponed_;
};

}  // namespace inlay::detail
