#pragma once

// The commands for strings, and for the bitmaps and HyperLogLogs that are kept in them.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_whole_string_commands(CommandTable& table);
void add_string_edit_commands(CommandTable& table);
void add_increx_command(CommandTable& table);
void add_lcs_commands(CommandTable& table);
void add_bitmap_commands(CommandTable& table);
void add_hyperloglog_commands(CommandTable& table);

inline void add_string_commands(CommandTable& table) {
  add_whole_string_commands(table);
  add_string_edit_commands(table);
  add_increx_command(table);
  add_lcs_commands(table);
  add_bitmap_commands(table);
  add_hyperloglog_commands(table);
}

}  // namespace inlay::detail
