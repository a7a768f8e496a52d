#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "client/remote/address.hpp"
#include "inlay/reply.hpp"

namespace inlay::detail {

// A MOVED or ASK error.
struct Redirection {
  // None for any other text. `from` sent it, and stands in for a host that is left out.
  static std::optional<Redirection> parse(std::string_view error, const HostAndPort& from);

  bool is_ask = false;
  std::uint16_t slot = 0;
  HostAndPort node;
};

// Which node serves each slot, as far as the clients of one URL have heard. It does no input or
// output. Any thread may use it.
class ClusterRoutes {
 public:
  explicit ClusterRoutes(std::vector<HostAndPort> seeds);

  // Whether the cluster should be asked first.
  bool is_stale();
  void mark_stale();
  // Whom to ask: every node that is known, those that have failed last.
  std::vector<HostAndPort> nodes();
  // Takes a reply to CLUSTER SLOTS. Throws Error if it is none, or has no slots.
  void update(const Reply& slots, const HostAndPort& from);
  void note_moved(const Redirection& moved);
  void note_failure(const HostAndPort& node);

  // These are for after the first `update`.

  // For a slot that nobody serves, it is a node that will say so.
  HostAndPort primary_of(std::uint16_t slot);
  // The lowest slot of each primary, in order.
  std::vector<std::uint16_t> first_slots();

 private:
  const std::vector<HostAndPort> seeds_;
  std::mutex mutex_;
  std::vector<HostAndPort> nodes_;
  // Each serves the slots from its key up to the next.
  std::map<std::uint16_t, HostAndPort> ranges_;
  bool is_stale_ = true;
  std::chrono::steady_clock::time_point updated_at_;
};

}  // namespace inlay::detail
