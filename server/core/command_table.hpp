#pragma once

#include <array>
#include <deque>
#include <forward_list>
#include <span>
#include <string>
#include <string_view>

#include "server/config/config.hpp"
#include "server/core/command.hpp"

namespace inlay::detail {

// Every command, by name. It never changes once built, so servers and threads may share one.
class CommandTable {
 public:
  // Changes a row to what it was in an older release.
  using Backdate = void (*)(RegisteredCommand& command, Release release);

  CommandTable() = default;
  // One server's own table, under its `redis-version` and `rename-command`. Every row of `usual` is
  // there and keeps its id. Throws ConfigError.
  CommandTable(const CommandTable& usual, const Config& config, Backdate backdate);
  CommandTable(const CommandTable&) = delete;
  CommandTable& operator=(const CommandTable&) = delete;

  void add(Group group, std::span<const Command> rows);

  // Subcommands too, in the order of their ids.
  const std::deque<RegisteredCommand>& all() const { return commands_; }

  // By "name" or "parent|child", in any letter case, however it was renamed; null if unknown.
  const RegisteredCommand* named(std::string_view name) const;

  // The command or subcommand that `args`, which is not empty, asks for; null if unknown.
  const RegisteredCommand* find(Args args) const;
  // The error for arguments that `find` did not know.
  std::string unknown_error(Args args) const;

 private:
  const RegisteredCommand* find_top(std::string_view name) const;
  void add_to_index(RegisteredCommand& command);
  void rename(const CommandRename& rule);

  std::deque<RegisteredCommand> commands_;
  std::array<RegisteredCommand*, 1024> index_{};
  std::size_t longest_name_ = 0;
  const CommandTable* usual_ = nullptr;
  Release release_ = Release::newest;
  std::forward_list<std::string> new_names_;
};

}  // namespace inlay::detail
