#include "bindings/c/client_object.hpp"

#include <utility>

#include "client/remote/session_tracker.hpp"

namespace inlay::c {

using detail::PollTarget;
using detail::Progress;
using detail::Waiting;
using detail::Wake;

Commands read_pipeline(const Request& request) {
  Commands commands;
  bool is_queued = false;
  for (std::size_t at = 0; at < request.size();) {
    const std::size_t count = request.count(at++);
    if (count == 0 || count > request.size() - at) {
      throw UsageError("each command of a pipeline must follow the number of its strings");
    }
    const Args args = request.from(at).first(count);
    const auto is = [&](std::string_view name) { return detail::is_keyword(args[0], name); };
    is_queued = is("multi") || (is_queued && !is("exec") && !is("discard"));
    if (request.is_submitted() && !is_queued && detail::may_block(args) && !is("wait") &&
        !is("waitaof")) {
      throw UsageError("a blocking command in a pipeline would hold up the queue; call it alone");
    }
    commands.emplace_back(args.begin(), args.end());
    at += count;
  }
  return commands;
}

Value replies_value(const std::vector<Reply>& replies) {
  return written([&](detail::ReplyWriter& out) {
    out.array(replies.size());
    for (const Reply& reply : replies) write_reply(out, reply);
  });
}

std::unique_lock<std::mutex> ClientObject::lock_line() {
  if (home_.is_forked()) throw UsageError("a forked child cannot use its parent's client");
  return std::unique_lock(mutex_);
}

// A place in the line, for a scope.
class ClientObject::Turn {
 public:
  explicit Turn(ClientObject& owner, bool wakes_receivers = true)
      : owner_(owner), wakes_receivers_(wakes_receivers) {
    const auto lock = owner.lock_line();
    place_ = owner.line_.emplace(owner.line_.end());
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(owner_.mutex_);
    const bool was_first = place_ == owner_.line_.begin();
    owner_.line_.erase(place_);
    if (!was_first) return;
    if (!owner_.line_.empty() && owner_.line_.front()) owner_.line_.front()();
    if (!wakes_receivers_ && !owner_.has_turned_away_) return;
    owner_.has_turned_away_ = false;
    for (const Wake& wake : owner_.receivers_) {
      if (wake) wake();
    }
  }

  bool has_come(const Wake& wake) {
    const std::lock_guard lock(owner_.mutex_);
    if (place_ == owner_.line_.begin()) return true;
    *place_ = wake;
    owner_.has_turned_away_ = true;
    return false;
  }

 private:
  ClientObject& owner_;
  bool wakes_receivers_;
  std::list<Wake>::iterator place_;
};

template <class Start>
Pending<Value> ClientObject::in_turn(Start start) {
  struct Steps {
    Progress<Value> operator()(Waiting waiting, const Wake& wake) {
      if (!turn->has_come(wake)) return PollTarget();
      if (!started) started = begin();
      return detail::step_pending(*started, waiting, wake);
    }

    std::shared_ptr<Object> self;
    std::unique_ptr<Turn> turn;
    Start begin;
    std::optional<Pending<Value>> started{};
  };
  return detail::make_pending<Value>(
      Steps{shared_from_this(), std::make_unique<Turn>(*this), std::move(start)});
}

Outcome ClientObject::call(Args command) {
  if (command.empty() || (waits_ == Waits::blocking_commands && !detail::may_block(command))) {
    if (Turn turn(*this); turn.has_come({})) return reply_value(client_.call(command));
  }
  return in_turn([this, owned = detail::OwnedArgs(command.begin(), command.end())] {
    const std::vector<std::string_view> args(owned.begin(), owned.end());
    return detail::then(client_.call_async(args), reply_value);
  });
}

Pending<Value> ClientObject::receive(std::chrono::milliseconds timeout) {
  // A place among the receivers, for the length of the wait.
  struct Receiver {
    explicit Receiver(std::shared_ptr<ClientObject> of) : owner(std::move(of)) {
      const auto lock = owner->lock_line();
      place = owner->receivers_.emplace(owner->receivers_.end());
    }
    Receiver(const Receiver&) = delete;
    Receiver& operator=(const Receiver&) = delete;
    // The connection remembers only the last receiver that looked, so the others look again.
    ~Receiver() {
      const std::lock_guard lock(owner->mutex_);
      owner->receivers_.erase(place);
      if (!owner->receivers_.empty() && owner->receivers_.front()) owner->receivers_.front()();
    }

    std::shared_ptr<ClientObject> owner;
    std::list<Wake>::iterator place;
  };
  auto receiver =
      std::make_unique<Receiver>(std::static_pointer_cast<ClientObject>(shared_from_this()));
  return detail::make_pending<Value>(
      [this, own = std::move(receiver), deadline = detail::real_time_in(timeout)](
          Waiting waiting, const Wake& wake) -> Progress<Value> {
        if (waiting == Waiting::cancel) throw Cancelled();
        if (const std::lock_guard lock(mutex_); wake) *own->place = wake;
        PollTarget next;
        if (Turn turn(*this, false); turn.has_come({})) {
          Pending<std::optional<Reply>> look = client_.receive_async();
          auto progress = detail::step_pending(look, Waiting::not_at_all, wake);
          if (progress.index() != 0) return reply_value(*std::get<1>(std::move(progress)));
          next = std::get<0>(progress);
        }
        if (detail::has_passed(deadline)) return Value();
        return PollTarget{next.descriptor, detail::earliest(next.deadline, deadline)};
      });
}

std::optional<Outcome> ClientObject::invoke(const Request& request) {
  if (request.is("call", 1, Request::kAny)) return call(request.from(0));
  if (request.is("receive", 0, 1)) return receive(request.timeout(0));
  if (!request.is("pipeline", 0, Request::kAny)) return std::nullopt;
  return in_turn([this, commands = read_pipeline(request)] {
    return detail::make_pending<Value>(
        [&](Waiting, const Wake&) { return replies_value(client_.pipeline(commands)); });
  });
}

}  // namespace inlay::c
