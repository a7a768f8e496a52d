#include "server/features/blocking/pause.hpp"

#include <algorithm>

#include "server/core/dispatcher.hpp"
#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {

void Pause::begin(Scope scope, Millis time) {
  const PreciseTime end = engine_.clock().after(time);
  end_ = active() ? std::max(end_, end) : end;
  scope_ = std::max(scope_, scope);
  engine_.wake_at(end_);
}

void Pause::end() {
  scope_ = Scope::nothing;
  // For the held commands, and for the expiries and evictions that were put off.
  engine_.wake_soon();
}

bool Pause::takes(Session& session, const RegisteredCommand& command, Args args) {
  if (engine_.clock().precise() >= end_) end();
  if (!covers(session, command, args)) return false;
  std::list<Session*> place{&session};
  engine_.blocking().postpone(session, args);
  held_.splice(held_.end(), place);
  return true;
}

void Pause::tick() {
  if (active() && engine_.clock().precise() >= end_) end();
  // A resumed command may close other held sessions, or start another pause.
  for (auto next = held_.begin(); next != held_.end();) {
    Session& session = **next;
    if (!session.is_waiting()) {
      next = held_.erase(next);
      continue;
    }
    const Args args = session.wait->args.view();
    if (covers(session, *engine_.dispatcher().commands().find(args), args)) {
      ++next;
      continue;
    }
    held_.erase(next);
    engine_.blocking().resume(session);
    next = held_.begin();
  }
  if (active()) engine_.wake_at(end_);
}

bool Pause::covers(const Session& session, const RegisteredCommand& command, Args args) const {
  // A frozen clock ends the pause only if it can still be moved.
  if (command.name.starts_with("inlay")) return false;
  if (scope_ != Scope::writes) return active();
  return engine_.dispatcher().flags_of(session, command, args).any(kWrite | kMayReplicate);
}

}  // namespace inlay::detail
