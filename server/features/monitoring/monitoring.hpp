#pragma once

#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

// The clients in MONITOR mode. They see no passwords. Used under the command lock.
class Monitors {
 public:
  explicit Monitors(Engine& engine) : engine_(engine) {}

  void add(Session& session);
  void forget(Session& session) noexcept;

  bool active() const { return !monitors_.empty(); }
  // Called after every command that ran, but not for those with kSkipMonitor or kAdmin.
  void feed(Session& session, const RegisteredCommand& command, Args args) noexcept;

 private:
  Engine& engine_;
  std::vector<Session*> monitors_;
};

}  // namespace inlay::detail
