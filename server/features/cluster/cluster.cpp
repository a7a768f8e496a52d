#include "server/features/cluster/cluster.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "server/config/codecs.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {
namespace {

void asking(Call& call) {
  Cluster::of(call).flags_of(call.session().client()).is_asking = true;
  call.reply().ok();
}

template <bool reads_replicas>
void set_reads(Call& call) {
  Cluster::of(call).flags_of(call.session().client()).reads_replicas = reads_replicas;
  call.reply().ok();
}

// A name goes into the lines of CLUSTER NODES.
std::string read_announced_name(const std::string& arg) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != ',' && c != '@'; };
  if (!std::ranges::all_of(arg, is_plain))
    throw ConfigError("that is not a host's name or address");
  return arg;
}

// clang-format off
constexpr Command kClientCommands[] = {
    {.name = "cluster", .arity = -2, .since = "3.0.0", .summary = "Describes and changes the cluster."},
    {.name = "asking", .run = asking, .arity = 1, .flags = kFast, .categories = kAclConnection,
     .since = "3.0.0", .summary = "Lets the next command use a slot that is being imported."},
    {.name = "readonly", .run = set_reads<true>, .arity = 1, .flags = kWithoutData | kFast, .categories = kAclConnection,
     .since = "3.0.0", .summary = "Lets the connection read from a cluster's replica."},
    {.name = "readwrite", .run = set_reads<false>, .arity = 1, .flags = kWithoutData | kFast, .categories = kAclConnection,
     .since = "3.0.0", .summary = "Ends READONLY."},
};
// clang-format on

}  // namespace

Cluster::Cluster(Engine& engine, AccessControl& access, PubSub& pubsub, Scripting& scripting,
                 Blocking& blocking, Transactions& transactions, Topology& topology)
    : Feature(engine),
      access_(access),
      pubsub_(pubsub),
      scripting_(scripting),
      blocking_(blocking),
      transactions_(transactions),
      topology_(topology),
      index_(engine.keyspace()) {}

Cluster& Cluster::of(const Call& call) {
  if (call.config().mode != ServerMode::cluster) {
    fail("ERR This instance has cluster support disabled");
  }
  return call.feature<Cluster>();
}

void Cluster::start() {
  if (engine_.config().mode != ServerMode::cluster || !engine_.is_first_node()) return;
  const auto slots = std::make_shared<SlotMap>(layout().shard_count());
  layout().set_observer(*this);
  for (Node& node : layout().nodes()) {
    auto& other = node.engine.features().get<Cluster>();
    other.myself_ = &node;
    other.slots_ = slots;
    other.scripting_.add_guard(other);
    other.subscribe(Hook::before_command, true);
    other.subscribe(Hook::after_command, true);
  }
}

void Cluster::reset() {
  if (slots_ && engine_.is_first_node()) *slots_ = SlotMap(layout().shard_count());
}

bool Cluster::is_down() const {
  std::size_t served_slots = 0;
  std::size_t serving = 0;
  std::size_t failed = 0;
  for (std::size_t shard = 0; shard < layout().shard_count(); ++shard) {
    if (slots_->count(shard) == 0) continue;
    const bool is_failed = layout().primary(shard).is_failed;
    ++(is_failed ? failed : serving);
    served_slots += is_failed ? 0 : slots_->count(shard);
  }
  return serving <= failed ||
         (served_slots < kSlotCount && engine_.settings<ClusterSettings>().require_full_coverage);
}

std::string Cluster::ip_of(const Node& node, const Session& client) const {
  const std::string& announced = node.engine.settings<ClusterSettings>().announce_ip;
  return announced.empty() ? host_for(engine_, client) : announced;
}

std::optional<std::string> Cluster::endpoint_of(const Node& node, const Session& client) const {
  const EndpointType type = engine_.settings<ClusterSettings>().preferred_endpoint_type;
  if (type == EndpointType::unknown) return std::nullopt;
  if (type == EndpointType::ip) return ip_of(node, client);
  const std::string& name = node.engine.settings<ClusterSettings>().announce_hostname;
  return name.empty() ? "?" : name;
}

void Cluster::assign(HashSlot slot, std::optional<std::size_t> shard) {
  const std::optional<std::size_t> former = slots_->owner(slot);
  slots_->assign(slot, shard);
  if (former == shard) return;
  if (former && shard) layout().raise_epoch(layout().primary(*shard));
  review_waiters_soon();
  for (const Node& node : layout().nodes()) {
    if (node.shard == former) node.engine.features().get<Cluster>().end_subscriptions(slot);
  }
}

void Cluster::end_subscriptions(HashSlot slot) {
  std::vector<std::pair<std::string, Session*>> ended;
  for (const auto& [channel, subscribers] : pubsub_.channels(ChannelKind::shard)) {
    if (key_slot(channel) != slot) continue;
    for (const auto& [id, client] : subscribers) ended.emplace_back(channel, client);
  }
  for (const auto& each : ended) {
    pubsub_.unsubscribe(*each.second, ChannelKind::shard, each.first);
    engine_.dispatcher().push(*each.second, [&](ReplyWriter& out) {
      out.push(3);
      out.bulk("sunsubscribe");
      out.bulk(each.first);
      out.count(pubsub_.subscriptions(*each.second, ChannelKind::shard).size());
    });
  }
}

void Cluster::review_waiters_soon() const {
  for (const Node& node : layout().nodes()) {
    node.engine.features().get<Cluster>().must_review_waiters_ = true;
    node.engine.wake_soon();
  }
}

// A blocked command that is run again is either redirected, or goes on waiting in its place.
void Cluster::tick() {
  if (!must_review_waiters_) return;
  for (const auto& [id, client] : engine_.sessions()) {
    if (blocking_.is_blocked(*client)) blocking_.resume(*client);
  }
  must_review_waiters_ = false;
}

void Cluster::command_ran(const Call& call) noexcept {
  const RegisteredCommand& command = call.command();
  if (command.group == Group::pubsub && command.flags.any(kMayReplicate)) return relay(call);
  if (!index_.is_built() || !command.flags.any(kWrite)) return;
  try {
    for (const KeyUse key : keys_of(command, call.args())) index_.note(call.arg(key.index));
  } catch (const std::bad_alloc&) {
    index_.drop();
  }
}

void Cluster::relay(const Call& call) const noexcept {
  const bool is_sharded = call.command().name == "spublish";
  for (const Node& node : layout().nodes()) {
    if (&node == myself_ || (is_sharded && node.shard != myself_->shard)) continue;
    PubSub& other = node.engine.features().get<Cluster>().pubsub_;
    is_sharded ? other.publish_to_shard(call.arg(1), call.arg(2))
               : other.publish(call.arg(1), call.arg(2));
  }
}

// ASKING lasts for one command, or for one transaction.
void Cluster::command_finished(Session& client) noexcept {
  ClientFlags* flags = flags_.find(client);
  if (flags == nullptr || client.queueing || client.waiting) return;
  flags->is_asking &= client.last_command != nullptr && client.last_command->name == "asking";
}

bool Cluster::release(Session& client) noexcept {
  flags_.erase(client);
  return false;
}

void Cluster::describe(const Session& client, ClientInfo& info) const {
  const ClientFlags* flags = flags_.find(client);
  if (flags != nullptr && flags->reads_replicas) info.flags += 'r';
}

void Cluster::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::cluster) report.add("cluster_enabled", int{slots_ != nullptr});
}

void Cluster::add_commands(CommandTable& table) {
  table.add(Group::cluster, kClientCommands);
  add_cluster_views(table);
  add_cluster_changes(table);
}

void Cluster::add_directives(DirectiveTable& table) {
  using namespace codec;
  using Settings = ClusterSettings;
  constexpr Codec kEnabled = {"yes|no",
                              [](const Directive&, Codec::ArgList args, Config& config) {
                                config.mode = read_flag(args[0]) ? ServerMode::cluster
                                                                 : ServerMode::standalone;
                              },
                              [](const Directive&, const Config& config) {
                                return std::string(print_flag(config.mode == ServerMode::cluster));
                              }};
  static constexpr Directive kRows[] = {
      {"cluster-enabled", kEnabled, "Be a cluster of one node, which owns every slot.",
       Change::never},
      {"cluster-require-full-coverage", flag<&Settings::require_full_coverage>(),
       "The whole cluster is down while any slot is not served."},
      {"cluster-allow-reads-when-down", flag<&Settings::allow_reads_when_down>(),
       "A node answers reads while the cluster is down."},
      {"cluster-allow-pubsubshard-when-down", flag<&Settings::allow_pubsubshard_when_down>(),
       "It serves its shard channels then."},
      {"cluster-announce-ip", text<&Settings::announce_ip, read_announced_name>("address"),
       "The node's address for clients. Without it, each is given the one that it has used."},
      {"cluster-announce-hostname", text<&Settings::announce_hostname, read_announced_name>("name"),
       "The node's name for clients."},
      {"cluster-preferred-endpoint-type",
       choice<&Settings::preferred_endpoint_type>("ip|hostname|unknown-endpoint"),
       "Which of the two redirections give."},
  };
  table.effective.push_back({"Cluster", kRows});
}

HashSlot to_slot(std::string_view arg) {
  return static_cast<HashSlot>(
      to_integer_in(arg, 0, kSlotCount - 1, "ERR Invalid or out of range slot"));
}

Node& node_named(Layout& layout, std::string_view id, std::string_view error) {
  const auto found = std::ranges::find(layout.nodes(), id, &Node::id);
  if (found == layout.nodes().end()) fail(std::string(error).append(id));
  return *found;
}

}  // namespace inlay::detail
