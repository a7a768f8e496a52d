#pragma once

// The parts of the string family.

#include "server/core/command_table.hpp"

namespace inlay::detail {

// Whole values: GET, SET and their kin.
void add_whole_string_commands(CommandTable& table);
// Counters and ranges.
void add_string_edit_commands(CommandTable& table);
void add_lcs_command(CommandTable& table);

}  // namespace inlay::detail
