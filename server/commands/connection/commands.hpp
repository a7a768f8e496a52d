#pragma once

// The commands about connections.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_session_commands(CommandTable& table);
void add_client_commands(CommandTable& table);

inline void add_connection_commands(CommandTable& table) {
  add_session_commands(table);
  add_client_commands(table);
}

}  // namespace inlay::detail
