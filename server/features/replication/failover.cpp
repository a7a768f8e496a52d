// FAILOVER: a primary holds its writes until a replica has them all, and then the two change
// places.

#include <algorithm>

#include "server/core/errors.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {

void Replication::begin_failover(const FailoverRequest& request) {
  if (is_replica()) fail("ERR FAILOVER is not valid when server is a replica.");
  if (is_failing_over()) fail("ERR FAILOVER already in progress.");
  const std::vector<ReplicaStatus> all = replicas();
  if (all.empty()) fail("ERR FAILOVER requires connected replicas.");
  if (request.force && (!request.timeout || !request.target)) {
    fail("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (request.target) {
    const auto target = std::ranges::find(all, *request.target, &ReplicaStatus::address);
    if (target == all.end()) fail("ERR FAILOVER target HOST and PORT is not a replica.");
    if (!target->is_online()) fail("ERR FAILOVER target replica is not online.");
  }
  state_->failover = {
      request, request.timeout ? engine_.clock().after(*request.timeout) : PreciseTime::max()};
  blocking_.pause().begin(Pause::Scope::writes, Millis::max());
  engine_.wake_soon();
}

void Replication::abort_failover() {
  if (!is_failing_over()) fail("ERR No failover in progress.");
  promote();
  end_failover();
}

void Replication::take_over(std::string_view id) {
  if (!is_replica()) fail("ERR PSYNC FAILOVER can't be sent to a master.");
  if (id != state_->history.position().id.view()) {
    fail("ERR PSYNC FAILOVER replid must match my replid.");
  }
  promote();
}

void Replication::advance_failover() {
  Failover& failover = *state_->failover;
  if (is_replica()) {
    const PrimaryLink::Takeover outcome = state_->link->takeover();
    if (outcome == PrimaryLink::Takeover::accepted) end_failover();
    if (outcome == PrimaryLink::Takeover::refused) abort_failover();
    return;
  }
  // Only now, since the transaction that held FAILOVER may have gone on writing.
  const bool is_first_look = !failover.offset;
  if (is_first_look) {
    failover.offset = offset();
    update_replica_nodes();
  }

  const FailoverRequest& request = failover.request;
  std::optional<Endpoint> successor;
  for (const ReplicaStatus& replica : replicas()) {
    const bool is_eligible = !successor && (!request.target || replica.address == *request.target);
    if (is_eligible && replica.is_online() && replica.offset >= *failover.offset) {
      successor = replica.address;
    }
  }
  if (!successor) {
    // Asking lengthens the stream. A successor that was chosen at once could miss those bytes, and
    // would then have to send its old primary a full copy.
    if (is_first_look) ask_for_acknowledgements();
    if (engine_.clock().precise() < failover.deadline) return engine_.wake_at(failover.deadline);
    if (!request.force) {
      engine_.log(Verbosity::warning, "FAILOVER is abandoned: no replica caught up in time");
      return end_failover();
    }
    successor = request.target;
  }
  begin_following(*successor, true);
  if (Replication* node = state_->primary_node) {
    node->promote();
    end_failover();
  }
}

void Replication::end_failover() noexcept {
  state_->failover.reset();
  blocking_.pause().end();
}

}  // namespace inlay::detail
