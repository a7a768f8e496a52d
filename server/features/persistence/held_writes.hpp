#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {

// A running snapshot must save a value before it changes. For a large value that would hold up
// every client, so the write is postponed instead, while the value is saved in slices.
// Used under the command lock.
class HeldWrites {
 public:
  HeldWrites(Engine& engine, Blocking& blocking, Transactions& transactions)
      : engine_(engine), blocking_(blocking), transactions_(transactions) {}

  // True if it has postponed the command.
  bool hold(const Call& call);
  bool holds(const Session& client) const;
  // Saves one slice for the first write that is held, or runs it. Only between commands.
  void advance() noexcept;
  bool empty() const { return held_.empty(); }
  // Runs the client's write now, whatever that has to save. False if it cannot.
  bool run_now(Session& client) noexcept;
  void forget(const Session& client) noexcept;

 private:
  struct Held {
    Session* client;
    std::string key;
  };

  // Null unless the snapshot needs more than a slice for this key.
  Entry* slow_entry(DbIndex db, std::string_view key) const;
  std::optional<std::string_view> slow_key(DbIndex db, const Command& command, Args args) const;

  Engine& engine_;
  Blocking& blocking_;
  Transactions& transactions_;
  std::list<Held> held_;
};

}  // namespace inlay::detail
