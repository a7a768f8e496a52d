// Which node may run a command, by Redis's rules and in their order.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"
#include "server/features/cluster/cluster.hpp"

namespace inlay::detail {
namespace {

// The keys and shard channels of a command, or of all the commands of a transaction.
struct NamedKeys {
  void add(const RegisteredCommand& command, Args args) {
    for (const KeyUse key : keys_of(command, args)) {
      names.push_back(args[key.index]);
      has_channel |= command.group == Group::pubsub;
    }
  }

  std::vector<std::string_view> names;
  bool has_channel = false;
};

}  // namespace

Cluster::Route Cluster::route(const Call& call) const {
  const RegisteredCommand& command = call.command();
  NamedKeys keys;
  if (call.session().queueing && command.name == "exec") {
    for (const auto& queued : transactions_.queue_of(call.session())) {
      keys.add(*queued.command, queued.args.view());
    }
  } else {
    keys.add(command, call.args());
  }
  if (keys.names.empty()) return {};

  const HashSlot slot = key_slot(keys.names.front());
  const auto is_elsewhere = [slot](std::string_view key) { return key_slot(key) != slot; };
  if (std::any_of(keys.names.begin() + 1, keys.names.end(), is_elsewhere)) {
    return {Verdict::cross_slot};
  }
  const std::optional<std::size_t> owner = slots_->owner(slot);
  if (!owner) return {Verdict::unserved};
  if (is_down()) {
    const auto& settings = engine_.settings<ClusterSettings>();
    if (!(keys.has_channel ? settings.allow_pubsubshard_when_down
                           : settings.allow_reads_when_down)) {
      return {Verdict::down};
    }
    if (call.flags().any(kWrite)) return {Verdict::down_for_writes};
  }

  const Route here{Verdict::here, slot};
  const Route moved{Verdict::moved, slot, *owner};
  const ClientFlags* found = flags_.find(call.session().client());
  const ClientFlags flags = found != nullptr ? *found : ClientFlags();
  const bool is_my_shard = *owner == myself_->shard;
  if (!layout().is_primary(*myself_)) {
    const bool may_read = flags.reads_replicas || keys.has_channel;
    return is_my_shard && may_read && !call.flags().any(kWrite) ? here : moved;
  }

  const SlotMap::Moves& moves = slots_->moves(myself_->shard);
  if (!(is_my_shard ? moves.migrating : moves.importing).contains(slot)) {
    return is_my_shard ? here : moved;
  }
  if (command.name == "migrate") return here;
  const auto is_missing = [&](std::string_view key) {
    return !keys.has_channel && engine_.keys().find(DbIndex{}, key).entry == nullptr;
  };
  const auto missing = std::ranges::count_if(keys.names, is_missing);
  if (is_my_shard) {
    if (missing == 0) return here;
    if (missing < std::ssize(keys.names)) return {Verdict::try_again};
    return {Verdict::ask, slot, moves.migrating.at(slot)};
  }
  if (!flags.is_asking && !command.flags.any(kAsking)) return moved;
  const bool is_one_key =
      std::ranges::count(keys.names, keys.names.front()) == std::ssize(keys.names);
  return missing == 0 || is_one_key ? here : Route{Verdict::try_again};
}

std::optional<std::string> Cluster::redirection(const Call& call) const {
  const Route found = route(call);
  switch (found.verdict) {
    case Verdict::here: return std::nullopt;
    case Verdict::try_again: return "TRYAGAIN Multiple keys request during rehashing of slot";
    case Verdict::cross_slot: return "CROSSSLOT Keys in request don't hash to the same slot";
    case Verdict::unserved: return "CLUSTERDOWN Hash slot not served";
    case Verdict::down: return "CLUSTERDOWN The cluster is down";
    case Verdict::down_for_writes:
      return "CLUSTERDOWN The cluster is down and only accepts read commands";
    case Verdict::moved:
    case Verdict::ask: break;
  }
  const Node& node = layout().primary(found.shard);
  return fmt::format("{} {} {}:{}", found.verdict == Verdict::ask ? "ASK" : "MOVED", *found.slot,
                     endpoint_of(node, call.session()).value_or(""), node.port());
}

bool Cluster::intercept(Call& call) {
  Session& client = call.session();
  const RegisteredCommand& command = call.command();
  // Each of these is refused next.
  if (!client.authenticated || !command.accepts(call.arg_count()) ||
      !access_.permits(client, command, call.args()) || engine_.admission().is_busy()) {
    return false;
  }
  const std::optional<std::string> error = redirection(call);
  if (error) engine_.dispatcher().refuse_as_is(client, &command, *error, call.reply());
  return error.has_value();
}

std::optional<std::string> Cluster::refusal(Call& call) {
  if (call.attempt() == Attempt::first || engine_.admission().is_busy()) return std::nullopt;
  return redirection(call);
}

void Cluster::check_script(const Call& call, std::optional<lua::ScriptFlags> flags) {
  if (flags && flags->has(lua::ScriptFlag::no_cluster)) {
    fail("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  script_may_cross_slots_ = !flags || flags->has(lua::ScriptFlag::allow_cross_slot_keys);
  const std::vector<KeyUse> keys = keys_of(call.command(), call.args());
  script_slot_ = keys.empty() ? std::nullopt : std::optional(key_slot(call.arg(keys[0].index)));
}

std::optional<std::string> Cluster::script_call_refusal(const Call& call) {
  const Route found = route(call);
  switch (found.verdict) {
    case Verdict::here: break;
    case Verdict::moved:
    case Verdict::ask: return "ERR Script attempted to access a non local key in a cluster node";
    case Verdict::try_again:
      return fmt::format(
          "ERR Unable to execute command '{}' in script because undeclared keys were accessed "
          "during rehashing of the slot",
          call.command().name);
    case Verdict::cross_slot:
      return fmt::format(
          "ERR Command '{}' in script attempted to access keys that don't hash to the same slot",
          call.command().name);
    case Verdict::unserved: return "ERR Script attempted to access a slot not served";
    case Verdict::down:
      return "ERR Script attempted to execute a command while the cluster is down";
    case Verdict::down_for_writes:
      return "ERR Script attempted to execute a write command while the cluster is down and "
             "readonly";
  }
  if (!found.slot || script_may_cross_slots_) return std::nullopt;
  if (!script_slot_) script_slot_ = found.slot;
  if (script_slot_ == found.slot) return std::nullopt;
  return "ERR Script attempted to access keys that do not hash to the same slot";
}

}  // namespace inlay::detail
