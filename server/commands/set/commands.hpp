#pragma once

// The commands for sets.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_set_commands(CommandTable& table);

}  // namespace inlay::detail
