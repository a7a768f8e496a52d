// How a node follows another of its own topology. They share the command lock, so the replica reads
// its primary's backlog, and there is no connection between them.

#include <fmt/format.h>

#include "server/features/replication/full_copy.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {

void Replication::set_lagging(bool is_lagging) {
  keep_up();
  std::optional<UnixTime>& since = state().lagging_since;
  since = is_lagging ? std::optional(since.value_or(engine_.clock().now())) : std::nullopt;
  keep_up();
}

void Replication::set_cut_off(bool is_cut_off) {
  keep_up();
  update_replica_nodes();
  state().is_cut_off = is_cut_off;
  keep_up();
  update_replica_nodes();
}

bool Replication::reaches_primary_node() const {
  const Replication* primary = state_->primary_node;
  return primary != nullptr && primary != this && !state_->is_cut_off &&
         !primary->state_->is_cut_off;
}

void Replication::keep_up() noexcept {
  if (state_ && !state_->lagging_since) catch_up();
}

void Replication::update_replica_nodes() noexcept {
  if (!state_) return;
  for (Replication* node : state_->replica_nodes) node->keep_up();
}

void Replication::catch_up() noexcept {
  State& own = *state_;
  if (engine_.is_stopped() || !reaches_primary_node()) return;
  Replication& primary = *own.primary_node;
  const History& source = primary.state_->history;
  // A replica has nothing to pass on before its own first sync.
  if (primary.is_replica() &&
      (!source.is_active() || primary.link_state() != LinkState::connected)) {
    return;
  }
  const std::optional<std::string_view> missed =
      own.history.is_active() ? source.since(own.history.position()) : std::nullopt;
  if (own.is_synced && missed && missed->empty() &&
      own.history.position().id == source.position().id) {
    return;
  }
  if (engine_.admission().is_busy()) return engine_.wake_soon();
  // The commit after the script comes here again.
  if (!missed && primary.engine_.admission().is_busy()) return;

  try {
    if (missed) {
      if (!own.is_synced) ++primary.state_->replicas.counts().continued;
      own.follower.resume(source.position().id);
      UnitReader reader;
      own.follower.apply(reader, *missed, SIZE_MAX);
    } else {
      copy_from(primary);
    }
    own.is_synced = true;
  } catch (const std::exception& error) {
    // The next commit tries a full copy.
    own.is_synced = false;
    engine_.log(Verbosity::warning, error.what());
    return;
  }
  if (!primary.state_->waiters.empty() || primary.is_failing_over()) primary.engine_.wake_soon();
  update_replica_nodes();
  own.history.trim(static_cast<std::size_t>(settings().repl_backlog_size));
}

void Replication::copy_from(Replication& primary) {
  primary.activate_history();
  primary.state_->replicas.finish_copy();
  if (!primary.persistence_.is_idle()) primary.persistence_.settle();
  ByteBuffer snapshot;
  {
    FullCopy copy(primary.engine_.keyspace(), primary.begin_copy(), false);
    for (bool has_more = true; has_more;) has_more = copy.step(snapshot);
  }
  state_->follower.load(snapshot.view(), primary.state_->history.position());
  ++primary.state_->replicas.counts().full;
}

}  // namespace inlay::detail
