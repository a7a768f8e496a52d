#include "server/features/test_controls/faults.hpp"

#include <algorithm>
#include <utility>

#include "server/core/command_table.hpp"
#include "server/core/errors.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {
namespace {

bool names_command(const Fault& fault, const RegisteredCommand& command) {
  return fault.command == command.name ||
         (command.parent != nullptr && fault.command == command.parent->name);
}

bool has_key(const Fault& fault, const RegisteredCommand& command, Args args) {
  return command.accepts(args.size()) &&
         std::ranges::any_of(keys_of(command, args), [&](KeyUse key) {
           return !key.flags.any(kNotKey) && glob_matches(fault.key, args[key.index]);
         });
}

bool matches(const Fault& fault, const RegisteredCommand& command, Args args) {
  return (fault.command.empty() || names_command(fault, command)) &&
         (fault.key.empty() || has_key(fault, command, args));
}

// How many times the fault matches this command. For EXEC, the queued commands count too.
std::uint64_t count_matches(const Fault& fault, const Transactions& transactions,
                            const Session& session, const RegisteredCommand& command, Args args,
                            Phase phase) {
  if (!fault.client.empty() && fault.client != session.name) return 0;
  if (phase == Phase::handshake && !names_command(fault, command)) return 0;

  const bool is_exec = session.queueing && command.name == "exec";
  if (is_exec && names_command(fault, command) && !fault.key.empty()) {
    const auto uses_key = [&](const Transactions::Queued& queued) {
      return has_key(fault, *queued.command, queued.args.view());
    };
    return std::ranges::any_of(transactions.queue_of(session), uses_key) ? 1 : 0;
  }

  std::uint64_t count = matches(fault, command, args) ? 1 : 0;
  if (fault.kind != Fault::Kind::drop_reply) return count;
  // Closing the connection before EXEC would lose the transaction's writes along with the reply.
  if (session.queueing && !command.flags.any(kNotQueued)) return 0;
  if (command.name == "multi" && !names_command(fault, command)) return 0;
  if (is_exec) {
    for (const auto& queued : transactions.queue_of(session)) {
      if (matches(fault, *queued.command, queued.args.view())) ++count;
    }
  }
  return count;
}

bool can_have_keys(const RegisteredCommand& command) {
  const auto finds_keys = [](const KeySpec& spec) {
    return spec.begin != KeySpec::Begin::none && !spec.flags.any(kNotKey);
  };
  return command.name == "exec" || command.find_keys != nullptr ||
         std::ranges::any_of(command.keys, finds_keys) ||
         std::ranges::any_of(command.subcommands, [&](const RegisteredCommand* subcommand) {
           return std::ranges::any_of(subcommand->keys, finds_keys);
         });
}

}  // namespace

void Faults::add(Fault fault) {
  if (fault.kind == Fault::Kind::error && fault.text.empty())
    fail("ERR an error fault needs a text");
  if (fault.delay.count() < 0) fail("ERR a delay cannot be negative");
  if (fault.times == 0U) fail("ERR a fault must fire at least once");
  if (std::ranges::any_of(fault.client, [](char c) { return c < '!' || c > '~'; })) {
    fail("ERR no client can have the name '" + fault.client + "'");
  }
  if (!fault.command.empty()) {
    std::ranges::replace(fault.command, ' ', '|');
    const RegisteredCommand* command = commands_.named(fault.command);
    if (command == nullptr) fail("ERR unknown command '" + fault.command + "'");
    fault.command = command->name;
    if (command->flags.any(kNeverHeld)) fail("ERR faults do not apply to INLAY");
    if (!fault.key.empty() && !can_have_keys(*command)) {
      fail("ERR '" + fault.command + "' has no keys, so the fault would never fire");
    }
  }
  faults_.push_back(std::move(fault));
}

std::optional<Fault> Faults::fire(const Session& session, const RegisteredCommand& command,
                                  Args args, Phase phase) {
  for (auto fault = faults_.begin(); fault != faults_.end(); ++fault) {
    const std::uint64_t count = count_matches(*fault, transactions_, session, command, args, phase);
    const std::uint64_t passed = std::min(count, fault->after);
    fault->after -= passed;
    if (passed == count) continue;
    Fault fired = *fault;
    if (fault->times && --*fault->times == 0) faults_.erase(fault);
    return fired;
  }
  return std::nullopt;
}

}  // namespace inlay::detail
