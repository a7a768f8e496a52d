#pragma once

// How a command's args reach a script or a function.

#include "lua/script_backend.hpp"

struct lua_State;

namespace inlay::lua {

void push_array(lua_State* state, Args args);

// Sets KEYS and ARGV.
void set_argument_globals(lua_State* state, Args keys, Args arguments);

// Releases the tables of KEYS and ARGV. After its first use it allocates nothing, and so cannot
// raise.
void clear_argument_globals(lua_State* state);

}  // namespace inlay::lua
