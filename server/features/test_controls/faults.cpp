#include "server/features/test_controls/faults.hpp"

#include <algorithm>
#include <utility>

#include "server/core/categories.hpp"
#include "server/core/command_table.hpp"
#include "server/core/errors.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {
namespace {

bool names_command(const Fault& fault, const RegisteredCommand& command) {
  return fault.command == command.name ||
         (command.parent != nullptr && fault.command == command.parent->name);
}

bool is_in_category(const Fault& fault, const RegisteredCommand& command) {
  if (!fault.command.starts_with('@')) return false;
  const std::string_view name = std::string_view(fault.command).substr(1);
  return is_keyword(name, "all") || command.acl.any(find_category(name).value_or(Categories{}));
}

bool covers(const Fault& fault, const RegisteredCommand& command) {
  return fault.command.empty() || names_command(fault, command) || is_in_category(fault, command);
}

bool has_key(const Fault& fault, const RegisteredCommand& command, Args args) {
  return command.accepts(args.size()) &&
         std::ranges::any_of(keys_of(command, args), [&](KeyUse key) {
           return !key.flags.any(kNotKey) && glob_matches(fault.key, args[key.index]);
         });
}

bool matches(const Fault& fault, const RegisteredCommand& command, Args args) {
  return covers(fault, command) && (fault.key.empty() || has_key(fault, command, args));
}

// How many times the fault matches this command. For EXEC, the queued commands count too.
std::uint64_t count_matches(const Fault& fault, const Transactions& transactions, const Call& call,
                            Phase phase) {
  const Session& session = call.session().client();
  const RegisteredCommand& command = call.command();
  const Args args = call.args();
  if (fault.in_script != (call.origin() == Origin::script)) return 0;
  if (!fault.client.empty() && fault.client != session.name) return 0;
  if (fault.in_script) return matches(fault, command, args) ? 1 : 0;
  if (phase == Phase::handshake && !names_command(fault, command)) return 0;

  const bool is_exec = session.queueing && command.name == "exec";
  if (is_exec && names_command(fault, command) && !fault.key.empty()) {
    const auto uses_key = [&](const Transactions::Queued& queued) {
      return has_key(fault, *queued.command, queued.args.view());
    };
    return std::ranges::any_of(transactions.queue_of(session), uses_key) ? 1 : 0;
  }

  std::uint64_t count = matches(fault, command, args) ? 1 : 0;
  if (!acts_on_reply(fault.kind)) return count;
  // Before EXEC, the transaction's writes have not happened.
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

void check_options(const Fault& fault) {
  using enum Fault::Kind;
  if (fault.kind == error && fault.text.empty()) fail("ERR an error fault needs a text");
  if (fault.delay < Millis(0) || fault.jitter < Millis(0)) fail("ERR a delay cannot be negative");
  if (fault.jitter > Millis(0) && fault.kind != delay && fault.kind != delay_reply) {
    fail("ERR only a delay can have jitter");
  }
  if (fault.bytes > 0 && fault.kind != cut_reply) fail("ERR only a cut reply has a count of bytes");
  if (fault.times == 0U) fail("ERR a fault must fire at least once");
  if (!(fault.probability > 0 && fault.probability <= 1)) {
    fail("ERR a probability must be above 0 and at most 1");
  }
  if (fault.in_script && fault.kind != error && !acts_on_reply(fault.kind)) {
    fail("ERR nothing interrupts a script, so a fault in one is an error or acts on its reply");
  }
  if (std::ranges::any_of(fault.client, [](char c) { return c < '!' || c > '~'; })) {
    fail("ERR no client can have the name '" + fault.client + "'");
  }
}

// Also gives a command's name the table's spelling.
void check_command(Fault& fault, const CommandTable& commands) {
  if (fault.command.empty()) return;
  if (!fault.command.starts_with('@')) {
    std::ranges::replace(fault.command, ' ', '|');
    const RegisteredCommand* command = commands.named(fault.command);
    if (command == nullptr) fail("ERR unknown command '" + fault.command + "'");
    fault.command = command->name;
    if (command->flags.any(kNeverHeld)) fail("ERR faults do not apply to INLAY");
  }
  const auto covers_one = [&](auto condition) {
    return std::ranges::any_of(commands.all(), [&](const RegisteredCommand& command) {
      return covers(fault, command) && condition(command);
    });
  };
  if (!covers_one([](const RegisteredCommand&) { return true; })) {
    fail("ERR unknown category '" + fault.command + "'");
  }
  if (!fault.key.empty() && !covers_one(can_have_keys)) {
    fail("ERR '" + fault.command + "' has no keys, so the fault would never fire");
  }
  const auto is_scriptable = [](const RegisteredCommand& command) {
    return command.subcommands.empty() && !command.flags.any(kNoScript);
  };
  if (fault.in_script && !covers_one(is_scriptable)) {
    fail("ERR a script cannot call '" + fault.command + "', so the fault would never fire");
  }
}

}  // namespace

FaultId Faults::add(Fault fault) {
  check_options(fault);
  check_command(fault, engine_.commands());
  if (!fault.seed && (fault.probability < 1 || fault.jitter > Millis(0))) {
    fault.seed = engine_.random().below(INT32_MAX);
  }
  fault.id = static_cast<FaultId>(first_id_ + hits_.size());
  const Random random(fault.seed.value_or(0));
  hits_.push_back(0);
  return armed_.emplace_back(Armed{std::move(fault), random}).fault.id;
}

bool Faults::remove(FaultId id) {
  require_known(id);
  return std::erase_if(armed_, [&](const Armed& armed) { return armed.fault.id == id; }) > 0;
}

void Faults::reset() {
  clear();
  first_id_ += hits_.size();
  hits_.clear();
}

std::vector<Fault> Faults::all() const {
  std::vector<Fault> faults;
  faults.reserve(armed_.size());
  for (const Armed& armed : armed_) faults.push_back(armed.fault);
  return faults;
}

void Faults::require_known(FaultId id) const {
  if (!knows(id)) fail("ERR no fault has the id " + std::to_string(static_cast<std::int64_t>(id)));
}

std::uint64_t Faults::hits(FaultId id) const {
  require_known(id);
  return hits_[position_of(id)];
}

std::optional<Fault> Faults::fire(const Call& call, Phase phase, bool reply_is_hit) {
  for (auto armed = armed_.begin(); armed != armed_.end(); ++armed) {
    Fault& fault = armed->fault;
    if (reply_is_hit && acts_on_reply(fault.kind)) continue;
    const std::uint64_t count = count_matches(fault, call.feature<Transactions>(), call, phase);
    const std::uint64_t passed = std::min(count, fault.after);
    fault.after -= passed;
    if (passed == count || armed->random.fraction() >= fault.probability) continue;
    Fault fired = fault;
    const Millis jitter(armed->random.below(static_cast<std::uint64_t>(fault.jitter.count()) + 1));
    fired.delay += std::min(jitter, Millis::max() - fired.delay);
    ++hits_[position_of(fault.id)];
    if (fault.times && --*fault.times == 0) armed_.erase(armed);
    return fired;
  }
  return std::nullopt;
}

}  // namespace inlay::detail
