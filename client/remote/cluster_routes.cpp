#include "client/remote/cluster_routes.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "protocol/key_slot.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

// While slots are moving, the whole map is fetched at most this often.
constexpr std::chrono::seconds kUpdateInterval(1);

std::optional<std::uint16_t> to_slot(std::optional<std::int64_t> number) {
  if (!number || *number < 0 || *number >= kSlotCount) return std::nullopt;
  return static_cast<std::uint16_t>(*number);
}

// A node that does not know its own address leaves it empty, or gives "?".
HostAndPort announced(std::string_view host, std::uint16_t port, const HostAndPort& from) {
  return {host.empty() || host == "?" ? from.host : std::string(host), port};
}

void add_once(std::vector<HostAndPort>& nodes, const HostAndPort& node) {
  if (std::ranges::find(nodes, node) == nodes.end()) nodes.push_back(node);
}

}  // namespace

std::optional<Redirection> Redirection::parse(std::string_view error, const HostAndPort& from) {
  const bool is_ask = error.starts_with("ASK ");
  if (!is_ask && !error.starts_with("MOVED ")) return std::nullopt;
  error.remove_prefix(error.find(' ') + 1);
  const std::size_t space = error.find(' ');
  const std::size_t colon = error.rfind(':');
  if (colon == std::string_view::npos || space > colon) return std::nullopt;
  const auto slot = to_slot(parse_integer(error.substr(0, space)));
  const auto port = to_port(parse_integer(error.substr(colon + 1)));
  if (!slot || !port) return std::nullopt;
  return {{is_ask, *slot, announced(error.substr(space + 1, colon - space - 1), *port, from)}};
}

ClusterRoutes::ClusterRoutes(std::vector<HostAndPort> seeds)
    : seeds_(std::move(seeds)), nodes_(seeds_) {}

bool ClusterRoutes::is_stale() {
  const std::lock_guard lock(mutex_);
  return is_stale_;
}

void ClusterRoutes::mark_stale() {
  const std::lock_guard lock(mutex_);
  is_stale_ = true;
}

std::vector<HostAndPort> ClusterRoutes::nodes() {
  const std::lock_guard lock(mutex_);
  return nodes_;
}

void ClusterRoutes::update(const Reply& slots, const HostAndPort& from) {
  std::map<std::uint16_t, HostAndPort> ranges;
  std::vector<HostAndPort> nodes = {from};
  try {
    for (const Reply& range : slots.array()) {
      const std::vector<Reply>& parts = range.array();
      // The primary comes first, and then its replicas.
      for (std::size_t i = 2; i < parts.size(); ++i) {
        const std::vector<Reply>& fields = parts[i].array();
        const HostAndPort node = announced(fields.at(0).is_nil() ? "" : fields[0].string(),
                                           to_port(fields.at(1).integer()).value(), from);
        ranges.try_emplace(to_slot(parts[0].integer()).value(), node);
        add_once(nodes, node);
      }
    }
  } catch (const std::exception&) {
    throw Error(from.label() + " answered CLUSTER SLOTS with " + slots.to_string().substr(0, 200));
  }
  if (ranges.empty()) throw Error(from.label() + " knows of no node that has slots");
  for (const HostAndPort& seed : seeds_) add_once(nodes, seed);
  ranges.try_emplace(0, ranges.begin()->second);

  const std::lock_guard lock(mutex_);
  ranges_ = std::move(ranges);
  nodes_ = std::move(nodes);
  is_stale_ = false;
  updated_at_ = std::chrono::steady_clock::now();
}

void ClusterRoutes::note_moved(const Redirection& moved) {
  const std::lock_guard lock(mutex_);
  const auto next = static_cast<std::uint16_t>(moved.slot + 1);
  if (next < kSlotCount) ranges_.try_emplace(next, std::prev(ranges_.upper_bound(next))->second);
  ranges_[moved.slot] = moved.node;
  if (std::chrono::steady_clock::now() - updated_at_ >= kUpdateInterval) is_stale_ = true;
}

void ClusterRoutes::note_failure(const HostAndPort& node) {
  const std::lock_guard lock(mutex_);
  const auto place = std::ranges::find(nodes_, node);
  if (place != nodes_.end()) std::rotate(place, place + 1, nodes_.end());
  is_stale_ = true;
}

HostAndPort ClusterRoutes::primary_of(std::uint16_t slot) {
  const std::lock_guard lock(mutex_);
  return std::prev(ranges_.upper_bound(slot))->second;
}

std::vector<std::uint16_t> ClusterRoutes::first_slots() {
  const std::lock_guard lock(mutex_);
  std::set<HostAndPort> seen;
  std::vector<std::uint16_t> slots;
  for (const auto& [slot, node] : ranges_) {
    if (seen.insert(node).second) slots.push_back(slot);
  }
  return slots;
}

}  // namespace inlay::detail
