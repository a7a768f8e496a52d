#pragma once

// The commands about the server.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_info_commands(CommandTable& table);
void add_introspection_commands(CommandTable& table);
void add_status_commands(CommandTable& table);
void add_config_commands(CommandTable& table);

inline void add_server_commands(CommandTable& table) {
  add_info_commands(table);
  add_introspection_commands(table);
  add_status_commands(table);
  add_config_commands(table);
}

}  // namespace inlay::detail
