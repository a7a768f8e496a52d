#pragma once

// The commands for sets.

#include "server/core/command_table.hpp"
#include "storage/types/set/set.hpp"

namespace inlay::detail {

void add_set_commands(CommandTable& table);
// Intersection, union and difference of sets.
void add_set_algebra_commands(CommandTable& table);

// Writes every member, as a set. Null stands for an empty one.
void reply_members(Call& call, const Set* set);

}  // namespace inlay::detail
