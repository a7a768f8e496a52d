#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "server/core/command.hpp"

namespace inlay::detail {

// Every command, by name. It never changes once built, so servers and threads may share one.
class CommandTable {
 public:
  CommandTable() = default;
  CommandTable(const CommandTable&) = delete;
  CommandTable& operator=(const CommandTable&) = delete;

  void add(Group group, std::span<const Command> rows);

  // Subcommands too, in the order of their ids.
  const std::deque<RegisteredCommand>& all() const { return commands_; }

  // By "name" or "parent|child", in any letter case; null if unknown.
  const RegisteredCommand* named(std::string_view name) const;

  // The command or subcommand that `args`, which is not empty, asks for; null if unknown.
  const RegisteredCommand* find(Args args) const;
  // The error for arguments that `find` did not know.
  std::string unknown_error(Args args) const;

 private:
  const RegisteredCommand* find_top(std::string_view name) const;

  std::deque<RegisteredCommand> commands_;
  std::array<RegisteredCommand*, 1024> index_{};
};

}  // namespace inlay::detail
