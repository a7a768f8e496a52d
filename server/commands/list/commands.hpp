#pragma once

// The commands for lists.

#include "server/core/command_table.hpp"
#include "storage/types/list/list.hpp"

namespace inlay::detail {

void add_list_commands(CommandTable& table);
// The list commands that take items from an end, with their blocking forms.
void add_list_pop_commands(CommandTable& table);

}  // namespace inlay::detail
