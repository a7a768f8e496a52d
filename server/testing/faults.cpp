#include "server/testing/faults.hpp"

#include <algorithm>
#include <utility>

#include "server/engine/command_table.hpp"
#include "server/engine/errors.hpp"
#include "server/engine/glob.hpp"

namespace inlay::detail {
namespace {

bool matches(const Fault& fault, const Session& session, const RegisteredCommand& command,
             Args args) {
  if (!fault.client.empty() && fault.client != session.name) return false;
  if (!fault.command.empty() && fault.command != command.name &&
      (command.parent == nullptr || fault.command != command.parent->name)) {
    return false;
  }
  if (fault.key.empty()) return true;
  return command.accepts(args.size()) &&
         std::ranges::any_of(keys_of(command, args), [&](KeyUse key) {
           return !key.flags.any(kNotKey) && glob_matches(fault.key, args[key.index]);
         });
}

}  // namespace

void Faults::add(Fault fault) {
  if (fault.kind == Fault::Kind::error && fault.text.empty())
    fail("ERR an error fault needs a text");
  if (fault.delay.count() < 0) fail("ERR a delay cannot be negative");
  if (fault.times == 0U) fail("ERR a fault must fire at least once");
  if (!fault.command.empty()) {
    std::ranges::replace(fault.command, ' ', '|');
    const RegisteredCommand* command = CommandTable::instance().named(fault.command);
    if (command == nullptr) fail("ERR unknown command '" + fault.command + "'");
    fault.command = command->name;
  }
  faults_.push_back(std::move(fault));
}

std::optional<Fault> Faults::fire(const Session& session, const RegisteredCommand& command,
                                  Args args) {
  for (auto fault = faults_.begin(); fault != faults_.end(); ++fault) {
    if (!matches(*fault, session, command, args)) continue;
    if (fault->after > 0) {
      --fault->after;
      continue;
    }
    Fault fired = *fault;
    if (fault->times && --*fault->times == 0) faults_.erase(fault);
    return fired;
  }
  return std::nullopt;
}

}  // namespace inlay::detail
