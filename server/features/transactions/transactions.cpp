#include "server/features/transactions/transactions.hpp"

#include <algorithm>

#include "server/core/keys.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {

void Watches::watch(Session& session, std::string_view key) {
  // A key that is due goes now, so that its going later does not count as a change. A busy script
  // may still use the key, so beside one it stays, and its going fails the transaction.
  if (!engine_.scripting().is_busy()) engine_.keys().find(session.db, key);
  if (const auto found = watchers_.find(KeyNameView(session.db, key));
      found != watchers_.end() && found->second.contains(&session)) {
    return;
  }
  session.watched.push_back({session.db, std::string(key)});
  watchers_[{session.db, std::string(key)}].insert(&session);
}

void Watches::forget(Session& session) noexcept {
  for (const auto& [db, key] : session.watched) {
    const auto found = watchers_.find(KeyNameView(db, key));
    if (found == watchers_.end()) continue;
    found->second.erase(&session);
    if (found->second.empty()) watchers_.erase(found);
  }
  session.watched.clear();
  session.watch_broken = false;
}

bool Watches::holds(Session& session) {
  for (const auto& [db, key] : session.watched) engine_.keys().find(db, key);
  return !session.watch_broken;
}

void Watches::break_watches(DbIndex db, std::string_view key) {
  const auto found = watchers_.find(KeyNameView(db, key));
  if (found == watchers_.end()) return;
  for (Session* session : found->second) session->watch_broken = true;
}

void Watches::database_replaced(DbIndex db, const Database* successor) {
  for (auto at = watchers_.lower_bound(KeyNameView(db, {}));
       at != watchers_.end() && at->first.first == db; ++at) {
    const std::string& key = at->first.second;
    const Entry* coming = successor != nullptr ? successor->find(key).entry : nullptr;
    if (engine_.keyspace()[db].find(key).entry != nullptr ||
        (coming != nullptr && !engine_.keys().is_expired(*coming))) {
      break_watches(db, key);
    }
  }
}

}  // namespace inlay::detail
