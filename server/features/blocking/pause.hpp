#pragma once

#include <cstdint>
#include <list>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

// CLIENT PAUSE: holds commands back, and runs them in their order of arrival when it ends. It goes
// by the server's clock. Used under the command lock.
class Pause {
 public:
  enum class Scope : std::uint8_t { nothing, writes, everything };

  explicit Pause(Engine& engine) : engine_(engine) {}

  // On top of a running pause, the wider scope and the later end hold.
  void begin(Scope scope, Millis time);
  void end();
  // After the clock has gone back by `span`: the pause keeps the time that it had left.
  void clock_went_back(Micros span) { end_ -= span; }

  // While active, nothing expires or is evicted.
  bool active() const { return scope_ != Scope::nothing; }
  // Only asked while active. If it takes the command, it has postponed it.
  bool takes(Session& session, const RegisteredCommand& command, Args args);
  void forget(Session& session) noexcept { held_.remove(&session); }
  void tick();

 private:
  bool covers(const Session& session, const RegisteredCommand& command, Args args) const;

  Engine& engine_;
  Scope scope_ = Scope::nothing;
  PreciseTime end_;
  std::list<Session*> held_;
};

}  // namespace inlay::detail
