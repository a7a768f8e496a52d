#include "server/features/test_controls/fault_injector.hpp"

#include <algorithm>
#include <utility>

#include "server/core/dispatcher.hpp"

namespace inlay::detail {

ReplyControl* reply_control_of(const Session& client) {
  return dynamic_cast<ReplyControl*>(client.connection);
}

RealTime real_time_after(Millis span) {
  return std::chrono::steady_clock::now() + std::min<Millis>(span, std::chrono::years(100));
}

bool FaultInjector::inject(Call& call, const Fault& fault) {
  Session& client = call.session();
  switch (fault.kind) {
    case Fault::Kind::error:
      engine_.dispatcher().refuse_as_is(client, &call.command(), fault.text, call.reply());
      break;
    case Fault::Kind::disconnect: engine_.close_session(client); break;
    case Fault::Kind::delay: hold(client, fault, call.args()); break;
    case Fault::Kind::black_hole: hold(client, fault, {}); break;
    case Fault::Kind::delay_reply:
    case Fault::Kind::drop_reply:
    case Fault::Kind::cut_reply: await_reply(client, fault); return false;
  }
  return true;
}

void FaultInjector::await_reply(const Session& client, const Fault& fault) {
  awaited_.insert_or_assign(client.id, fault);
}

void FaultInjector::hold(Session& client, const Fault& fault, Args args) {
  const RealTime end =
      fault.kind == Fault::Kind::black_hole ? RealTime::max() : real_time_after(fault.delay);
  holds_.insert_or_assign(client.id, Hold{fault.kind, fault.id, end, OwnedArgs(args)});
  try {
    blocking_.postpone(client, args);
    ReplyControl* reply = reply_control_of(client);
    if (fault.kind != Fault::Kind::delay && reply != nullptr) reply->hold_reply();
  } catch (...) {
    holds_.erase(client.id);
    blocking_.cancel_wait(client);
    throw;
  }
  engine_.wake_at(end);
}

void FaultInjector::on_reply(Session& client) noexcept {
  const auto awaited = awaited_.extract(client.id);
  if (awaited.empty()) return;
  const Fault& fault = awaited.mapped();
  try {
    if (fault.kind == Fault::Kind::delay_reply) {
      // Nothing would end the wait of a client that is closing.
      if (!client.closing) hold(client, fault, {});
      return;
    }
    if (ReplyControl* reply = reply_control_of(client)) reply->cut_reply(fault.bytes);
    // They would be taken for the rest of the reply.
    client.held_pushes.reset();
    client.closing = true;
  } catch (const std::bad_alloc& error) {
    client.connection->drop(error.what());
  }
}

void FaultInjector::release_reply(Session& client) noexcept {
  try {
    if (ReplyControl* reply = reply_control_of(client)) reply->release_reply();
  } catch (const std::bad_alloc& error) {
    client.connection->drop(error.what());
  }
}

bool FaultInjector::end_delay(Session& client) noexcept {
  const auto found = holds_.find(client.id);
  if (client.closing || found == holds_.end()) return false;
  const Fault::Kind kind = found->second.kind;
  if (kind == Fault::Kind::black_hole) return false;
  holds_.erase(found);
  if (kind == Fault::Kind::delay) {
    blocking_.resume(client);
  } else {
    release_reply(client);
    blocking_.cancel_wait(client);
    engine_.dispatcher().end_wait(client);
  }
  return true;
}

void FaultInjector::close_black_holes(std::optional<FaultId> fault) {
  for (const auto& [id, held] : holds_) {
    if (held.kind == Fault::Kind::black_hole && held.fault == fault.value_or(held.fault)) {
      engine_.close_session(*engine_.sessions().at(id));
    }
  }
}

void FaultInjector::release(Session& client) noexcept {
  awaited_.erase(client.id);
  const auto held = holds_.extract(client.id);
  if (held.empty() || held.mapped().kind == Fault::Kind::delay) return;
  release_reply(client);
  if (held.mapped().kind == Fault::Kind::black_hole) return;
  client.closing = true;
  blocking_.cancel_wait(client);
  engine_.dispatcher().end_wait(client);
}

void FaultInjector::detach(Session& client) noexcept {
  const auto held = holds_.extract(client.id);
  if (!held.empty() && held.mapped().kind == Fault::Kind::delay && !client.drop_output &&
      !engine_.is_stopped()) {
    engine_.dispatcher().dispatch(client, held.mapped().args.view(), Attempt::postponed);
    holds_.erase(client.id);
    blocking_.detach(client);
    engine_.wake_soon();  // No reply follows, so a tick has to commit the change.
  }
  awaited_.erase(client.id);
}

void FaultInjector::tick() {
  const RealTime now = std::chrono::steady_clock::now();
  // What a resumed command does may change the holds, so a copy is walked.
  std::multimap<RealTime, SessionId> ends;
  for (const auto& [id, held] : holds_) ends.emplace(held.end, id);
  for (const auto& [end, id] : ends) {
    if (end > now) return engine_.wake_at(end);
    if (holds_.contains(id)) end_delay(*engine_.sessions().at(id));
  }
}

}  // namespace inlay::detail
