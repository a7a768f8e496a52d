#include "server/features/tracking/tracking.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "server/core/dispatcher.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kKeysPerTrim = 512;

}  // namespace

void Tracking::enable(Session& client, const TrackingOptions& options, Args prefixes) {
  auto state = client.tracking ? client.tracking : std::make_shared<TrackingState>();
  clients_.emplace(client.id, &client);
  client.tracking = state;
  in_use_ = true;
  static_cast<TrackingOptions&>(*state) = options;
  state->redirect_broken = false;
  for (const std::string_view prefix : prefixes) {
    broadcasts_[*state->prefixes.emplace(prefix).first].listeners.insert(&client);
  }
}

void Tracking::forget(Session& client) noexcept {
  if (!client.tracking) return;
  for (const std::string& prefix : client.tracking->prefixes) {
    const auto broadcast = broadcasts_.find(prefix);
    if (broadcast == broadcasts_.end()) continue;
    broadcast->second.listeners.erase(&client);
    if (broadcast->second.listeners.empty()) broadcasts_.erase(broadcast);
  }
  client.tracking.reset();
  clients_.erase(client.id);
}

Session* Tracking::find(SessionId id) const {
  const auto found = clients_.find(id);
  return found != clients_.end() ? found->second : nullptr;
}

void Tracking::keys_read(Session& client, const RegisteredCommand& command, Args args) noexcept {
  const TrackingState& state = *client.tracking;
  const bool wanted = state.mode == TrackingMode::every_read ||
                      state.mode == (state.caching ? TrackingMode::opt_in : TrackingMode::opt_out);
  if (!wanted) return;
  try {
    for (const KeyUse& use : keys_of(command, args)) remember(client.id, args[use.index]);
  } catch (const std::bad_alloc&) {
    send_drop_all(client);
  }
}

void Tracking::remember(SessionId reader, std::string_view key) {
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

void Tracking::invalidate(std::string_view key, bool by_client) noexcept {
  const Session* current = by_client ? engine_.dispatcher().current() : nullptr;
  const auto author = current != nullptr ? std::optional(current->id) : std::nullopt;
  for (auto& [prefix, broadcast] : broadcasts_) {
    if (!key.starts_with(prefix)) continue;
    has_changes_ = true;
    try {
      const auto change = broadcast.changes.emplace(key, author).first;
      if (change->second != author) change->second.reset();
    } catch (const std::bad_alloc&) {
      broadcast.lost_changes = true;
    }
  }
  if (const auto known = readers_.find(key); known != readers_.end()) release(known, author);
}

void Tracking::release(Readers::iterator key, std::optional<SessionId> author) noexcept {
  for (const SessionId id : key->second) {
    Session* reader = find(id);
    if (reader == nullptr || reader->tracking->mode == TrackingMode::broadcast) continue;
    if (reader->tracking->no_loop && id == author) continue;
    send(*reader, [&](ReplyWriter& out) {
      out.array(1);
      out.bulk(key->first);
    });
  }
  item_count_ -= key->second.size();
  if (next_to_trim_ == key) ++next_to_trim_;
  readers_.erase(key);
}

void Tracking::flushed() noexcept {
  for (const auto& [id, client] : clients_) send_drop_all(*client);
  readers_.clear();
  next_to_trim_ = readers_.end();
  item_count_ = 0;
}

void Tracking::catch_up(Session* client) noexcept {
  if (client != nullptr && client->tracking && client->tracking->caching) {
    // The exception covers a whole transaction, and outlasts other CLIENT commands.
    const RegisteredCommand* last = client->last_command;
    client->tracking->caching = client->transaction.open || client->is_waiting() ||
                                (last != nullptr && last->name.starts_with("client|"));
  }
  if (std::exchange(has_changes_, false)) {
    for (auto& [prefix, broadcast] : broadcasts_) send_changes(broadcast);
  }
  trim();
  in_use_ = !clients_.empty() || !readers_.empty();
}

void Tracking::send_changes(Broadcast& broadcast) noexcept {
  for (Session* listener : broadcast.listeners) {
    const SessionId id = listener->id;
    const bool no_loop = listener->tracking->no_loop;
    const auto concerns_listener = [&](const auto& change) {
      return !no_loop || change.second != id;
    };
    if (broadcast.lost_changes) {
      send_drop_all(*listener);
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

// Lets go of keys past `tracking-table-max-keys`, and of all once no client is left. A slice
// is larger than what has been added since the last, so that readers cannot outrun it.
void Tracking::trim() noexcept {
  const auto limit = static_cast<std::size_t>(engine_.config().tracking_table_max_keys);
  const auto has_excess = [&] {
    return clients_.empty() ? !readers_.empty() : limit != 0 && readers_.size() > limit;
  };
  const std::size_t slice = kKeysPerTrim + std::exchange(keys_added_, 0);
  for (std::size_t done = 0; has_excess(); ++done) {
    if (done == slice) return engine_.wake_soon();
    if (next_to_trim_ == readers_.end()) next_to_trim_ = readers_.begin();
    release(next_to_trim_, std::nullopt);
  }
}

template <class WriteKeys>
void Tracking::send(Session& client, WriteKeys write_keys) noexcept {
  Dispatcher& dispatcher = engine_.dispatcher();
  const std::optional<SessionId> redirect = client.tracking->redirect;
  Session* target = &client;
  if (redirect) {
    const auto found = engine_.sessions().find(*redirect);
    target = found != engine_.sessions().end() && !found->second->closing ? found->second : nullptr;
  }

  if (target == nullptr) {
    client.tracking->redirect_broken = true;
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
  } else if (redirect && target->is_subscribed()) {
    dispatcher.push(*target, [&](ReplyWriter& out) {
      out.push(3);
      out.bulk("message");
      out.bulk("__redis__:invalidate");
      write_keys(out);
    });
  }
}

void Tracking::send_drop_all(Session& client) noexcept {
  send(client, [](ReplyWriter& out) { out.null(); });
}

}  // namespace inlay::detail
