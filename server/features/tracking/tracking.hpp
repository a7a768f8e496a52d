#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

enum class TrackingMode : std::uint8_t { every_read, opt_in, opt_out, broadcast };

struct TrackingOptions {
  TrackingMode mode = TrackingMode::every_read;
  std::optional<SessionId> redirect;
  bool no_loop = false;
};

struct TrackingState : TrackingOptions {
  bool caching = false;  // CLIENT CACHING has made an exception for the next command.
  bool redirect_broken = false;
  std::set<std::string, std::less<>> prefixes;
};

// As clients are told of a redirection: -1 while tracking is off, and 0 if there is none.
inline std::int64_t redirect_number(const Session& client) {
  if (!client.tracking) return -1;
  return static_cast<std::int64_t>(client.tracking->redirect.value_or(SessionId{0}));
}

// Tells clients when keys that they may have cached change. Keys are known by name alone, whatever
// their database. Where it cannot remember a key, it tells the client to drop everything, so a
// cache is never left stale. Used under the command lock.
class Tracking {
 public:
  explicit Tracking(Engine& engine) : engine_(engine) {}

  // Turns it on, or changes the options and adds prefixes.
  void enable(Session& client, const TrackingOptions& options, Args prefixes);
  void forget(Session& client) noexcept;

  // After a read-only command of a client that has `tracking`, its scripts' too.
  void keys_read(Session& client, const RegisteredCommand& command, Args args) noexcept;
  // The dispatcher's `current` is who changed it, unless the server did so on its own account.
  void key_changed(std::string_view key, bool by_client) noexcept {
    if (in_use_) invalidate(key, by_client);
  }
  void flushed() noexcept;
  // After each top-level command, and with null after each tick.
  void command_finished(Session* client) noexcept {
    if (in_use_) catch_up(client);
  }

  std::size_t client_count() const { return clients_.size(); }
  std::size_t key_count() const { return readers_.size(); }
  std::size_t item_count() const { return item_count_; }
  std::size_t prefix_count() const { return broadcasts_.size(); }

 private:
  // Sorted. Those that have stopped tracking are dropped when they are next met.
  using Readers = std::map<std::string, std::vector<SessionId>, std::less<>>;
  struct Broadcast {
    std::set<Session*> listeners;
    // Since the last message: each key with its author, if it had one alone.
    std::map<std::string, std::optional<SessionId>, std::less<>> changes;
    bool lost_changes = false;
  };

  void remember(SessionId reader, std::string_view key);
  [[gnu::noinline]] void invalidate(std::string_view key, bool by_client) noexcept;
  void release(Readers::iterator key, std::optional<SessionId> author) noexcept;
  void catch_up(Session* client) noexcept;
  void send_changes(Broadcast& broadcast) noexcept;
  void trim() noexcept;
  Session* find(SessionId id) const;
  template <class WriteKeys>
  void send(Session& client, WriteKeys write_keys) noexcept;
  void send_drop_all(Session& client) noexcept;

  Engine& engine_;
  bool in_use_ = false;
  bool has_changes_ = false;
  std::map<SessionId, Session*> clients_;
  Readers readers_;
  Readers::iterator next_to_trim_ = readers_.end();  // Goes round, so that each key has its turn.
  std::size_t item_count_ = 0;
  std::size_t keys_added_ = 0;  // Since the last trim.
  std::map<std::string, Broadcast, std::less<>> broadcasts_;
};

}  // namespace inlay::detail
