#include "lua/arguments.hpp"

#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// Beyond this, checking an old table costs more than making a new one.
constexpr std::size_t kMostReused = 8;

struct Global {
  Slot name;
  Slot table;
};
constexpr Global kKeys{Slot::keys, Slot::keys_table};
constexpr Global kArgv{Slot::argv, Slot::argv_table};

void fill(lua_State* state, Args args) {
  int index = 0;
  for (const std::string_view arg : args) {
    push(state, arg);
    lua_rawseti(state, -2, ++index);
  }
}

// Pops the value.
void assign(lua_State* state, Global global) {
  push(state, Slot::globals);
  push(state, global.name);
  lua_pushvalue(state, -3);
  lua_rawset(state, -3);
  lua_pop(state, 1);
  store(state, global.table);
}

// Making and collecting two tables is much of the cost of a short script. So the previous run's
// table is refilled, and is reused if it then holds nothing else. May leave values on the stack.
bool refill(lua_State* state, Global global, Args args) {
  if (args.size() > kMostReused) return false;
  push(state, global.table);
  if (!lua_istable(state, -1) || lua_getmetatable(state, -1) != 0) return false;
  fill(state, args);
  std::size_t count = 0;
  for (lua_pushnil(state); lua_next(state, -2) != 0; lua_pop(state, 1)) {
    if (++count > args.size()) return false;
  }
  return true;
}

void set(lua_State* state, Global global, Args args) {
  if (refill(state, global, args)) return;
  push_array(state, args);
  assign(state, global);
}

}  // namespace

void push_array(lua_State* state, Args args) {
  lua_createtable(state, static_cast<int>(args.size()), 0);
  fill(state, args);
}

void set_argument_globals(lua_State* state, Args keys, Args arguments) {
  const int top = lua_gettop(state);
  set(state, kKeys, keys);
  set(state, kArgv, arguments);
  lua_settop(state, top);
}

void clear_argument_globals(lua_State* state) {
  for (const Global global : {kKeys, kArgv}) {
    lua_pushboolean(state, 0);
    assign(state, global);
  }
}

}  // namespace inlay::lua
