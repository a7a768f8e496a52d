#include "server/features/persistence/held_writes.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace inlay::detail {
namespace {

// Null unless the snapshot needs more than a slice for this key.
Entry* slow_entry(Keyspace& keyspace, DbIndex db, std::string_view key) {
  const SnapshotHook* snapshot = keyspace.snapshot_hook();
  Entry* entry = snapshot != nullptr ? keyspace[db].find(key).entry : nullptr;
  return entry != nullptr && snapshot->is_slow_to_save(*entry) ? entry : nullptr;
}

// A key that is only deleted or overwritten leaves its value to the snapshot, at no cost.
std::optional<std::string_view> slow_key(Keyspace& keyspace, DbIndex db, const Command& command,
                                         Args args) {
  for (const KeyUse& key : keys_of(command, args)) {
    if (key.flags.any(kRW) && slow_entry(keyspace, db, args[key.index]) != nullptr) {
      return args[key.index];
    }
  }
  return std::nullopt;
}

}  // namespace

bool hold_write(const Call& call, Transactions& transactions) {
  if (!call.can_defer() || !call.flags().any(kWrite | kMayReplicate)) return false;
  Keyspace& keyspace = call.engine().keyspace();
  const DbIndex db = call.db();
  std::optional<std::string_view> key = slow_key(keyspace, db, call.command(), call.args());
  if (call.session().queueing && call.command().name == "exec") {
    for (const Transactions::Queued& queued : transactions.queue_of(call.session())) {
      if (!key) key = slow_key(keyspace, db, *queued.command, queued.args.view());
    }
  }
  return key && call.defer([&keyspace, db, name = std::string(*key)] {
    Entry* entry = slow_entry(keyspace, db, name);
    if (entry != nullptr) keyspace.snapshot_hook()->save_slice(keyspace[db], *entry);
    return entry != nullptr;
  });
}

}  // namespace inlay::detail
