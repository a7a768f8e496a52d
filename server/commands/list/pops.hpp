#pragma once

#include "server/core/command_table.hpp"

namespace inlay::detail {

// The list commands that take items from an end, with their blocking forms.
void add_list_pop_commands(CommandTable& table);

}  // namespace inlay::detail
