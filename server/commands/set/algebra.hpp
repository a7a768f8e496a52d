#pragma once

#include "server/core/command_table.hpp"

namespace inlay::detail {

class Set;

// Intersection, union and difference of sets.
void add_set_algebra_commands(CommandTable& table);

// Writes every member, as a set. Null stands for an empty one.
void reply_members(Call& call, const Set* set);

}  // namespace inlay::detail
