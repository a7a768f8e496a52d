#include "server/features/transactions/transactions.hpp"

#include <utility>

#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {

void Transactions::begin(Session& client) {
  states_.get(client);
  subscribe(client, client.queueing = true);
}

bool Transactions::divert(Call& call) {
  if (call.command().flags.any(kNotQueued)) return false;
  if (State& state = *states_.find(call.session()); !state.refused) {
    const Queued& queued =
        state.queue.emplace_back(Queued{&call.command(), OwnedArgs(call.args())});
    call.session().queued_bytes += sizeof(queued) + queued.args.memory_usage();
  }
  call.reply().status("QUEUED");
  return true;
}

void Transactions::command_refused(Session& client, const RegisteredCommand* command) noexcept {
  if (command != nullptr && command->name == "exec") release(client);
  if (client.queueing) states_.find(client)->refused = true;
}

void Transactions::exec(Call& call) {
  Session& client = call.session();
  State& state = *states_.find(client);
  // Looking a watched key up expires it if its TTL has passed, which counts as a change.
  for (const auto& [db, key] : state.watched) engine_.keys().find(db, key);
  const bool refused = state.refused;
  const bool changed = state.watched_key_changed;
  const std::vector<Queued> queue = std::move(state.queue);
  release(client);
  call.log_nothing();
  if (refused) fail("EXECABORT Transaction discarded because of previous errors.");
  if (changed) return call.reply().null_array();

  call.reply().array(queue.size());
  state.running = true;
  for (const Queued& queued : queue) {
    try {
      run_queued(call, queued);
    } catch (const std::exception&) {
      // Not even an error could be written, but the transaction must still run to its end.
      client.closing = client.drop_output = true;
    }
  }
  state.running = false;
}

void Transactions::run_queued(const Call& exec, const Queued& queued) {
  Call call(engine_, exec.session(), *queued.command, queued.args.view(), exec.reply(),
            Origin::transaction);
  const auto reason = access_.refusal(call);
  if (!reason) return engine_.dispatcher().run_nested(call);
  engine_.dispatcher().count_refusal(queued.command, *reason);
  call.reply().error(*reason);
}

bool Transactions::release(Session& client) noexcept {
  State* state = states_.find(client);
  if (state == nullptr) return false;
  const bool was_in_use = client.queueing || is_watching(client);
  unwatch(client);
  state->queue = std::vector<Queued>();
  state->refused = false;
  client.queued_bytes = 0;
  subscribe(client, client.queueing = false);
  return was_in_use;
}

void Transactions::watch(Session& client, std::string_view key) {
  // Expire the key now if its TTL has passed, so that its later removal does not count as a change.
  // A busy script may still use the key, so then it stays, and its expiry aborts the transaction.
  if (!engine_.admission().is_busy()) engine_.keys().find(client.db, key);
  State& state = states_.get(client);
  if (const auto found = watchers_.find(KeyNameView(client.db, key));
      found != watchers_.end() &&
      (found->second.unaware.contains(&state) || found->second.aware.contains(&state))) {
    return;
  }
  subscribe(Hook::key_changed, true);
  const KeyName& name = state.watched.emplace_back(client.db, key);
  watcher_count_ += state.watched.size() == 1;
  watchers_[name].unaware.insert(&state);
}

void Transactions::unwatch(Session& client) noexcept {
  State* state = states_.find(client);
  if (state == nullptr) return;
  for (const KeyName& name : state->watched) {
    const auto found = watchers_.find(name);
    if (found == watchers_.end()) continue;
    auto& [unaware, aware] = found->second;
    unaware.erase(state);
    aware.erase(state);
    if (unaware.empty() && aware.empty()) watchers_.erase(found);
  }
  watcher_count_ -= !state->watched.empty();
  state->watched.clear();
  state->watched_key_changed = false;
  subscribe(Hook::key_changed, !watchers_.empty());
}

bool Transactions::is_watching(const Session& client) const {
  const State* state = states_.find(client);
  return state != nullptr && !state->watched.empty();
}

void Transactions::key_changed(DbIndex db, std::string_view key, KeyChange change) {
  const auto found = watchers_.find(KeyNameView(db, key));
  if (change == KeyChange::hidden || found == watchers_.end()) return;
  auto& [unaware, aware] = found->second;
  for (State* watcher : unaware) watcher->watched_key_changed = true;
  aware.merge(unaware);
}

void Transactions::database_replaced(DbIndex db, const Database* successor) {
  for (auto at = watchers_.lower_bound(KeyNameView(db, {}));
       at != watchers_.end() && at->first.first == db; ++at) {
    const std::string& key = at->first.second;
    const Entry* incoming = successor != nullptr ? successor->find(key).entry : nullptr;
    if (engine_.keyspace()[db].find(key).entry != nullptr ||
        (incoming != nullptr && !engine_.keys().is_expired(*incoming))) {
      key_changed(db, key, KeyChange::by_client);
    }
  }
}

void Transactions::describe(const Session& client, ClientInfo& info) const {
  const State* state = states_.find(client);
  if (state == nullptr) return;
  if (client.queueing || state->running) info.flags += 'x';
  if (state->watched_key_changed) info.flags += 'd';
  if (client.queueing) info.multi = std::ssize(state->queue);
  info.watch = state->watched.size();
}

void Transactions::info(InfoSection section, InfoReport& report) {
  if (section != InfoSection::clients) return;
  report.add("watching_clients", watcher_count_);
  report.add("total_watched_keys", watchers_.size());
}

}  // namespace inlay::detail
