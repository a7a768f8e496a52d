#pragma once

#include "server/core/command_table.hpp"

namespace inlay::detail {

class Hash;

// The hash commands that take a FIELDS clause: those about deadlines, and HGETDEL.
void add_field_expiry_commands(CommandTable& table);

// Writes an array of these fields' values. Null stands for an empty hash.
void reply_values(Call& call, const Hash* hash, Args names);

}  // namespace inlay::detail
