#include "server/features/persistence/held_writes.hpp"

#include <algorithm>

namespace inlay::detail {

bool HeldWrites::hold(const Call& call) {
  Session& client = call.session();
  if (call.attempt() == Attempt::retry || client.peer != PeerRole::client ||
      !client.connection->can_wait() || !call.flags().any(kWrite | kMayReplicate)) {
    return false;
  }
  std::optional<std::string_view> key = slow_key(client.db, call.command(), call.args());
  if (client.queueing && call.command().name == "exec") {
    for (const Transactions::Queued& queued : transactions_.queue_of(client)) {
      if (!key) key = slow_key(client.db, *queued.command, queued.args.view());
    }
  }
  if (!key) return false;
  std::list<Held> place{{&client, std::string(*key)}};
  blocking_.postpone(client, call.args());
  held_.splice(held_.end(), place);
  engine_.wake_soon();
  return true;
}

bool HeldWrites::holds(const Session& client) const {
  return std::ranges::find(held_, &client, &Held::client) != held_.end();
}

void HeldWrites::advance() noexcept {
  if (held_.empty()) return;
  const auto& [client, key] = held_.front();
  if (Entry* entry = slow_entry(client->db, key)) {
    Keyspace& keyspace = engine_.keyspace();
    return keyspace.snapshot_hook()->save_slice(keyspace[client->db], *entry);
  }
  Session& ready = *client;
  held_.pop_front();
  blocking_.resume(ready);
}

bool HeldWrites::run_now(Session& client) noexcept {
  if (!holds(client) || engine_.admission().is_busy()) return false;
  while (holds(client)) advance();
  return true;
}

void HeldWrites::forget(const Session& client) noexcept {
  held_.remove_if([&](const Held& held) { return held.client == &client; });
}

Entry* HeldWrites::slow_entry(DbIndex db, std::string_view key) const {
  Keyspace& keyspace = engine_.keyspace();
  const SnapshotHook* snapshot = keyspace.snapshot_hook();
  Entry* entry = snapshot != nullptr ? keyspace[db].find(key).entry : nullptr;
  return entry != nullptr && snapshot->is_slow_to_save(*entry) ? entry : nullptr;
}

// A key that is only deleted or overwritten leaves its value to the snapshot, at no cost.
std::optional<std::string_view> HeldWrites::slow_key(DbIndex db, const Command& command,
                                                     Args args) const {
  for (const KeyUse& key : keys_of(command, args)) {
    if (key.flags.any(kRW) && slow_entry(db, args[key.index]) != nullptr) return args[key.index];
  }
  return std::nullopt;
}

}  // namespace inlay::detail
