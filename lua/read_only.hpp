#pragma once

// A read-only table is an empty proxy whose metatable leads to the real one, which scripts never
// get hold of. Whatever gives a script raw access to a table must use the last two functions.

struct lua_State;

namespace inlay::lua {

// Replaces the table on top of the stack by its proxy.
void make_read_only(lua_State* state);

// Makes the reading of a missing field of the table on top of the stack an error.
void refuse_missing_fields(lua_State* state);

// Makes `getmetatable` answer a read-only `{__index = ...}` for the value below the top of the
// stack, in place of its real metatable. Pops that `__index`.
void mask_metatable(lua_State* state);

// If the value at `index` is a proxy, replaces it by the real table.
void unwrap_proxy(lua_State* state, int index);

// Raises if the value at `index` is a proxy.
void check_writable(lua_State* state, int index);

}  // namespace inlay::lua
