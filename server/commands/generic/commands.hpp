#pragma once

// The commands for keys of any type.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_object_commands(CommandTable& table);
void add_key_commands(CommandTable& table);
void add_expiry_commands(CommandTable& table);
void add_sort_commands(CommandTable& table);
void add_dump_commands(CommandTable& table);
void add_migrate_command(CommandTable& table);

inline void add_generic_commands(CommandTable& table) {
  add_object_commands(table);
  add_key_commands(table);
  add_expiry_commands(table);
  add_sort_commands(table);
  add_dump_commands(table);
  add_migrate_command(table);
}

}  // namespace inlay::detail
