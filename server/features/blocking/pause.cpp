#include "server/features/blocking/pause.hpp"

#include <algorithm>

#include "server/core/command_table.hpp"
#include "server/core/null_writer.hpp"
#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {

void Pause::begin(Scope scope, Millis time) {
  const PreciseTime end = engine_.clock().after(time);
  end_ = active() ? std::max(end_, end) : end;
  set_scope(std::max(scope_, scope));
  engine_.wake_at(end_);
}

void Pause::end() {
  set_scope(Scope::nothing);
  // For the held commands, and for the expiries and evictions that were put off.
  engine_.wake_soon();
}

void Pause::set_scope(Scope scope) {
  scope_ = scope;
  engine_.admission().paused = active();
  blocking_.subscribe(Hook::before_command, active());
}

bool Pause::postpone_if_paused(const Call& call) {
  if (call.attempt() == Attempt::retry) return false;
  if (engine_.clock().precise() >= end_) end();
  if (!applies_to(call)) return false;
  std::list<Session*> place{&call.session()};
  blocking_.postpone(call.session(), call.args());
  postponed_.splice(postponed_.end(), place);
  return true;
}

void Pause::tick() {
  if (active() && engine_.clock().precise() >= end_) end();
  NullWriter unread;
  // A resumed command may close other held sessions, or start another pause.
  for (auto next = postponed_.begin(); next != postponed_.end();) {
    Session& session = **next;
    if (!session.waiting) {
      next = postponed_.erase(next);
      continue;
    }
    const Args args = blocking_.wait_of(session).args.view();
    if (applies_to(
            Call(engine_, session, *engine_.commands().find(args), args, unread, Origin::client))) {
      ++next;
      continue;
    }
    postponed_.erase(next);
    blocking_.resume(session);
    next = postponed_.begin();
  }
  if (active()) engine_.wake_at(end_);
}

bool Pause::applies_to(const Call& call) const {
  if (!active() || call.command().flags.any(kNeverHeld)) return false;
  return scope_ == Scope::everything || call.flags().any(kWrite | kMayReplicate);
}

}  // namespace inlay::detail
