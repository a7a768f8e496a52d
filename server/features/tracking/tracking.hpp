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

struct TrackingSettings {
  std::int64_t tracking_table_max_keys = 1000000;
};

// Tells clients when keys that they may have cached change. Keys are known by name alone, whatever
// their database. If it runs out of memory for a key, it tells the client to flush its whole cache,
// so a cache is never left stale.
class Tracking final : public Feature {
 public:
  explicit Tracking(Engine& engine) : Feature(engine) {}
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  // Turns it on, or changes the options and adds prefixes.
  void enable(Session& client, const TrackingOptions& options, Args prefixes);
  // Null while tracking is off.
  TrackingState* state_of(const Session& client) const { return states_.find(client); }
  // What CLIENT GETREDIR returns: -1 while tracking is off, and 0 without a redirection.
  std::int64_t redirect_id(const Session& client) const;
  std::size_t key_count() const { return readers_.size(); }

  void command_ran(const Call& call) noexcept override;
  void unit_ended(Session* client) noexcept override;
  void key_changed(DbIndex db, std::string_view key, KeyChange kind) override;
  void flushed(std::optional<DbIndex> db) noexcept override;
  void tick() override;
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  void info(InfoSection section, InfoReport& report) override;

 private:
  // For each key, the sorted ids of the clients that read it. Ids of clients that have stopped
  // tracking are removed lazily.
  using Readers = std::map<std::string, std::vector<SessionId>, std::less<>>;
  struct Broadcast {
    std::set<Session*> listeners;
    // The keys changed since the last message, each with its writer if only one client changed it.
    std::map<std::string, std::optional<SessionId>, std::less<>> changes;
    bool lost_changes = false;
  };

  void track_key(SessionId reader, std::string_view key);
  void invalidate(Readers::iterator key, std::optional<SessionId> writer) noexcept;
  void set_in_use(bool in_use) noexcept;
  void send_changes(Broadcast& broadcast) noexcept;
  void trim() noexcept;
  void free_flushed_readers(std::size_t count) noexcept;
  Session* find(SessionId id) const;
  template <class WriteKeys>
  void send(Session& client, WriteKeys write_keys) noexcept;
  void invalidate_all(Session& client) noexcept;

  SessionSlot<TrackingState> states_{*this};
  bool has_changes_ = false;
  std::map<SessionId, Session*> clients_;
  Readers readers_;
  Readers flushed_readers_;                          // They are freed in slices.
  Readers::iterator next_to_trim_ = readers_.end();  // Cycles through the keys.
  std::size_t item_count_ = 0;
  std::size_t keys_added_ = 0;  // Since the last trim.
  std::map<std::string, Broadcast, std::less<>> broadcasts_;
};

}  // namespace inlay::detail
