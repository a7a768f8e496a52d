#pragma once

// The commands for hashes.

#include "server/core/command_table.hpp"
#include "storage/types/hash/hash.hpp"

namespace inlay::detail {

void add_hash_commands(CommandTable& table);
// The hash commands that take a FIELDS clause: those about deadlines, and HGETDEL.
void add_field_expiry_commands(CommandTable& table);

// Writes an array of these fields' values. Null stands for an empty hash.
void reply_values(Call& call, const Hash* hash, Args names);

}  // namespace inlay::detail
