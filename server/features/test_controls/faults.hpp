#pragma once

#include <optional>
#include <vector>

#include "inlay/testing.hpp"
#include "server/core/command.hpp"
#include "server/core/session.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {

// Whether a command is one that client libraries send to set up a connection.
enum class Phase : bool { handshake, work };

// The injected faults that have yet to be used up.
class Faults {
 public:
  Faults(const CommandTable& commands, const Transactions& transactions)
      : commands_(commands), transactions_(transactions) {}

  // Throws CommandError if the fault could never fire.
  void add(Fault fault);
  void clear() { faults_.clear(); }
  const std::vector<Fault>& all() const { return faults_; }

  // Counts the command against each fault that matches, up to the first that fires.
  std::optional<Fault> fire(const Session& session, const RegisteredCommand& command, Args args,
                            Phase phase);

 private:
  const CommandTable& commands_;
  const Transactions& transactions_;
  std::vector<Fault> faults_;
};

}  // namespace inlay::detail
