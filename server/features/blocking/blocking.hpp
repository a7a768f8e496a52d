#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <vector>

#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/core/key_map.hpp"
#include "server/core/owned_args.hpp"
#include "server/features/blocking/deferrals.hpp"
#include "server/features/blocking/pause.hpp"

namespace inlay::detail {

struct WaitQueue {
  std::size_t waking_on_loss = 0;  // How many of the sessions have `wake_on_loss`.
  std::list<Session*> sessions;
  bool ready = false;
};

// Why a session is waiting, and the command to run when it is over.
struct Wait {
  struct QueueEntry {
    KeyMap<WaitQueue>::iterator queue;
    std::list<Session*>::iterator position;
  };

  OwnedArgs args;
  bool postponed = false;  // It has not run yet.
  bool blocked_again = false;
  const ValueType* type = nullptr;
  bool wake_on_loss = false;
  void (*on_timeout)(Call&) = nullptr;
  std::vector<QueueEntry> entries;
  PreciseTime timeout_at = PreciseTime::max();
  // For the timeout, or for a retry before it.
  std::optional<std::multimap<PreciseTime, Session*>::iterator> deadline;
};

// Clients that are blocked on keys, or whose command is postponed by a pause, an injected delay or
// long work. Clients blocked on one key are served in the order in which they blocked.
class Blocking final : public Feature {
 public:
  explicit Blocking(Engine& engine) : Feature(engine) {}
  static void add_commands(CommandTable& table);

  Pause& pause() { return pause_; }
  Deferrals& deferrals() { return deferrals_; }
  // Whether the session is blocked in a command such as BLPOP, as opposed to postponed.
  bool is_blocked(const Session& session) const {
    return session.waiting && !wait_of(session).postponed;
  }

  // Holds a command that has not run, until `resume`.
  void postpone(Session& session, Args args);
  // Runs a waiting session's command again, now. Only between commands, as from a tick.
  void resume(Session& session) noexcept;
  // Ends a blocked session's wait as its timeout would, or with an error.
  void time_out(Session& session) noexcept;
  void interrupt(Session& session, void (*write_error)(Call&)) noexcept;
  // Call it after the clock was set back by `span`. Timeouts and a pause keep their remaining time.
  void clock_went_back(Micros span) noexcept;

  bool divert(Call& call) override { return pause_.postpone_if_paused(call); }
  // Retries the waiters of the keys that have changed.
  void between_commands() noexcept override;
  void key_changed(DbIndex db, std::string_view key, KeyChange change) override;
  bool block(const Call& call, const WaitFor& request) override;
  bool defer(const Call& call, const std::function<bool()>& do_slice) override;
  bool run_held_command(Session& session) noexcept override;
  void database_replaced(DbIndex db, const Database* successor) override;
  void detach(Session& session) noexcept override;
  void cancel_wait(Session& session) noexcept override;
  void describe(const Session& session, ClientInfo& info) const override;
  void tick() override;
  void settle() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset() override { pause_.end(); }

 private:
  friend class Pause;

  // The session must be waiting.
  Wait& wait_of(const Session& session) const { return *waits_.find(session); }
  void set_deadline(Session& session, std::optional<Millis> retry_in);
  void serve_key(const KeyName& name);

  SessionSlot<Wait> waits_{*this};
  Pause pause_{engine_, *this};
  Deferrals deferrals_{engine_, *this};
  KeyMap<WaitQueue> queues_;
  std::multimap<PreciseTime, Session*> deadlines_;
  std::list<KeyName> ready_;
  std::size_t waiting_count_ = 0;
  std::size_t keys_waking_on_loss_ = 0;
  bool serving_ = false;
};

}  // namespace inlay::detail
