#pragma once

// The array family's rows, a function for each file.

#include "server/core/command_table.hpp"
#include "storage/types/array/array.hpp"

namespace inlay::detail {

void add_array_write_commands(CommandTable& table);
void add_array_read_commands(CommandTable& table);
void add_array_search_commands(CommandTable& table);

inline void add_array_commands(CommandTable& table) {
  add_array_write_commands(table);
  add_array_read_commands(table);
  add_array_search_commands(table);
}

}  // namespace inlay::detail
