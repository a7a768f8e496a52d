#pragma once

// The commands for sorted sets, and for the geospatial indexes that are kept in them.

#include "server/core/command_table.hpp"

namespace inlay::detail {

void add_sorted_set_commands(CommandTable& table);
void add_geo_commands(CommandTable& table);

}  // namespace inlay::detail
