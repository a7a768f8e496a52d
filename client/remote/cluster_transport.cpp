#include "client/remote/cluster_transport.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <map>
#include <string>
#include <utility>

#include "client/command_batch.hpp"
#include "client/error_reply.hpp"
#include "client/remote/cluster_batches.hpp"
#include "client/remote/command_keys.hpp"
#include "client/remote/resumed_wait.hpp"
#include "client/reply_builder.hpp"
#include "platform/home_process.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

Reply status_reply(std::string_view text) {
  return build_reply([&](ReplyWriter& out) { out.status(text); });
}

class ClusterTransport final : public Transport {
 public:
  explicit ClusterTransport(std::unique_ptr<ClusterRouter> router) : router_(std::move(router)) {}

  Reply call(Args args) override {
    refuse_if_forked();
    const ClusterUse use = cluster_use(args);
    if (use == ClusterUse::refused) {
      throw UsageError("CLIENT TRACKING would follow only one node of a cluster");
    }
    if (use == ClusterUse::login && is_keyword(args[0], "reset")) forget_state();
    if (is_in_transaction()) return call_in_transaction(args, use);
    switch (use) {
      case ClusterUse::every_node: return call_everywhere(args);
      case ClusterUse::scan: return scan_cluster(*router_, args);
      case ClusterUse::login: return change_login(args);
      case ClusterUse::listen: return listen(args);
      case ClusterUse::wait: return last_ ? call_on(*last_, args) : call_routed(args);
      case ClusterUse::multi:
      case ClusterUse::watch:
      case ClusterUse::end_of_transaction: return pinned_ ? call_pinned(args) : begin(args, use);
      default: return call_routed(args);
    }
  }

  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    refuse_if_forked();
    if (!pinned_ && held_back_.empty()) {
      if (auto replies = run_by_node(*router_, commands)) return std::move(*replies);
    }
    std::vector<Reply> replies;
    replies.reserve(commands.size());
    for (const Args args : commands) {
      try {
        replies.push_back(call(args));
      } catch (const ConnectionError& error) {
        if (replies.empty()) throw;
        throw OutcomeUnknown(std::string("outcome unknown: a pipeline broke off: ") + error.what());
      }
    }
    return replies;
  }

  std::optional<Reply> try_call(Args args, bool cancel) override try {
    refuse_if_forked();
    if (!stepped_) {
      if (is_in_transaction() || cluster_use(args) != ClusterUse::one_node) return call(args);
      stepped_ = start_waiting(args);
    }
    std::optional<Reply> reply = advance(*stepped_, cancel ? Waiting::cancel : Waiting::not_at_all);
    if (reply) stepped_.reset();
    return reply;
  } catch (...) {
    stepped_.reset();
    throw;
  }

  PollTarget watch(const Wake& wake) override {
    return (stepped_ ? stepped_->route.connection : listener_)->transport->watch(wake);
  }

  std::optional<Reply> receive(std::optional<milliseconds> timeout) override {
    refuse_if_forked();
    if (!unread_.empty()) {
      Reply message = std::move(unread_.front());
      unread_.pop_front();
      return message;
    }
    if (!listener_) {
      listener_ = router_->connection_for(0);
      router_->detach(*listener_);
    }
    return listener_->transport->receive(timeout);
  }

  bool reopen() override {
    return !is_in_transaction() && (!pinned_ || pinned_->transport->reopen());
  }
  std::unique_ptr<Transport> duplicate() override {
    return std::make_unique<ClusterTransport>(router_->duplicate());
  }
  void set_deadline(RealDeadline deadline) noexcept override {
    if (!home_.is_forked()) router_->set_deadline(deadline);
  }
  void interrupt() noexcept override {
    if (!home_.is_forked()) router_->interrupt();
  }
  bool must_be_leaked() const noexcept override { return home_.is_forked(); }
  bool is_idle() const override { return !pinned_ && held_back_.empty(); }
  std::optional<std::string> identity() const override { return router_->login().identity(); }

 private:
  using Route = ClusterRouter::Route;

  // A blocking command, which goes on with the time that it has left when its slot moves.
  struct BlockedCall {
    OwnedArgs command;
    Route route;
    steady_clock::time_point since = steady_clock::now();
    // As it was last sent.
    OwnedArgs sent{};
  };

  void refuse_if_forked() const {
    if (home_.is_forked()) throw UsageError("a forked child cannot use its parent's client");
  }

  bool is_in_transaction() const {
    if (!pinned_) return !held_back_.empty();
    const SessionTracker& session = pinned_->transport->session();
    return session.is_in_transaction() || session.has_lost_transaction();
  }

  Reply call_on(ClusterRouter::Connection& connection, Args args) {
    return std::move(router_->attempt(connection, {&args, 1}).front());
  }

  Reply deliver(Args args) {
    Route route = ClusterRouter::route_of({&args, 1});
    Reply reply = std::move(router_->deliver(route, {&args, 1}).front());
    last_ = std::move(route.connection);
    return reply;
  }

  Reply call_routed(Args args) {
    if (may_block(args)) {
      BlockedCall blocked = start_waiting(args);
      return *advance(blocked, Waiting::until_done);
    }
    Reply reply = deliver(args);
    const auto script =
        lacks_script(args, reply) ? scripts_.find(to_lower(args[1])) : scripts_.end();
    if (script == scripts_.end()) return reply;
    call_on(*last_, std::array<std::string_view, 3>{"SCRIPT", "LOAD", script->second});
    return deliver(args);
  }

  BlockedCall start_waiting(Args args) {
    return {with_pinned_ids(args, *this), ClusterRouter::route_of({&args, 1})};
  }

  std::optional<Reply> advance(BlockedCall& blocked, Waiting waiting) {
    std::vector<Reply> replies =
        router_->deliver(blocked.route, [&](Transport& transport, bool needs_asking) {
          if (blocked.sent.empty()) {
            if (waiting == Waiting::cancel) throw Cancelled();
            blocked.sent = with_time_left(
                std::vector<std::string_view>(blocked.command.begin(), blocked.command.end()),
                std::chrono::floor<milliseconds>(steady_clock::now() - blocked.since));
          }
          OwnedArgs sent = std::exchange(blocked.sent, {});
          if (needs_asking) ask(transport);
          const std::vector<std::string_view> args(sent.begin(), sent.end());
          std::optional<Reply> reply = waiting == Waiting::until_done
                                           ? transport.call(args)
                                           : transport.try_call(args, waiting == Waiting::cancel);
          std::vector<Reply> all;
          reply ? all.push_back(std::move(*reply)) : blocked.sent.swap(sent);
          return all;
        });
    return replies.empty() ? std::nullopt : std::optional(std::move(replies[0]));
  }

  static void ask(Transport& transport) try {
    transport.call(std::array<std::string_view, 1>{"ASKING"});
  } catch (const OutcomeUnknown& error) {
    throw ConnectionError(error.what());
  }

  Reply call_everywhere(Args args) {
    Reply reply = run_on_every_primary(*router_, args);
    if (!is_keyword(args[0], "script") || reply.is_error()) return reply;
    if (is_keyword(args[1], "load")) {
      scripts_.try_emplace(reply.string(), args.back());
    } else {
      scripts_.clear();
    }
    return reply;
  }

  Reply change_login(Args args) {
    Reply reply = deliver(args);
    router_->close_all(last_->transport->session().login());
    last_.reset();
    return reply;
  }

  // Messages come on a connection of their own, to the node of the first subscription.
  Reply listen(Args args) {
    if (listener_ && listener_->transport->session().holds_state())
      return call_on(*listener_, args);
    if (pinned_) router_->detach(*pinned_);
    if (listener_) {
      std::ranges::move(listener_->transport->take_messages(), std::back_inserter(unread_));
    }
    Reply reply = deliver(args);
    router_->detach(*last_);
    listener_ = std::move(last_);
    return reply;
  }

  // A transaction stays on one connection: that of its first key. Until there is one, its commands
  // are held back.
  Reply begin(Args args, ClusterUse use) {
    if (use == ClusterUse::multi && args.size() == 1) {
      held_back_.push_back({"MULTI"});
      is_held_back_lost_ = false;
      return status_reply("OK");
    }
    Reply reply = deliver(args);
    pin(last_);
    return reply;
  }

  Reply call_in_transaction(Args args, ClusterUse use) {
    if (use == ClusterUse::every_node || use == ClusterUse::scan || use == ClusterUse::login) {
      throw UsageError(to_upper(args[0]) +
                       " concerns every node, so it cannot be in a transaction");
    }
    if (pinned_) return call_pinned(args);
    const bool is_last = is_keyword(args[0], "exec") || is_keyword(args[0], "discard");
    if (is_held_back_lost_) {
      if (is_last) held_back_.clear();
      if (is_keyword(args[0], "discard")) return status_reply("OK");
      throw ConnectionError("the transaction was lost with the connection; DISCARD it to go on");
    }
    held_back_.emplace_back(args.begin(), args.end());
    if (use == ClusterUse::one_node && !routing_key(args)) return status_reply("QUEUED");

    const CommandBatch batch(held_back_);
    Route route = ClusterRouter::route_of(batch.commands());
    try {
      std::vector<Reply> replies = open_transaction(route, batch.commands());
      if (ClusterRouter::is_refusal(replies)) throw ConnectionError(replies.back().string());
      held_back_.clear();
      pin(route.connection);
      return std::move(replies.back());
    } catch (const ConnectionError&) {
      // What the caller takes for part of the transaction must not run outside it.
      held_back_.resize(is_last ? 0 : 1);
      is_held_back_lost_ = !is_last;
      throw;
    }
  }

  std::vector<Reply> open_transaction(Route& route, std::span<const Args> commands) {
    static constexpr std::array<std::string_view, 1> kDiscard = {"DISCARD"};
    return router_->deliver(route, [&](Transport& transport, bool needs_asking) {
      if (needs_asking) ask(transport);
      try {
        std::vector<Reply> replies = transport.pipeline(commands);
        if (!ClusterRouter::is_refusal(replies)) return replies;
        transport.call(kDiscard);
        return replies;
      } catch (const ConnectionError&) {
        router_->detach(*route.connection);
        throw;
      }
    });
  }

  void pin(ClusterRouter::Shared connection) {
    last_ = connection;
    const SessionTracker& session = connection->transport->session();
    pinned_ = session.holds_state() || session.has_lost_state() ? std::move(connection) : nullptr;
  }

  // A redirection here is the caller's to see: the transaction has to start again.
  Reply call_pinned(Args args) {
    const ClusterRouter::Shared connection = pinned_;
    try {
      Reply reply = connection->transport->call(args);
      if (reply.is_error()) router_->routes().mark_stale();
      pin(connection);
      return reply;
    } catch (const ConnectionError&) {
      router_->routes().note_failure(connection->node);
      pin(connection);
      throw;
    }
  }

  void forget_state() {
    held_back_.clear();
    pinned_ = listener_ = nullptr;
    router_->close_all(router_->login());
  }

  HomeProcess home_;
  std::unique_ptr<ClusterRouter> router_;
  // The sources of the scripts that this client has loaded, by digest.
  std::map<std::string, std::string> scripts_;
  ClusterRouter::Shared last_;
  ClusterRouter::Shared listener_;
  // From earlier listeners.
  std::deque<Reply> unread_;
  // The connection with a transaction or watched keys.
  ClusterRouter::Shared pinned_;
  std::vector<OwnedArgs> held_back_;
  // They could not be sent, and only MULTI is kept until the caller ends the transaction.
  bool is_held_back_lost_ = false;
  std::optional<BlockedCall> stepped_;
};

}  // namespace

std::unique_ptr<Transport> make_cluster_transport(const Address& address,
                                                  const ConnectOptions& options) {
  auto router = std::make_unique<ClusterRouter>(address, Login::from(address), options,
                                                std::make_shared<ClusterRoutes>(address.seeds));
  if (!options.lazy) router->update_routes();
  return std::make_unique<ClusterTransport>(std::move(router));
}

}  // namespace inlay::detail
