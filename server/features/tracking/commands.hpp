#pragma once

#include "server/core/command_table.hpp"

namespace inlay::detail {

// The subcommands of CLIENT for caching on the client's side. CLIENT itself must be there already.
void add_client_tracking_commands(CommandTable& table);

}  // namespace inlay::detail
