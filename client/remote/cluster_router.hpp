#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "client/remote/cluster_routes.hpp"
#include "client/remote/remote_transport.hpp"

namespace inlay::detail {

// One client's connections to a cluster. It takes a command to its node, and sends it again only
// when it has certainly not run: after a redirection, a refusal, or a failure to connect. Used by
// one thread at a time, but for `interrupt`.
class ClusterRouter {
 public:
  struct Connection {
    HostAndPort node;
    std::unique_ptr<ServerTransport> transport;
  };
  using Shared = std::shared_ptr<Connection>;

  // A command or a whole transaction, on its way.
  struct Route {
    // Zero for a command with no key.
    std::uint16_t slot = 0;
    // The node to try next, if not the slot's primary.
    std::optional<Redirection> redirection{};
    // Since the first of the failures in a row.
    int failures = 0;
    RealDeadline give_up_at{};
    // Of the latest attempt.
    std::chrono::steady_clock::time_point sent_at{};
    Shared connection{};
  };
  // Gives the replies, of which there are none while the command waits.
  using Send = std::function<std::vector<Reply>(Transport& transport, bool needs_asking)>;

  ClusterRouter(Address address, Login login, const ConnectOptions& options,
                std::shared_ptr<ClusterRoutes> routes);

  static Route route_of(std::span<const Args> commands);
  // Whether these replies, of one command or transaction, show that it may be sent again.
  static bool is_refusal(std::span<const Reply> replies);

  // Calls `send` until it is not refused, or `call_timeout` has passed since the first failure.
  // After it gave no replies, the next call goes on with the same connection.
  std::vector<Reply> deliver(Route& route, const Send& send);
  std::vector<Reply> deliver(Route& route, std::span<const Args> commands);
  // One attempt. It takes note of a connection that fails.
  std::vector<Reply> attempt(Connection& connection, std::span<const Args> commands);

  void update_routes();
  Shared connection_to(const HostAndPort& node);
  Shared connection_for(std::uint16_t slot);
  // The connection is the caller's alone from here on.
  void detach(const Connection& connection);
  // Closes those that are not detached. New ones are told `login`.
  void close_all(Login login);

  ClusterRoutes& routes() const { return *routes_; }
  std::unique_ptr<ClusterRouter> duplicate() const;
  const Login& login() const { return login_; }
  void set_deadline(RealDeadline deadline) noexcept;
  void interrupt() noexcept;

 private:
  // These two come between attempts, and give false if the route's time is up.
  bool follow(Route& route, std::span<const Reply> replies, const HostAndPort& from);
  bool pause(Route& route);
  Shared new_connection(const HostAndPort& node);

  Address address_;
  Login login_;
  ConnectOptions options_;
  std::shared_ptr<ClusterRoutes> routes_;
  std::map<HostAndPort, Shared> connections_;
  RealDeadline deadline_;

  std::mutex mutex_;
  std::condition_variable interrupted_;
  // The detached ones too.
  std::vector<std::weak_ptr<Connection>> all_;
  bool is_interrupted_ = false;
};

}  // namespace inlay::detail
