#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "client/remote/address.hpp"
#include "client/transport.hpp"
#include "inlay/client.hpp"

namespace inlay::detail {

// Whether a server is a replica, by its reply to HELLO, and by its refusal of a command.
bool is_replica(const Reply& hello);
bool is_replica_error(const Reply& reply);

// The sentinels that watch one primary. It has no thread: it stays subscribed to one of them, and
// reads the news when asked. Any thread may use it.
class Sentinels {
 public:
  Sentinels(const Address& address, const ConnectOptions& options);

  // Asks each in turn. Throws ConnectionError if none tells.
  HostAndPort find_primary(RealDeadline deadline);
  // Whether another server is known to be the primary by now. An old primary takes writes, which
  // are lost, for some seconds after a failover.
  bool has_moved_from(const HostAndPort& server, RealDeadline deadline);

 private:
  HostAndPort ask(const HostAndPort& sentinel, RealDeadline deadline);
  void read_news();

  // The sentinels' own, with their login.
  Address address_;
  ConnectOptions options_;

  // Not held during a round trip.
  std::mutex mutex_;
  // The last one that answered is the first.
  std::vector<HostAndPort> sentinels_;
  std::optional<HostAndPort> primary_;
  // Null while there is no subscription.
  std::unique_ptr<Transport> news_;
  std::chrono::steady_clock::time_point next_question_;
};

}  // namespace inlay::detail
