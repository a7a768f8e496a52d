#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "server/core/call.hpp"
#include "server/core/key_map.hpp"
#include "server/core/owned_args.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {

// MULTI, EXEC and WATCH: each client's queue of commands, and who watches which key.
class Transactions final : public Feature {
 public:
  struct Queued {
    const RegisteredCommand* command;
    OwnedArgs args;
  };

  Transactions(Engine& engine, AccessControl& access) : Feature(engine), access_(access) {}
  static void add_commands(CommandTable& table);

  void begin(Session& client);
  // The client must be `queueing` for these two.
  const std::vector<Queued>& queue_of(const Session& client) const {
    return states_.find(client)->queue;
  }
  void exec(Call& call);

  void watch(Session& client, std::string_view key);
  void unwatch(Session& client) noexcept;
  bool is_watching(const Session& client) const;

  bool divert(Call& call) override;
  void key_changed(DbIndex db, std::string_view key, KeyChange change) override;
  void command_refused(Session& client, const RegisteredCommand* command) noexcept override;
  void database_replaced(DbIndex db, const Database* successor) override;
  // Drops the queue and the watches.
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  void info(InfoSection section, InfoReport& report) override;

 private:
  struct State {
    std::vector<Queued> queue;
    bool refused = false;  // A command could not be queued.
    bool running = false;
    std::vector<KeyName> watched;
    bool watched_key_changed = false;
  };

  // Of one key. A change looks only at those who have not seen one, so it never visits a client
  // twice.
  struct Watchers {
    std::set<State*> unaware;
    std::set<State*> aware;
  };

  void run_queued(const Call& exec, const Queued& queued);

  AccessControl& access_;
  SessionSlot<State> states_{*this};
  KeyMap<Watchers> watchers_;
  std::size_t watcher_count_ = 0;
};

}  // namespace inlay::detail
