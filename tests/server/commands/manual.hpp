#pragma once

#include <string>

#include "server/core/command.hpp"

namespace inlay::test {

// The content of docs/commands.md, made from the command table.
std::string command_manual();

// Whether the manual lists it as left out.
bool is_left_out(const detail::Command& command);

}  // namespace inlay::test
