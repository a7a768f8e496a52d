#include "tests/server/commands/manual.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "server/api/assembly.hpp"
#include "server/commands/server/left_out.hpp"
#include "server/core/command_table.hpp"

namespace inlay::test {
namespace {

using detail::Command;
using detail::Group;
using detail::RegisteredCommand;

constexpr std::string_view kIntroduction = R"(# Commands

<!-- Generated from the command table. To update it, run in the build's tests folder:
     INLAY_UPDATE_DOCS=1 ./commands_tests --gtest_filter='CommandManual.*' -->

Inlay has the commands of a standalone Redis 8.8, with the same options, replies and error texts.
This page lists [how it differs](#differences-from-redis), [what is left out](#left-out), and then
every command. `Since` is the Redis version that brought the command.

## Differences from Redis

- Where Redis promises no order, as for the members of a set or the keys of a SCAN, the order differs.
- HELP subcommands have their own wording.
- A reply larger than `max-reply-size`, or a failed allocation, fails that command with an error.
- `maxmemory` counts the data and the empty server, but not client buffers or Lua, which have limits
  of their own. The same data takes a different amount than in Redis.
- Idle times, for OBJECT IDLETIME and eviction, start again from zero after about half a year.

| Command | Difference |
|---|---|
)";

constexpr std::string_view kLeftOut = R"(
## Left out

Modules other than JSON and Bloom filters, and vector sets. The vector set commands get
`ERR unknown command`, as SENTINEL does on any server but [a sentinel](topologies.md).
The commands below are known to COMMAND and ACL, and fail with an ordinary error unless it says
otherwise. None closes the connection.

| Command | Answer |
|---|---|
)";

constexpr std::pair<Group, std::string_view> kSections[] = {
    {Group::generic, "Keys"},
    {Group::string, "Strings"},
    {Group::bitmap, "Bitmaps"},
    {Group::hyperloglog, "HyperLogLog"},
    {Group::list, "Lists"},
    {Group::set, "Sets"},
    {Group::hash, "Hashes"},
    {Group::sorted_set, "Sorted sets"},
    {Group::geo, "Geo"},
    {Group::stream, "Streams"},
    {Group::array, "Arrays"},
    {Group::json, "JSON"},
    {Group::bloom, "Bloom filters"},
    {Group::pubsub, "Pub/sub"},
    {Group::transactions, "Transactions"},
    {Group::scripting, "Scripting"},
    {Group::connection, "Connection"},
    {Group::cluster, "Cluster"},
    {Group::server, "Server"},
};

std::string title_of(const Command& command) {
  std::string title = detail::to_upper(command.name);
  std::ranges::replace(title, '|', ' ');
  return title;
}

std::string cell(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '|' ? "\\|" : std::string(1, c);
  return escaped;
}

std::vector<const RegisteredCommand*> commands_by_name() {
  std::vector<const RegisteredCommand*> commands;
  for (const auto& command : detail::standard_registry().commands.all())
    commands.push_back(&command);
  std::ranges::sort(commands, {}, [](const Command* command) { return title_of(*command); });
  return commands;
}

}  // namespace

bool is_left_out(const Command& command) {
  return std::ranges::count(detail::left_out_commands(), command.name, &Command::name) > 0;
}

std::string command_manual() {
  const std::vector<const RegisteredCommand*> commands = commands_by_name();
  std::string text(kIntroduction);
  for (const RegisteredCommand* command : commands) {
    if (command->differs.empty()) continue;
    text += fmt::format("| `{}` | {} |\n", title_of(*command), cell(command->differs));
  }

  text += kLeftOut;
  for (const RegisteredCommand* command : commands) {
    if (!is_left_out(*command) || command->parent != nullptr) continue;
    text += fmt::format("| `{}` | {} |\n", title_of(*command), cell(command->summary));
  }

  for (const auto& [group, title] : kSections) {
    text += fmt::format("\n## {}\n\n| Command | What it does | Since |\n|---|---|---|\n", title);
    for (const RegisteredCommand* command : commands) {
      if (command->group != group || command->run == nullptr || is_left_out(*command)) continue;
      text += fmt::format("| `{}{}{}` | {} | {} |\n", title_of(*command),
                          command->syntax.empty() ? "" : " ", cell(command->syntax),
                          cell(command->summary), command->since);
    }
  }
  return text;
}

}  // namespace inlay::test
