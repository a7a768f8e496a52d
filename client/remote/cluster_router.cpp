#include "client/remote/cluster_router.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "client/error_reply.hpp"
#include "client/remote/command_keys.hpp"
#include "protocol/key_slot.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// What a node that hangs may cost, while there are others to ask for the slots.
constexpr std::chrono::seconds kSlotsTimeout(1);
// A redirection or two is usual. More mean that the nodes do not agree yet.
constexpr int kFailuresWithoutPause = 2;
constexpr milliseconds kLongestRetryPause(100);

bool is_refusal_error(const Reply& reply) {
  return reply.is_error() && (is_failover_error(reply.string()) ||
                              starts_with_any(reply.string(), {"MOVED ", "ASK ", "TRYAGAIN ",
                                                               "CLUSTERDOWN ", "LOADING "}));
}

}  // namespace

ClusterRouter::ClusterRouter(Address address, Login login, const ConnectOptions& options,
                             std::shared_ptr<ClusterRoutes> routes)
    : address_(std::move(address)),
      login_(std::move(login)),
      options_(options),
      routes_(std::move(routes)) {}

std::unique_ptr<ClusterRouter> ClusterRouter::duplicate() const {
  return std::make_unique<ClusterRouter>(address_, login_, options_, routes_);
}

ClusterRouter::Route ClusterRouter::route_of(std::span<const Args> commands) {
  for (const Args args : commands) {
    if (const auto key = routing_key(args)) return {.slot = key_slot(*key)};
  }
  return {};
}

// If MULTI itself was refused, the commands after it have run on their own.
bool ClusterRouter::is_refusal(std::span<const Reply> replies) {
  return !replies.empty() && replies.back().is_error() &&
         (replies.size() == 1 || !replies.front().is_error()) &&
         std::ranges::any_of(replies, is_refusal_error);
}

std::vector<Reply> ClusterRouter::deliver(Route& route, std::span<const Args> commands) {
  return deliver(route, [&](Transport& transport, bool needs_asking) {
    if (!needs_asking) return transport.pipeline(commands);
    static constexpr std::array<std::string_view, 1> kAsking = {"ASKING"};
    std::vector<Args> all = {kAsking};
    all.insert(all.end(), commands.begin(), commands.end());
    std::vector<Reply> replies = transport.pipeline(all);
    replies.erase(replies.begin());
    return replies;
  });
}

std::vector<Reply> ClusterRouter::deliver(Route& route, const Send& send) {
  for (;; route.connection.reset()) {
    const std::optional<Redirection> next = std::exchange(route.redirection, std::nullopt);
    try {
      if (!route.connection) {
        route.connection = next ? connection_to(next->node) : connection_for(route.slot);
        route.sent_at = steady_clock::now();
      }
      std::vector<Reply> replies = send(*route.connection->transport, next && next->is_ask);
      if (!is_refusal(replies)) return replies;
      // A command that has been blocked for long has not been failing all that time.
      if (steady_clock::now() - route.sent_at > kSlotsTimeout) route.failures = 0;
      if (!follow(route, replies, route.connection->node)) return replies;
    } catch (const LoginRefused&) {
      throw;
    } catch (const ConnectionError& error) {
      // With no connection, the whole cluster is out of reach, and there is nothing to wait for.
      if (!route.connection) throw;
      routes_->note_failure(route.connection->node);
      if (dynamic_cast<const OutcomeUnknown*>(&error) != nullptr ||
          !route.connection->transport->reopen() || !pause(route)) {
        throw;
      }
    }
  }
}

std::vector<Reply> ClusterRouter::attempt(Connection& connection, std::span<const Args> commands) {
  try {
    return connection.transport->pipeline(commands);
  } catch (const ConnectionError&) {
    routes_->note_failure(connection.node);
    throw;
  }
}

bool ClusterRouter::follow(Route& route, std::span<const Reply> replies, const HostAndPort& from) {
  const std::string& error = std::ranges::find_if(replies, is_refusal_error)->string();
  route.redirection = Redirection::parse(error, from);
  if (!route.redirection) {
    // TRYAGAIN passes when the slot's keys have all moved.
    if (!error.starts_with("TRYAGAIN ")) routes_->note_failure(from);
  } else if (!route.redirection->is_ask) {
    routes_->note_moved(*route.redirection);
  }
  return pause(route);
}

bool ClusterRouter::pause(Route& route) {
  if (route.failures++ == 0) route.give_up_at = real_time_in(options_.call_timeout);
  const RealDeadline end = earliest(route.give_up_at, deadline_);
  const milliseconds span = std::min(
      milliseconds(std::max(route.failures - kFailuresWithoutPause, 0)) * 2, kLongestRetryPause);
  std::unique_lock lock(mutex_);
  return !interrupted_.wait_until(lock, *earliest(end, real_time_in(span)), [this] {
    return is_interrupted_;
  }) && !has_passed(end);
}

void ClusterRouter::update_routes() {
  static constexpr std::array<std::string_view, 2> kSlots = {"CLUSTER", "SLOTS"};
  const std::vector<HostAndPort> nodes = routes_->nodes();
  for (std::size_t i = 0;; ++i) {
    const bool is_last = i + 1 == nodes.size();
    try {
      // A connection of its own holds no transaction, and may be given up.
      const Shared asked = new_connection(nodes[i]);
      if (!is_last)
        asked->transport->set_deadline(earliest(deadline_, real_time_in(kSlotsTimeout)));
      const Reply slots = asked->transport->call(kSlots);
      if (slots.is_error() && is_configuration_error(slots.string())) {
        throw LoginRefused("CLUSTER SLOTS on " + nodes[i].label() + " got " + slots.string());
      }
      routes_->update(slots, nodes[i]);
      break;
    } catch (const LoginRefused&) {
      if (is_last) throw;
    } catch (const Error& error) {
      routes_->note_failure(nodes[i]);
      if (is_last) throw ConnectionError(std::string("cannot reach the cluster: ") + error.what());
    }
  }
  const std::vector<HostAndPort> known = routes_->nodes();
  std::erase_if(connections_,
                [&](const auto& entry) { return std::ranges::count(known, entry.first) == 0; });
}

ClusterRouter::Shared ClusterRouter::new_connection(const HostAndPort& node) {
  Shared connection = std::make_shared<Connection>(
      Connection{node, make_server_transport(address_.at(node), login_, options_)});
  connection->transport->set_deadline(deadline_);
  const std::lock_guard lock(mutex_);
  if (is_interrupted_) throw ConnectionError("the connection was interrupted");
  std::erase_if(all_, [](const auto& weak) { return weak.expired(); });
  all_.push_back(connection);
  return connection;
}

ClusterRouter::Shared ClusterRouter::connection_to(const HostAndPort& node) {
  if (const auto found = connections_.find(node); found != connections_.end()) return found->second;
  return connections_.emplace(node, new_connection(node)).first->second;
}

ClusterRouter::Shared ClusterRouter::connection_for(std::uint16_t slot) {
  if (routes_->is_stale()) update_routes();
  return connection_to(routes_->primary_of(slot));
}

void ClusterRouter::detach(const Connection& connection) {
  const auto found = connections_.find(connection.node);
  if (found != connections_.end() && found->second.get() == &connection) connections_.erase(found);
}

void ClusterRouter::close_all(Login login) {
  login_ = std::move(login);
  connections_.clear();
}

void ClusterRouter::set_deadline(RealDeadline deadline) noexcept {
  if (std::exchange(deadline_, deadline) == deadline) return;
  const std::lock_guard lock(mutex_);
  for (const auto& weak : all_) {
    if (const Shared connection = weak.lock()) connection->transport->set_deadline(deadline);
  }
}

void ClusterRouter::interrupt() noexcept {
  const std::lock_guard lock(mutex_);
  is_interrupted_ = true;
  interrupted_.notify_all();
  for (const auto& weak : all_) {
    if (const Shared connection = weak.lock()) connection->transport->interrupt();
  }
}

}  // namespace inlay::detail
