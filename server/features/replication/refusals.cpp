// The commands that a server refuses because of its role, its link or its replicas.

#include <algorithm>
#include <utility>

#include "server/core/call.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrStale =
    "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.";

}  // namespace

bool Replication::is_stale() const {
  return is_replica() && !settings().replica_serve_stale_data &&
         link_state() != LinkState::connected;
}

std::size_t Replication::count_good_replicas() const {
  return static_cast<std::size_t>(std::ranges::count_if(replicas(), [&](const ReplicaStatus& each) {
    return each.is_online() && each.lag <= settings().min_replicas_max_lag;
  }));
}

// Why a write cannot be taken.
std::optional<std::string> Replication::role_refusal() const {
  const ReplicationSettings& own = settings();
  if (is_replica()) {
    if (own.replica_read_only) return "READONLY You can't write against a read only replica.";
  } else if (own.min_replicas_to_write > 0 && own.min_replicas_max_lag.count() > 0 &&
             std::cmp_less(count_good_replicas(), own.min_replicas_to_write)) {
    return "NOREPLICAS Not enough good replicas to write.";
  }
  return std::nullopt;
}

std::optional<std::string> Replication::refusal(Call& call) {
  // During a failover, writes are held until its outcome is known. A cluster's replica redirects
  // those that name a key.
  const auto is_redirected = [&] {
    return is_replica() && engine_.config().mode == ServerMode::cluster &&
           call.attempt() != Attempt::first && !keys_of(call.command(), call.args()).empty();
  };
  if (call.flags().any(kWrite) && !is_failing_over() && !is_redirected()) {
    if (auto error = role_refusal()) return error;
  }
  if (is_stale() && !call.command().flags.any(kStale | kNeverHeld)) return std::string(kErrStale);
  return std::nullopt;
}

void Replication::check_script(const Call& /*call*/, std::optional<lua::ScriptFlags> flags) {
  if (!is_stale()) return;
  if (!flags) fail(kErrStale);
  if (flags->has(lua::ScriptFlag::allow_stale)) return;
  fail(
      "MASTERDOWN Link with MASTER is down, replica-serve-stale-data is set to 'no' and "
      "'allow-stale' flag is not set on the script.");
}

std::optional<std::string> Replication::script_call_refusal(const Call& call) {
  if (is_stale() && !call.command().flags.any(kStale)) {
    return "ERR Can not execute the command on a stale replica";
  }
  return call.command().flags.any(kWrite) ? role_refusal() : std::nullopt;
}

}  // namespace inlay::detail
