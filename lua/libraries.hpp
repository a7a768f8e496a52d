#pragma once

// The libraries that scripts see. Each `push_` function leaves one new table on the stack.

#include <initializer_list>
#include <lua.hpp>
#include <string_view>

namespace inlay::lua {

enum class Slot : int;

// Builds the read-only globals of a new state.
void open_sandbox(lua_State* state, std::string_view redis_version);

// Switches what `_G` shows: everything, or only what the body of a library may use. Cannot raise.
void show_globals(lua_State* state, Slot globals);

// Adds to the table on top of the stack.
inline void add_functions(lua_State* state, std::initializer_list<luaL_Reg> functions) {
  for (const luaL_Reg& function : functions) {
    lua_pushcfunction(state, function.func);
    lua_setfield(state, -2, function.name);
  }
}

// These replace the functions of Lua's own libraries that are unsafe, in the table on top.
void harden_base_library(lua_State* state);
void harden_coroutine_library(lua_State* state);
void harden_math_library(lua_State* state);
void harden_string_library(lua_State* state);
void harden_table_library(lua_State* state);

void push_bit_library(lua_State* state);
void push_json_library(lua_State* state);
void push_msgpack_library(lua_State* state);
void push_struct_library(lua_State* state);

// `redis` as a running script sees it, and as the body of a library does.
void push_redis_library(lua_State* state, std::string_view redis_version);
void push_redis_loading_library(lua_State* state, std::string_view redis_version);
int register_function(lua_State* state);

}  // namespace inlay::lua
