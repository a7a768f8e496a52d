#include "client/store/commands.hpp"

#include <array>
#include <cstdint>
#include <string>

#include "inlay/error.hpp"

namespace inlay::detail {
namespace {

struct StatefulCommand {
  std::string_view name;
  std::string_view subcommand{};
};

constexpr StatefulCommand kStateful[] = {
    {"asking"},
    {"auth"},
    {"discard"},
    {"exec"},
    {"hello"},
    {"monitor"},
    {"multi"},
    {"psubscribe"},
    {"psync"},
    {"punsubscribe"},
    {"quit"},
    {"readonly"},
    {"readwrite"},
    {"replconf"},
    {"reset"},
    {"select"},
    {"ssubscribe"},
    {"subscribe"},
    {"sunsubscribe"},
    {"sync"},
    {"unsubscribe"},
    {"unwatch"},
    {"wait"},
    {"waitaof"},
    {"watch"},
    {"client", "caching"},
    {"client", "capa"},
    {"client", "import-source"},
    {"client", "no-evict"},
    {"client", "no-touch"},
    {"client", "reply"},
    {"client", "setinfo"},
    {"client", "setname"},
    {"client", "tracking"},
    {"script", "debug"},
};

// The same for both cases of a letter.
constexpr std::uint32_t initial_bit(std::string_view name) { return 1U << (name[0] & 31); }

// For each length of name, the initials in the table. Most commands are cleared by this alone.
constexpr auto kInitials = [] {
  std::array<std::uint32_t, 16> initials{};
  for (const StatefulCommand& command : kStateful) {
    initials.at(command.name.size()) |= initial_bit(command.name);
  }
  return initials;
}();

bool may_be_stateful(std::string_view name) {
  return !name.empty() && name.size() < kInitials.size() &&
         (kInitials[name.size()] & initial_bit(name)) != 0;
}

[[gnu::noinline]] void refuse_if_stateful(Args args) {
  for (const auto& [name, subcommand] : kStateful) {
    if (!is_keyword(args[0], name)) continue;
    if (!subcommand.empty() && (args.size() < 2 || !is_keyword(args[1], subcommand))) continue;
    throw UsageError(to_upper(name) + (subcommand.empty() ? "" : " ") + to_upper(subcommand) +
                     " needs a connection of its own, and a Store's calls share theirs; run it on "
                     "a Client from connect()");
  }
}

}  // namespace

void check_pooled_call(Args args) {
  if (args.empty()) throw UsageError("a command needs a name");
  if (may_be_stateful(args[0])) refuse_if_stateful(args);
}

void check_pooled_pipeline(std::span<const Args> commands) {
  bool in_transaction = false;
  for (const Args& args : commands) {
    const auto is = [&](std::string_view name) { return is_keyword(args[0], name); };
    if (in_transaction ? is("exec") || is("discard") : is("multi")) {
      in_transaction = !in_transaction;
    } else if (&args == commands.data() || !(is("wait") || is("waitaof"))) {
      check_pooled_call(args);
    }
  }
  if (in_transaction) {
    throw UsageError(
        "a MULTI in a Store's pipeline needs its EXEC there too; for a longer transaction, use a "
        "Client from connect()");
  }
}

}  // namespace inlay::detail
