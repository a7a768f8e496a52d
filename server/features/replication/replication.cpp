#include "server/features/replication/replication.hpp"

#include <algorithm>
#include <utility>

#include "server/core/dispatcher.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kPing = "*1\r\n$4\r\nPING\r\n";
constexpr std::string_view kGetAck = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";

}  // namespace

Replication::State::State(Replication& owner, const ReplicationId& id)
    : history(id),
      replicas(owner.engine_, owner.persistence_, history, [&owner] { return owner.begin_copy(); }),
      follower(owner.engine_, owner.scripting_, owner.persistence_, history, replicas) {}

Replication::Replication(Engine& engine, Scripting& scripting, Blocking& blocking,
                         Persistence& persistence)
    : Feature(engine), scripting_(scripting), blocking_(blocking), persistence_(persistence) {}

Replication::~Replication() = default;

Replication::State& Replication::state() {
  if (!state_) {
    state_ = std::make_unique<State>(*this, *ReplicationId::parse(engine_.run_id()));
    engine_.journals().add(*this);
  }
  return *state_;
}

LinkState Replication::link_state() const {
  if (state_->link) return state_->link->state();
  return state_->is_synced && reaches_primary_node() ? LinkState::connected : LinkState::connect;
}

void Replication::follow(const Endpoint& primary) {
  begin_following(primary, false);
  if (is_failing_over()) end_failover();
}

void Replication::begin_following(const Endpoint& primary, bool asks_takeover) {
  State& own = state();
  // All that can fail comes first, and the link last of all.
  Config config = engine_.config();
  config.edit<ReplicationSettings>().replicaof = primary;
  scripting_.add_guard(*this);
  own.cancelled_links.reserve(own.cancelled_links.size() + 2);
  Engine* const node = engine_.find_node(primary.host, primary.port);
  Replication* const primary_node =
      node != nullptr ? &node->features().get<Replication>() : nullptr;
  std::unique_ptr<PrimaryLink> link;
  if (primary_node != nullptr) {
    primary_node->state().replica_nodes.reserve(engine_.nodes().size());
  } else {
    link =
        std::make_unique<PrimaryLink>(engine_, own.follower, own.history, primary, asks_takeover);
  }

  end_unit();
  leave_primary();
  own.link = std::move(link);
  own.primary_node = primary_node;
  if (primary_node != nullptr) primary_node->state_->replica_nodes.push_back(this);
  engine_.config().own_settings.swap(config.own_settings);
  if (!std::exchange(engine_.admission().is_replica, true)) disconnect_blocked_clients();
  update_hooks();
}

void Replication::promote() {
  if (!is_replica()) return;
  engine_.config().edit<ReplicationSettings>().replicaof.reset();
  if (state_->link) engine_.log(Verbosity::notice, "This server is now a primary");
  leave_primary();
  engine_.admission().is_replica = false;
  State& own = *state_;
  own.unit = {};
  own.lagging_since.reset();
  if (own.history.is_active()) own.history.rename(ReplicationId::random());
  // They learn of the new id when they come back.
  own.replicas.drop_all();
  update_hooks();
  // For what has become due to expire or to be evicted.
  engine_.wake_soon();
}

void Replication::leave_primary() noexcept {
  State& own = *state_;
  if (own.link) {
    own.link->cancel();
    own.cancelled_links.push_back(std::move(own.link));
  }
  if (own.primary_node != nullptr) std::erase(own.primary_node->state_->replica_nodes, this);
  own.primary_node = nullptr;
  own.is_synced = false;
}

void Replication::disconnect_blocked_clients() noexcept {
  for (const auto& [id, client] : engine_.sessions()) {
    if (!blocking_.is_blocked(*client) || client->last_command->flags.any(kNeverHeld)) continue;
    client->closing = true;
    blocking_.interrupt(*client, [](Call&) {
      fail(
          "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
          "replica?)");
    });
  }
}

void Replication::update_hooks() {
  const bool limits_writes = is_replica() || settings().min_replicas_to_write > 0;
  if (limits_writes) scripting_.add_guard(*this);
  subscribe(Hook::before_command, limits_writes);
  // In a cluster, messages reach the other nodes in another way.
  subscribe(Hook::after_command, !is_replica() && state_ && state_->history.is_active() &&
                                     engine_.config().mode != ServerMode::cluster);
}

bool Replication::is_recording() const {
  return is_replica() ? !state_->follower.is_applying() : state_->history.is_active();
}

void Replication::record(DbIndex db, Args effect) noexcept {
  if (is_replica()) {
    // A test control has changed the data, or the rest of the transaction that held REPLICAOF.
    // PFCOUNT changes only its cache.
    if (settings().replica_read_only && !is_keyword(effect[0], "pfcount")) forget_history();
    return;
  }
  state_->replicas.note_effect(effect);
  try {
    state_->unit.add(static_cast<std::size_t>(db), effect);
  } catch (const std::bad_alloc&) {
    state_->has_lost_effect = true;
  }
}

void Replication::end_unit() noexcept {
  State& own = *state_;
  if (!own.unit.unit_is_open() && !own.has_lost_effect) return;
  try {
    own.unit.end_unit();
    if (Session* client = engine_.dispatcher().current()) {
      last_writes_.get(*client) = own.history.offset() + std::ssize(own.unit.whole_units());
    }
  } catch (const std::bad_alloc&) {
    own.has_lost_effect = true;
  }
  if (own.has_lost_effect) return forget_history();
  publish(own.unit.whole_units());
  own.unit.drop_whole_units();
}

bool Replication::commit() noexcept {
  keep_up();
  update_replica_nodes();
  state_->history.trim(static_cast<std::size_t>(settings().repl_backlog_size));
  return true;
}

void Replication::publish(std::string_view bytes) noexcept {
  state_->history.append(bytes);
  state_->replicas.feed(bytes);
}

void Replication::activate_history() {
  if (state().history.is_active()) return;
  state_->history.start_anew();
  update_hooks();
}

// The data is no longer what the stream says, so whoever follows it must start again.
void Replication::forget_history() noexcept {
  State& own = *state_;
  own.unit = {};
  own.has_lost_effect = own.is_synced = false;
  own.replicas.drop_all();
  own.history.deactivate();
}

SnapshotExtras Replication::begin_copy() {
  // A primary's next effect then selects its database again. A replica cannot add to the stream.
  state_->unit = {};
  return {.aux = {{"redis-ver", std::string(engine_.redis_version())},
                  {"redis-bits", "64"},
                  {"repl-stream-db", std::to_string(to_number(state_->follower.db()))}},
          .functions = scripting_.library_sources()};
}

void Replication::command_ran(const Call& call) noexcept {
  const RegisteredCommand& command = call.command();
  if (command.group != Group::pubsub || !command.flags.any(kMayReplicate) || !is_recording())
    return;
  record(call.db(), std::array{command.name, call.arg(1), call.arg(2)});
}

void Replication::serve(Session& client, bool is_psync,
                        const std::optional<StreamPosition>& position) {
  if (client.peer != PeerRole::client) return;
  if (client.connection->raw_output() == nullptr) fail("ERR A replica must connect by a socket");
  if (is_failing_over()) fail("NOMASTERLINK Can't SYNC while failing over");
  if (is_replica() && (link_state() != LinkState::connected || !state_->history.is_active())) {
    fail("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  Replicas& replicas = state().replicas;
  if (!replicas.options_of(client).wants_only_snapshot) activate_history();
  if (replicas.empty()) {
    state_->next_ping = std::chrono::steady_clock::now() + settings().repl_ping_replica_period;
  }
  if (position && replicas.try_continue(client, *position)) return;
  if (position) ++replicas.counts().not_continued;
  replicas.start_full_sync(client, is_psync);
}

void Replication::acknowledge(const Session& replica, std::int64_t offset) {
  state().replicas.acknowledge(replica, offset);
  if (!state_->waiters.empty() || is_failing_over()) engine_.wake_soon();
}

std::vector<ReplicaStatus> Replication::replicas() const {
  std::vector<ReplicaStatus> all;
  if (!state_) return all;
  for (const Replication* node : state_->replica_nodes) {
    if (node->link_state() != LinkState::connected) continue;
    const UnixTime now = engine_.clock().now();
    const Millis lag = std::max(now - node->state_->lagging_since.value_or(now), Millis(0));
    all.push_back({{node->primary().host, static_cast<std::uint16_t>(node->engine_.config().port)},
                   "online",
                   node->offset(),
                   std::chrono::floor<std::chrono::seconds>(lag)});
  }
  state_->replicas.list(all);
  return all;
}

std::size_t Replication::count_acknowledgements(const Call& call) {
  if (!state_) return 0;
  if (call.origin() == Origin::client) update_replica_nodes();
  const std::int64_t* last_write = last_writes_.find(call.session().client());
  // That write may be of an earlier stream, which was longer.
  const std::int64_t wanted = last_write != nullptr ? std::min(*last_write, offset()) : 0;
  return static_cast<std::size_t>(std::ranges::count_if(replicas(), [&](const ReplicaStatus& each) {
    return each.is_online() && each.offset >= wanted;
  }));
}

void Replication::await_acknowledgements(const Session& client) {
  state().waiters.insert(client.id);
  ask_for_acknowledgements();
}

void Replication::ask_for_acknowledgements() noexcept {
  if (!state_->replicas.empty()) publish(kGetAck);
}

void Replication::resume_waiters() {
  for (const SessionId id : std::set(state_->waiters)) {
    const auto found = engine_.sessions().find(id);
    const auto waits = [&] {
      return found != engine_.sessions().end() && blocking_.is_blocked(*found->second) &&
             found->second->last_command->name == "wait";
    };
    if (waits()) blocking_.resume(*found->second);
    if (!waits()) state_->waiters.erase(id);
  }
}

void Replication::detach(Session& client) noexcept {
  if (state_) state_->replicas.remove(client);
}

void Replication::tick() {
  if (!state_) return;
  std::erase_if(state_->cancelled_links, [](const auto& link) { return link->has_ended(); });
  state_->replicas.tick();
  if (is_failing_over()) advance_failover();
  if (!is_replica() && !is_failing_over()) keep_stream_alive();
  resume_waiters();
}

// Pings the replicas on sockets, and ends the stream once there has long been no replica.
void Replication::keep_stream_alive() {
  State& own = *state_;
  if (!own.history.is_active()) return;
  const RealTime now = std::chrono::steady_clock::now();
  if (!own.replicas.empty()) {
    if (now >= own.next_ping) {
      publish(kPing);
      own.next_ping = now + settings().repl_ping_replica_period;
    }
    engine_.wake_at(own.next_ping);
  }
  const std::chrono::seconds ttl = settings().repl_backlog_ttl;
  if (!own.replicas.empty() || !own.replica_nodes.empty() || ttl.count() == 0) {
    return own.alone_since.reset();
  }
  if (!own.alone_since) own.alone_since = now;
  if (now < *own.alone_since + ttl) return engine_.wake_at(*own.alone_since + ttl);
  own.alone_since.reset();
  forget_history();
  update_hooks();
}

void Replication::settle() {
  if (state_) state_->replicas.finish_copy();
}

void Replication::apply_config() {
  // Only a reset of all the settings changes `replicaof` here, and `reset` follows it.
  if (is_replica() && !settings().replicaof) return promote();
  update_hooks();
}

void Replication::reset_stats() noexcept {
  if (state_) state_->replicas.counts() = {};
}

void Replication::reset() {
  if (state_) {
    if (is_failing_over()) end_failover();
    state_->lagging_since.reset();
    forget_history();
  }
  start();
}

void Replication::start() {
  if (const std::optional<Endpoint> primary = settings().replicaof) follow(*primary);
  update_hooks();
}

void Replication::prepare_to_stop() noexcept {
  if (!state_) return;
  // Here, so that nothing changes the data after its last save.
  if (state_->link) state_->link->cancel();
  state_->replicas.drop_syncing();
}

void Replication::stop() noexcept { prepare_to_stop(); }

std::exception_ptr Replication::join() noexcept {
  if (!state_) return nullptr;
  // Joined at the end of this scope, without the lock.
  std::vector<std::unique_ptr<PrimaryLink>> links;
  {
    const CommandScope scope(engine_);
    leave_primary();
    links.swap(state_->cancelled_links);
  }
  return nullptr;
}

}  // namespace inlay::detail
