#pragma once

// The stream family's rows, a function for each file. `add_stream_commands` calls them all.

#include "server/core/command_table.hpp"
#include "storage/types/stream/stream.hpp"

namespace inlay::detail {

void add_stream_commands(CommandTable& table);
void add_stream_read_commands(CommandTable& table);
void add_stream_group_commands(CommandTable& table);
void add_stream_pending_commands(CommandTable& table);
void add_stream_idempotence_commands(CommandTable& table);
void add_stream_info_commands(CommandTable& table);

}  // namespace inlay::detail
