#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <map>
#include <vector>

#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/core/key_map.hpp"

namespace inlay::detail {

struct WaitQueue {
  std::list<Session*> sessions;
  bool ready = false;
};

// Why a session is waiting, and the command to run when it is over.
struct Wait {
  struct Place {
    KeyMap<WaitQueue>::iterator queue;
    std::list<Session*>::iterator position;
  };

  OwnedArgs args;
  bool postponed = false;  // It has not run yet.
  bool blocked_again = false;
  ValueType type = ValueType::list;
  bool wake_on_loss = false;
  void (*on_timeout)(Call&) = nullptr;
  std::vector<Place> places;
  PreciseTime timeout_at = PreciseTime::max();
  // For the timeout, or for a retry before it.
  std::optional<std::multimap<PreciseTime, Session*>::iterator> deadline;
};

// The clients that wait, for keys or for their turn. Those on one key are served first come, first
// served. Used under the command lock.
class Blocking {
 public:
  explicit Blocking(Engine& engine) : engine_(engine) {}

  void block(Session& session, Args args, const WaitFor& wait);
  // Holds a command that has not run, until `resume`.
  void postpone(Session& session, Args args);
  // Runs a waiting session's command again, now. Only between commands, as from a tick.
  void resume(Session& session) noexcept;
  // Ends a blocked session's wait as its timeout would, or with an error.
  void time_out(Session& session) noexcept;
  void interrupt(Session& session, void (*write_error)(Call&)) noexcept;
  // Ends the wait without a reply.
  void forget(Session& session) noexcept;

  void key_changed(DbIndex db, std::string_view key) {
    if (!queues_.empty()) mark_ready(db, key);
  }
  void database_changed(DbIndex db);
  // Retries the waiters of the keys that have changed.
  void serve() noexcept {
    if (!ready_.empty()) serve_ready();
  }
  // Times out those that are due, and asks for the next alarm.
  void tick() noexcept;
  // After the clock has gone back by `span`: every waiter keeps the time that it had left.
  void clock_went_back(Micros span) noexcept;

  std::size_t waiting_count() const { return waiting_count_; }
  std::size_t with_timeout_count() const { return deadlines_.size(); }
  const KeyMap<WaitQueue>& queues() const { return queues_; }

 private:
  void set_deadline(Session& session, std::optional<Millis> retry_in);
  void end_wait(Session& session) noexcept;
  [[gnu::noinline]] void mark_ready(DbIndex db, std::string_view key);
  void serve_ready() noexcept;
  void serve_key(const KeyName& name);

  Engine& engine_;
  KeyMap<WaitQueue> queues_;
  std::multimap<PreciseTime, Session*> deadlines_;
  std::list<KeyName> ready_;
  std::size_t waiting_count_ = 0;
  bool serving_ = false;
};

}  // namespace inlay::detail
