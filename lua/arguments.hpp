#pragma once

// How a command's words reach a script or a function.

#include "lua/script_backend.hpp"

struct lua_State;

namespace inlay::lua {

void push_array(lua_State* state, Args words);

// Sets KEYS and ARGV.
void set_argument_globals(lua_State* state, Args keys, Args arguments);

// Lets go of their tables. After its first use it allocates nothing, and so cannot raise.
void clear_argument_globals(lua_State* state);

}  // namespace inlay::lua
