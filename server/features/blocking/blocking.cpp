#include "server/features/blocking/blocking.hpp"

#include <algorithm>
#include <utility>

#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {

bool Blocking::block(const Call& call, const WaitFor& request) {
  Session& session = call.session();
  if (session.waiting) {
    set_deadline(session, request.retry_in);
    wait_of(session).blocked_again = true;
    return true;
  }
  postpone(session, request.retry_as.empty() ? call.args() : request.retry_as);
  Wait& wait = wait_of(session);
  wait.postponed = false;
  wait.type = request.type;
  wait.wake_on_loss = request.wake_on_loss;
  wait.on_timeout = request.on_timeout;
  try {
    wait.entries.reserve(request.keys.size());
    for (const std::string_view key : request.keys) {
      std::list<Session*> node = {&session};
      const auto queue = queues_.try_emplace({session.db, std::string(key)}).first;
      std::list<Session*>& sessions = queue->second.sessions;
      if (!sessions.empty() && sessions.back() == &session) continue;
      wait.entries.push_back({queue, node.begin()});
      sessions.splice(sessions.end(), node);
      if (wait.wake_on_loss && queue->second.waking_on_loss++ == 0) ++keys_waking_on_loss_;
    }
    if (request.timeout) wait.timeout_at = engine_.clock().after(*request.timeout);
    set_deadline(session, request.retry_in);
  } catch (...) {
    cancel_wait(session);
    throw;
  }
  subscribe(Hook::key_changed, !queues_.empty());
  return true;
}

void Blocking::set_deadline(Session& session, std::optional<Millis> retry_in) {
  Wait& wait = wait_of(session);
  PreciseTime when = wait.timeout_at;
  if (retry_in) when = std::min(when, engine_.clock().after(std::max(*retry_in, Millis(1))));
  if (wait.deadline && (*wait.deadline)->first == when) return;
  if (wait.deadline) deadlines_.erase(*std::exchange(wait.deadline, std::nullopt));
  if (when == PreciseTime::max()) return;
  wait.deadline = deadlines_.emplace(when, &session);
  engine_.wake_at(when);
}

void Blocking::postpone(Session& session, Args args) {
  waits_.get(session) = {.args = OwnedArgs(args), .postponed = true};
  session.waiting = true;
  ++waiting_count_;
}

bool Blocking::defer(const Call& call, const std::function<bool()>& do_slice) {
  deferrals_.add(call, do_slice);
  return true;
}

bool Blocking::run_held_command(Session& session) noexcept {
  bool has_run = false;
  while (deferrals_.advance_for(session)) has_run = true;
  return has_run;
}

void Blocking::cancel_wait(Session& session) noexcept {
  if (!session.waiting) return;
  if (wait_of(session).postponed) deferrals_.remove(session);
  for (const auto& [queue, position] : wait_of(session).entries) {
    if (wait_of(session).wake_on_loss && --queue->second.waking_on_loss == 0) {
      --keys_waking_on_loss_;
    }
    queue->second.sessions.erase(position);
    if (queue->second.sessions.empty()) queues_.erase(queue);
  }
  if (wait_of(session).deadline) deadlines_.erase(*wait_of(session).deadline);
  waits_.erase(session);
  session.waiting = false;
  --waiting_count_;
  subscribe(Hook::key_changed, !queues_.empty());
}

void Blocking::detach(Session& session) noexcept {
  cancel_wait(session);
  pause_.remove(session);
}

void Blocking::resume(Session& session) noexcept {
  if (!session.waiting) return;
  // Running the command may destroy the Wait, so its arguments are moved out first.
  OwnedArgs args = std::move(wait_of(session).args);
  if (wait_of(session).postponed) {
    cancel_wait(session);
    engine_.dispatcher().dispatch(session, args.view(), Attempt::postponed);
  } else {
    engine_.dispatcher().dispatch(session, args.view(), Attempt::retry);
    if (session.waiting && std::exchange(wait_of(session).blocked_again, false)) {
      wait_of(session).args = std::move(args);
      return;
    }
    cancel_wait(session);
  }
  engine_.dispatcher().end_wait(session);
}

void Blocking::time_out(Session& session) noexcept {
  const auto reply_nothing = [](Call& call) { call.reply().null_array(); };
  const auto handler = wait_of(session).on_timeout;
  interrupt(session, handler != nullptr ? handler : +reply_nothing);
}

void Blocking::interrupt(Session& session, void (*write_error)(Call&)) noexcept {
  const OwnedArgs args = std::move(wait_of(session).args);
  cancel_wait(session);
  engine_.dispatcher().reply_for(session, args.view(), write_error);
  engine_.dispatcher().end_wait(session);
}

void Blocking::key_changed(DbIndex db, std::string_view key, KeyChange /*change*/) {
  const auto found = queues_.find(KeyNameView(db, key));
  if (found == queues_.end() || found->second.ready) return;
  ready_.push_back(found->first);
  found->second.ready = true;
  subscribe(Hook::after_command, true);
}

void Blocking::database_replaced(DbIndex db, const Database* /*successor*/) {
  for (const auto& queue : queues_) {
    if (queue.first.first == db) key_changed(db, queue.first.second, KeyChange::hidden);
  }
}

void Blocking::between_commands() noexcept {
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
  subscribe(Hook::after_command, false);
}

void Blocking::serve_key(const KeyName& name) {
  const auto waiters = [&]() -> WaitQueue* {
    const auto found = queues_.find(name);
    return found == queues_.end() ? nullptr : &found->second;
  };
  const auto retry_if_ready = [&](Session& session) {
    const Entry* entry = engine_.keys().find(name.first, name.second).entry;
    if (!session.waiting) return;
    if (wait_of(session).wake_on_loss ||
        (entry != nullptr && &entry->type() == wait_of(session).type)) {
      resume(session);
    }
  };
  if (WaitQueue* queue = waiters()) queue->ready = false;

  // Usually the first few waiters empty the key, so the rest of a long queue is not visited.
  const bool was_there = engine_.keys().find(name.first, name.second).entry != nullptr;
  while (WaitQueue* queue = waiters()) {
    if (was_there && engine_.keys().find(name.first, name.second).entry == nullptr) return;
    Session& first = *queue->sessions.front();
    retry_if_ready(first);
    if (!is_blocked(first)) continue;
    const std::vector<Session*> rest(std::next(queue->sessions.begin()), queue->sessions.end());
    for (Session* session : rest) retry_if_ready(*session);
    return;
  }
}

void Blocking::clock_went_back(Micros span) noexcept {
  pause_.clock_went_back(span);
  // Each deadline moves to a position before those that are still to be moved.
  for (auto next = deadlines_.begin(); next != deadlines_.end();) {
    auto deadline = deadlines_.extract(next++);
    deadline.key() -= span;
    Wait& wait = wait_of(*deadline.mapped());
    if (wait.timeout_at != PreciseTime::max()) wait.timeout_at -= span;
    wait.deadline = deadlines_.insert(std::move(deadline));
  }
}

void Blocking::tick() {
  pause_.tick();
  deferrals_.advance();
  if (!deferrals_.empty()) engine_.wake_soon();
  while (!deadlines_.empty()) {
    const auto [deadline, session] = *deadlines_.begin();
    if (deadline > engine_.clock().precise()) return engine_.wake_at(deadline);
    deadline < wait_of(*session).timeout_at ? resume(*session) : time_out(*session);
  }
}

void Blocking::settle() {
  while (!deferrals_.empty() && !engine_.admission().is_busy()) deferrals_.advance();
}

void Blocking::describe(const Session& session, ClientInfo& info) const {
  if (session.waiting) info.argv_mem = wait_of(session).args.memory_usage();
}

void Blocking::info(InfoSection section, InfoReport& report) {
  if (section != InfoSection::clients) return;
  report.add("blocked_clients", waiting_count_);
  report.add("clients_in_timeout_table", deadlines_.size());
  report.add("total_blocking_keys", queues_.size());
  report.add("total_blocking_keys_on_nokey", keys_waking_on_loss_);
}

}  // namespace inlay::detail
