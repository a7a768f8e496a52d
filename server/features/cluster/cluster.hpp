#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/core/call.hpp"
#include "server/features/cluster/slot_index.hpp"
#include "server/features/cluster/slot_map.hpp"
#include "server/features/pubsub/pubsub.hpp"
#include "server/features/scripting/script_guard.hpp"
#include "server/features/topology/topology.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {

enum class EndpointType : std::uint8_t { ip, hostname, unknown };

struct ClusterSettings {
  bool require_full_coverage = true;
  bool allow_reads_when_down = false;
  bool allow_pubsubshard_when_down = true;
  std::string announce_ip;
  std::string announce_hostname;
  EndpointType preferred_endpoint_type = EndpointType::ip;
};

// Cluster mode: sends each command to the node that has its keys, and passes messages on to the
// other nodes. Outside that mode it holds nothing and subscribes to no hook.
class Cluster final : public Feature, private ScriptGuard, private LayoutObserver {
 public:
  // What ASKING and READONLY set.
  struct ClientFlags {
    bool is_asking = false;
    bool reads_replicas = false;
  };

  Cluster(Engine& engine, AccessControl& access, PubSub& pubsub, Scripting& scripting,
          Blocking& blocking, Transactions& transactions, Topology& topology);
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  // Fails the command outside cluster mode. What follows is only for that mode.
  static Cluster& of(const Call& call);

  Layout& layout() const { return topology_.layout(); }
  Node& myself() const { return *myself_; }
  SlotMap& slots() const { return *slots_; }
  SlotIndex& index() { return index_; }
  ClientFlags& flags_of(Session& client) const { return flags_.get(client); }
  bool is_down() const;
  // How this client is to reach a node: its IP address, and what it should prefer.
  std::string ip_of(const Node& node, const Session& client) const;
  std::optional<std::string> endpoint_of(const Node& node, const Session& client) const;

  // Gives the slot to another shard, or to none. Its waiters and subscribers are sent on.
  void assign(HashSlot slot, std::optional<std::size_t> shard);

  // It comes before the other checks, as it does in Redis, so a redirection hides no other error.
  bool intercept(Call& call) override;
  // For a command that was held back or blocked, and is tried again.
  std::optional<std::string> refusal(Call& call) override;
  void command_ran(const Call& call) noexcept override;
  void command_finished(Session& client) noexcept override;
  void flushed(std::optional<DbIndex> /*db*/) noexcept override { index_.drop(); }
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  void tick() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset() override;
  void start() override;

 private:
  enum class Verdict : std::uint8_t {
    here,
    moved,
    ask,
    try_again,
    cross_slot,
    unserved,
    down,
    down_for_writes,
  };
  struct Route {
    Verdict verdict = Verdict::here;
    std::optional<HashSlot> slot{};
    std::size_t shard = 0;  // Where to go.
  };

  // In routing.cpp.
  Route route(const Call& call) const;
  std::optional<std::string> redirection(const Call& call) const;
  void check_script(const Call& call, std::optional<lua::ScriptFlags> flags) override;
  std::optional<std::string> script_call_refusal(const Call& call) override;

  void health_changed(const Node& /*node*/) override { review_waiters_soon(); }
  void failover_ended(const Node& /*former*/, const Node& /*primary*/) override {}
  void review_waiters_soon() const;
  void end_subscriptions(HashSlot slot);
  void relay(const Call& call) const noexcept;

  AccessControl& access_;
  PubSub& pubsub_;
  Scripting& scripting_;
  Blocking& blocking_;
  Transactions& transactions_;
  Topology& topology_;
  Node* myself_ = nullptr;
  std::shared_ptr<SlotMap> slots_;
  SlotIndex index_;
  SessionSlot<ClientFlags> flags_{*this};
  bool must_review_waiters_ = false;

  // Of the running script.
  bool script_may_cross_slots_ = false;
  std::optional<HashSlot> script_slot_;
};

// The rows of CLUSTER's subcommands that describe the cluster, and of those that change it.
void add_cluster_views(CommandTable& table);
void add_cluster_changes(CommandTable& table);

// These fail the command with Redis's errors.
HashSlot to_slot(std::string_view arg);
Node& node_named(Layout& layout, std::string_view id, std::string_view error = "ERR Unknown node ");

}  // namespace inlay::detail
