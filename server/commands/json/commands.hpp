#pragma once

// The commands for JSON documents.

#include "server/core/command_table.hpp"
#include "storage/types/json/json_document.hpp"

namespace inlay::detail {

void add_json_commands(CommandTable& table);
// Those that change no key.
void add_json_read_commands(CommandTable& table);
// Those that change a number, a boolean or a string.
void add_json_scalar_commands(CommandTable& table);
void add_json_array_commands(CommandTable& table);

}  // namespace inlay::detail
