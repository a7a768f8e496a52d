#include "server/features/tracking/tracking.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "server/config/codecs.hpp"
#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kKeysPerTrim = 512;

}  // namespace

void Tracking::enable(Session& client, const TrackingOptions& options, Args prefixes) {
  clients_.emplace(client.id, &client);
  TrackingState* state = nullptr;
  try {
    state = &states_.get(client);
  } catch (...) {
    clients_.erase(client.id);
    throw;
  }
  set_in_use(true);
  static_cast<TrackingOptions&>(*state) = options;
  state->redirect_broken = false;
  for (const std::string_view prefix : prefixes) {
    broadcasts_[*state->prefixes.emplace(prefix).first].listeners.insert(&client);
  }
}

void Tracking::set_in_use(bool in_use) noexcept {
  subscribe(Hook::after_command, in_use);
  subscribe(Hook::key_changed, in_use);
}

bool Tracking::release(Session& client) noexcept {
  if (state_of(client) == nullptr) return false;
  for (const std::string& prefix : state_of(client)->prefixes) {
    const auto broadcast = broadcasts_.find(prefix);
    if (broadcast == broadcasts_.end()) continue;
    broadcast->second.listeners.erase(&client);
    if (broadcast->second.listeners.empty()) broadcasts_.erase(broadcast);
  }
  states_.erase(client);
  clients_.erase(client.id);
  return true;
}

Session* Tracking::find(SessionId id) const {
  const auto found = clients_.find(id);
  return found != clients_.end() ? found->second : nullptr;
}

void Tracking::command_ran(const Call& call) noexcept {
  Session& client = call.session().client();
  const RegisteredCommand& command = call.command();
  // A script's keys are tracked as its commands read them.
  if (state_of(client) == nullptr || !command.flags.any(kReadOnly) ||
      command.group == Group::scripting)
    return;
  const TrackingState& state = *state_of(client);
  const Args args = call.args();
  const bool wanted = state.mode == TrackingMode::every_read ||
                      state.mode == (state.caching ? TrackingMode::opt_in : TrackingMode::opt_out);
  if (!wanted) return;
  try {
    for (const KeyUse& use : keys_of(command, args)) track_key(client.id, args[use.index]);
  } catch (const std::bad_alloc&) {
    invalidate_all(client);
  }
}

void Tracking::track_key(SessionId reader, std::string_view key) {
  auto known = readers_.lower_bound(key);
  if (known == readers_.end() || known->first != key) {
    known = readers_.try_emplace(known, std::string(key));
    ++keys_added_;
  }
  std::vector<SessionId>& ids = known->second;
  if (std::ranges::binary_search(ids, reader)) return;
  if (ids.size() == ids.capacity()) {
    item_count_ -= std::erase_if(ids, [&](SessionId id) { return find(id) == nullptr; });
  }
  ids.insert(std::ranges::lower_bound(ids, reader), reader);
  ++item_count_;
}

void Tracking::key_changed(DbIndex /*db*/, std::string_view key, KeyChange kind) {
  if (kind == KeyChange::hidden) return;
  const Session* current = kind == KeyChange::by_client ? engine_.dispatcher().current() : nullptr;
  const auto writer = current != nullptr ? std::optional(current->id) : std::nullopt;
  for (auto& [prefix, broadcast] : broadcasts_) {
    if (!key.starts_with(prefix)) continue;
    has_changes_ = true;
    try {
      const auto change = broadcast.changes.emplace(key, writer).first;
      if (change->second != writer) change->second.reset();
    } catch (const std::bad_alloc&) {
      broadcast.lost_changes = true;
    }
  }
  if (const auto known = readers_.find(key); known != readers_.end()) invalidate(known, writer);
}

void Tracking::invalidate(Readers::iterator key, std::optional<SessionId> writer) noexcept {
  for (const SessionId id : key->second) {
    Session* reader = find(id);
    if (reader == nullptr || state_of(*reader)->mode == TrackingMode::broadcast) continue;
    if (state_of(*reader)->no_loop && id == writer) continue;
    send(*reader, [&](ReplyWriter& out) {
      out.array(1);
      out.bulk(key->first);
    });
  }
  item_count_ -= key->second.size();
  if (next_to_trim_ == key) ++next_to_trim_;
  readers_.erase(key);
}

void Tracking::flushed(std::optional<DbIndex> /*db*/) noexcept {
  for (const auto& [id, client] : clients_) invalidate_all(*client);
  if (readers_.size() > flushed_readers_.size()) readers_.swap(flushed_readers_);
  readers_.clear();
  next_to_trim_ = readers_.end();
  item_count_ = 0;
  free_flushed_readers(kKeysPerTrim);
}

void Tracking::tick() { free_flushed_readers(kKeysPerTrim); }

void Tracking::free_flushed_readers(std::size_t count) noexcept {
  for (; count > 0 && !flushed_readers_.empty(); --count) {
    flushed_readers_.erase(flushed_readers_.begin());
  }
  if (!flushed_readers_.empty()) engine_.wake_soon();
}

void Tracking::unit_ended(Session* client) noexcept {
  if (client != nullptr && state_of(*client) != nullptr && state_of(*client)->caching) {
    // CLIENT CACHING applies to a whole transaction, and is not used up by other CLIENT commands.
    const RegisteredCommand* last = client->last_command;
    state_of(*client)->caching = client->queueing || client->waiting ||
                                 (last != nullptr && last->name.starts_with("client|"));
  }
  if (std::exchange(has_changes_, false)) {
    for (auto& [prefix, broadcast] : broadcasts_) send_changes(broadcast);
  }
  trim();
  set_in_use(!clients_.empty() || !readers_.empty());
}

void Tracking::send_changes(Broadcast& broadcast) noexcept {
  for (Session* listener : broadcast.listeners) {
    const SessionId id = listener->id;
    const bool no_loop = state_of(*listener)->no_loop;
    const auto concerns_listener = [&](const auto& change) {
      return !no_loop || change.second != id;
    };
    if (broadcast.lost_changes) {
      invalidate_all(*listener);
    } else if (const auto count = std::ranges::count_if(broadcast.changes, concerns_listener);
               count > 0) {
      send(*listener, [&](ReplyWriter& out) {
        out.array(static_cast<std::size_t>(count));
        for (const auto& change : broadcast.changes) {
          if (concerns_listener(change)) out.bulk(change.first);
        }
      });
    }
  }
  broadcast.changes.clear();
  broadcast.lost_changes = false;
}

// Invalidates keys beyond `tracking-table-max-keys`, or all keys once no client is tracking. Each
// call removes more keys than were added since the last, so that readers cannot outrun it.
void Tracking::trim() noexcept {
  const auto limit =
      static_cast<std::size_t>(engine_.settings<TrackingSettings>().tracking_table_max_keys);
  const auto has_excess = [&] {
    return clients_.empty() ? !readers_.empty() : limit != 0 && readers_.size() > limit;
  };
  free_flushed_readers(keys_added_);
  const std::size_t slice = kKeysPerTrim + std::exchange(keys_added_, 0);
  for (std::size_t done = 0; has_excess(); ++done) {
    if (done == slice) return engine_.wake_soon();
    if (next_to_trim_ == readers_.end()) next_to_trim_ = readers_.begin();
    invalidate(next_to_trim_, std::nullopt);
  }
}

template <class WriteKeys>
void Tracking::send(Session& client, WriteKeys write_keys) noexcept {
  Dispatcher& dispatcher = engine_.dispatcher();
  const std::optional<SessionId> redirect = state_of(client)->redirect;
  Session* target = &client;
  if (redirect) {
    const auto found = engine_.sessions().find(*redirect);
    target = found != engine_.sessions().end() && !found->second->closing ? found->second : nullptr;
  }

  if (target == nullptr) {
    state_of(client)->redirect_broken = true;
    if (client.protocol != Protocol::resp3) return;
    dispatcher.push(client, [&](ReplyWriter& out) {
      out.push(2);
      out.bulk("tracking-redir-broken");
      out.integer(static_cast<std::int64_t>(*redirect));
    });
  } else if (target->protocol == Protocol::resp3) {
    dispatcher.push(*target, [&](ReplyWriter& out) {
      out.push(2);
      out.bulk("invalidate");
      write_keys(out);
    });
  } else if (redirect && target->subscribed) {
    dispatcher.push(*target, [&](ReplyWriter& out) {
      out.push(3);
      out.bulk("message");
      out.bulk("__redis__:invalidate");
      write_keys(out);
    });
  }
}

void Tracking::invalidate_all(Session& client) noexcept {
  send(client, [](ReplyWriter& out) { out.null(); });
}

std::int64_t Tracking::redirect_id(const Session& client) const {
  const TrackingState* state = state_of(client);
  return state != nullptr ? static_cast<std::int64_t>(state->redirect.value_or(SessionId{0})) : -1;
}

void Tracking::describe(const Session& client, ClientInfo& info) const {
  const TrackingState* state = state_of(client);
  if (state == nullptr) return;
  info.flags += 't';
  if (state->redirect_broken) info.flags += 'R';
  if (state->mode == TrackingMode::broadcast) info.flags += 'B';
  info.redir = redirect_id(client);
}

void Tracking::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::clients) report.add("tracking_clients", clients_.size());
  if (section != InfoSection::stats) return;
  report.add("tracking_total_keys", readers_.size());
  report.add("tracking_total_items", item_count_);
  report.add("tracking_total_prefixes", broadcasts_.size());
}

void Tracking::add_directives(DirectiveTable& table) {
  using namespace codec;
  static constexpr Directive kRows[] = {
      {"tracking-table-max-keys", integer<&TrackingSettings::tracking_table_max_keys>(),
       "The most keys remembered for client-side caching; 0 is no limit."},
  };
  table.effective.push_back({"Client tracking", kRows});
}

}  // namespace inlay::detail
