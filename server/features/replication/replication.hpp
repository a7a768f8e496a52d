#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/core/engine.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/replication/primary_link.hpp"
#include "server/features/replication/replicas.hpp"
#include "server/features/scripting/script_guard.hpp"
#include "storage/aof/command_buffer.hpp"

namespace inlay::detail {

// The options of FAILOVER.
struct FailoverRequest {
  std::optional<Endpoint> target;
  std::optional<Millis> timeout;
  bool force = false;
};

// A server's role, and its stream of writes. A primary outside the process is followed over a
// socket. A node of the same topology is followed directly: its replicas read its backlog before
// each of its replies leaves. Until a server has a primary or a replica, this holds next to nothing
// and subscribes to no hook.
class Replication final : public Feature, private Journal, private ScriptGuard {
 public:
  Replication(Engine& engine, Scripting& scripting, Blocking& blocking, Persistence& persistence);
  ~Replication() override;
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  bool is_replica() const { return engine_.admission().is_replica; }
  // Only for a replica.
  const Endpoint& primary() const { return *settings().replicaof; }
  LinkState link_state() const;
  std::int64_t offset() const { return state_ ? state_->history.offset() : 0; }
  std::vector<ReplicaStatus> replicas() const;

  // These two change the role. `follow` keeps the data until the primary has other data for it.
  void follow(const Endpoint& primary);
  void promote();

  // For the nodes of a topology. A replica gets nothing while it lags. A node that is cut off
  // neither gets nor passes on anything.
  void set_lagging(bool is_lagging);
  bool is_lagging() const { return state_ && state_->lagging_since; }
  void set_cut_off(bool is_cut_off);
  // Takes all that the primary node has, even while it lags.
  void catch_up() noexcept;
  // The same, unless it lags.
  void keep_up() noexcept;

  // For the commands. Misuse throws CommandError.
  Replicas& socket_replicas() { return state().replicas; }
  // Answers SYNC, or with `is_psync` PSYNC.
  void serve(Session& client, bool is_psync, const std::optional<StreamPosition>& position);
  void acknowledge(const Session& replica, std::int64_t offset);
  // How many replicas have all of the client's writes.
  std::size_t count_acknowledgements(const Call& call);
  // Asks the replicas how far they are, and runs the client's blocked command again as they answer.
  void await_acknowledgements(const Session& client);
  bool is_failing_over() const { return state_ && state_->failover; }
  void begin_failover(const FailoverRequest& request);
  void abort_failover();
  // For PSYNC FAILOVER.
  void take_over(std::string_view id);

  std::optional<std::string> refusal(Call& call) override;
  // Adds what is published to the stream.
  void command_ran(const Call& call) noexcept override;
  void detach(Session& client) noexcept override;
  void tick() override;
  void settle() override;
  void apply_config() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override;
  void reset() override;
  void start() override;
  void prepare_to_stop() noexcept override;
  void stop() noexcept override;
  std::exception_ptr join() noexcept override;

 private:
  struct Failover {
    FailoverRequest request;
    PreciseTime deadline;
    std::optional<std::int64_t> offset{};  // What a replica must have to take over.
  };
  struct State {
    State(Replication& owner, const ReplicationId& id);

    History history;
    Replicas replicas;
    Follower follower;
    CommandBuffer unit;  // A primary's effects, until their unit ends.
    bool has_lost_effect = false;
    RealTime next_ping;
    std::optional<RealTime> alone_since;
    std::set<SessionId> waiters;
    std::optional<Failover> failover;

    std::unique_ptr<PrimaryLink> link;
    std::vector<std::unique_ptr<PrimaryLink>> cancelled_links;

    Replication* primary_node = nullptr;
    std::vector<Replication*> replica_nodes;
    bool is_synced = false;  // With `primary_node`.
    bool is_cut_off = false;
    std::optional<UnixTime> lagging_since;
  };

  const ReplicationSettings& settings() const { return engine_.settings<ReplicationSettings>(); }
  State& state();

  bool is_recording() const override;
  void record(DbIndex db, Args effect) noexcept override;
  void end_unit() noexcept override;
  bool commit() noexcept override;
  bool commit_will_sync() const override { return false; }
  bool refuses_writes() const override { return false; }
  std::string write_refusal() override { return {}; }

  void check_script(const Call& call, std::optional<lua::ScriptFlags> flags) override;
  std::optional<std::string> script_call_refusal(const Call& call) override;

  // In replication.cpp.
  void begin_following(const Endpoint& primary, bool asks_takeover);
  void leave_primary() noexcept;
  void disconnect_blocked_clients() noexcept;
  void update_hooks();
  void publish(std::string_view bytes) noexcept;
  void activate_history();
  void forget_history() noexcept;
  void keep_stream_alive();
  SnapshotExtras begin_copy();
  bool is_stale() const;
  std::size_t count_good_replicas() const;
  std::optional<std::string> role_refusal() const;
  void ask_for_acknowledgements() noexcept;
  void resume_waiters();

  // In node_links.cpp.
  bool reaches_primary_node() const;
  void update_replica_nodes() noexcept;
  void copy_from(Replication& primary);

  // In failover.cpp.
  void advance_failover();
  void end_failover() noexcept;

  // In info.cpp.
  void report_link(InfoReport& report) const;
  void report_stream(InfoReport& report) const;

  Scripting& scripting_;
  Blocking& blocking_;
  Persistence& persistence_;
  SessionSlot<std::int64_t> last_writes_{*this};  // The offset after each client's last write.
  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
