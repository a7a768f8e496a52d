#pragma once

// The commands for lists.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_list_commands(CommandTable& table);

}  // namespace inlay::detail
