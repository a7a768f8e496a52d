#include "server/features/blocking/blocking.hpp"

#include <algorithm>
#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"
#include "server/features/test_controls/test_controller.hpp"

namespace inlay::detail {

void Blocking::block(Session& session, Args args, const WaitFor& request) {
  if (session.is_waiting()) {
    set_deadline(session, request.retry_in);
    session.wait->blocked_again = true;
    return;
  }
  postpone(session, request.retry_as.empty() ? args : request.retry_as);
  Wait& wait = *session.wait;
  wait.postponed = false;
  wait.type = request.type;
  wait.wake_on_loss = request.wake_on_loss;
  wait.on_timeout = request.on_timeout;
  try {
    wait.places.reserve(request.keys.size());
    for (const std::string_view key : request.keys) {
      std::list<Session*> place = {&session};
      const auto queue = queues_.try_emplace({session.db, std::string(key)}).first;
      std::list<Session*>& sessions = queue->second.sessions;
      if (!sessions.empty() && sessions.back() == &session) continue;
      wait.places.push_back({queue, place.begin()});
      sessions.splice(sessions.end(), place);
    }
    if (request.timeout) wait.timeout_at = engine_.clock().after(*request.timeout);
    set_deadline(session, request.retry_in);
  } catch (...) {
    forget(session);
    throw;
  }
}

void Blocking::set_deadline(Session& session, std::optional<Millis> retry_in) {
  Wait& wait = *session.wait;
  PreciseTime when = wait.timeout_at;
  if (retry_in) when = std::min(when, engine_.clock().after(std::max(*retry_in, Millis(1))));
  if (wait.deadline && (*wait.deadline)->first == when) return;
  if (wait.deadline) deadlines_.erase(*std::exchange(wait.deadline, std::nullopt));
  if (when == PreciseTime::max()) return;
  wait.deadline = deadlines_.emplace(when, &session);
  engine_.wake_at(when);
}

void Blocking::postpone(Session& session, Args args) {
  session.wait = std::make_unique<Wait>(Wait{.args = OwnedArgs(args), .postponed = true});
  ++waiting_count_;
}

void Blocking::forget(Session& session) noexcept {
  if (!session.is_waiting()) return;
  for (const auto& [queue, position] : session.wait->places) {
    queue->second.sessions.erase(position);
    if (queue->second.sessions.empty()) queues_.erase(queue);
  }
  if (session.wait->deadline) deadlines_.erase(*session.wait->deadline);
  session.wait.reset();
  --waiting_count_;
}

void Blocking::resume(Session& session) noexcept {
  if (!session.is_waiting()) return;
  // The run may end the wait in many ways, so the arguments are kept here meanwhile.
  OwnedArgs args = std::move(session.wait->args);
  if (session.wait->postponed) {
    forget(session);
    engine_.dispatcher().resume(session, args.view());
  } else {
    engine_.dispatcher().retry(session, args.view());
    if (session.is_waiting() && std::exchange(session.wait->blocked_again, false)) {
      session.wait->args = std::move(args);
      return;
    }
    forget(session);
  }
  end_wait(session);
}

void Blocking::time_out(Session& session) noexcept {
  const auto reply_nothing = [](Call& call) { call.reply().null_array(); };
  const auto handler = session.wait->on_timeout;
  interrupt(session, handler != nullptr ? handler : +reply_nothing);
}

void Blocking::interrupt(Session& session, void (*write_error)(Call&)) noexcept {
  const OwnedArgs args = std::move(session.wait->args);
  forget(session);
  engine_.dispatcher().reply_for(session, args.view(), write_error);
  end_wait(session);
}

void Blocking::end_wait(Session& session) noexcept {
  if (engine_.test_controller().active()) engine_.test_controller().command_finished(session);
  session.connection->wake();
}

void Blocking::mark_ready(DbIndex db, std::string_view key) {
  const auto found = queues_.find(KeyNameView(db, key));
  if (found == queues_.end() || found->second.ready) return;
  ready_.push_back(found->first);
  found->second.ready = true;
}

void Blocking::database_changed(DbIndex db) {
  for (const auto& queue : queues_) {
    if (queue.first.first == db) mark_ready(db, queue.first.second);
  }
}

void Blocking::serve_ready() noexcept {
  if (std::exchange(serving_, true)) return;
  while (!ready_.empty()) {
    const KeyName name = std::move(ready_.front());
    ready_.pop_front();
    try {
      serve_key(name);
    } catch (const std::bad_alloc&) {
      // Those still waiting are retried at the key's next change.
    }
  }
  serving_ = false;
}

void Blocking::serve_key(const KeyName& name) {
  const auto waiters = [&]() -> WaitQueue* {
    const auto found = queues_.find(name);
    return found == queues_.end() ? nullptr : &found->second;
  };
  const auto offer = [&](Session& session) {
    const Entry* entry = engine_.keys().find(name.first, name.second).entry;
    if (!session.is_waiting()) return;
    if (session.wait->wake_on_loss || (entry != nullptr && entry->type() == session.wait->type)) {
      resume(session);
    }
  };
  if (WaitQueue* queue = waiters()) queue->ready = false;

  // Mostly the first few take all that there is, so a long queue is not walked.
  const bool was_there = engine_.keys().find(name.first, name.second).entry != nullptr;
  while (WaitQueue* queue = waiters()) {
    if (was_there && engine_.keys().find(name.first, name.second).entry == nullptr) return;
    Session& first = *queue->sessions.front();
    offer(first);
    if (!first.is_waiting()) continue;
    const std::vector<Session*> rest(std::next(queue->sessions.begin()), queue->sessions.end());
    for (Session* session : rest) offer(*session);
    return;
  }
}

void Blocking::clock_went_back(Micros span) noexcept {
  // Each deadline moves to a place before those that are still to be moved.
  for (auto next = deadlines_.begin(); next != deadlines_.end();) {
    auto deadline = deadlines_.extract(next++);
    deadline.key() -= span;
    Wait& wait = *deadline.mapped()->wait;
    if (wait.timeout_at != PreciseTime::max()) wait.timeout_at -= span;
    wait.deadline = deadlines_.insert(std::move(deadline));
  }
}

void Blocking::tick() noexcept {
  while (!deadlines_.empty()) {
    const auto [deadline, session] = *deadlines_.begin();
    if (deadline > engine_.clock().precise()) return engine_.wake_at(deadline);
    deadline < session->wait->timeout_at ? resume(*session) : time_out(*session);
  }
}

}  // namespace inlay::detail
