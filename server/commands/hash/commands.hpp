#pragma once

// The commands for hashes.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_hash_commands(CommandTable& table);

}  // namespace inlay::detail
