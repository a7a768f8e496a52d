// A table's length can be billions with a few dozen elements, and sorting is quadratic at worst, so
// these loops must be able to stop.

#include <algorithm>

#include "lua/libraries.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// Up to this size, even a quadratic sort is over at once.
constexpr int kShortSort = 1000;

int check_length(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  return static_cast<int>(std::min<std::size_t>(lua_objlen(state, 1), INT32_MAX - 1));
}

void move_element(lua_State* state, Vm& vm, int from, int to) {
  vm.charge(state);
  lua_rawgeti(state, 1, from);
  lua_rawseti(state, 1, to);
}

int insert(lua_State* state) {
  const int end = check_length(state) + 1;
  const int count = lua_gettop(state);
  if (count != 2 && count != 3) fail(state, "wrong number of arguments to 'insert'");
  const int position = count == 3 ? luaL_checkint(state, 2) : end;
  check_writable(state, 1);
  Vm& vm = Vm::of(state);
  for (int i = end; i > position; --i) move_element(state, vm, i - 1, i);
  lua_rawseti(state, 1, position);
  return 0;
}

int remove(lua_State* state) {
  const int last = check_length(state);
  const int position = luaL_optint(state, 2, last);
  if (position < 1 || position > last) return 0;
  lua_rawgeti(state, 1, position);
  Vm& vm = Vm::of(state);
  for (int i = position; i < last; ++i) move_element(state, vm, i + 1, i);
  lua_pushnil(state);
  lua_rawseti(state, 1, last);
  return 1;
}

// Calls the function in slot 2 on the top two values, and keeps its result unless that is nil.
bool visit(lua_State* state) {
  Vm::of(state).charge(state);
  lua_pushvalue(state, 2);
  lua_insert(state, -3);
  lua_call(state, 2, 1);
  if (!lua_isnil(state, -1)) return true;
  lua_pop(state, 1);
  return false;
}

int for_each(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  luaL_checktype(state, 2, LUA_TFUNCTION);
  unwrap_proxy(state, 1);
  for (lua_pushnil(state); lua_next(state, 1) != 0;) {
    lua_pushvalue(state, -2);
    lua_insert(state, -2);
    if (visit(state)) return 1;
  }
  return 0;
}

int for_each_index(lua_State* state) {
  const int last = check_length(state);
  luaL_checktype(state, 2, LUA_TFUNCTION);
  for (int i = 1; i <= last; ++i) {
    lua_pushinteger(state, i);
    lua_rawgeti(state, 1, i);
    if (visit(state)) return 1;
  }
  return 0;
}

// The upvalue is the script's comparator, or nil for `<`.
int charged_comparator(lua_State* state) {
  Vm::of(state).charge(state);
  if (lua_isnil(state, lua_upvalueindex(1))) {
    lua_pushboolean(state, lua_lessthan(state, 1, 2));
  } else {
    lua_pushvalue(state, lua_upvalueindex(1));
    lua_insert(state, 1);
    lua_call(state, 2, 1);
  }
  return 1;
}

// The upvalue is Lua's own sort, which decides the order of equal elements.
int sort(lua_State* state) {
  const int length = check_length(state);
  Vm::of(state).charge(state, static_cast<std::size_t>(length));
  lua_settop(state, 2);
  // A comparator written in Lua triggers the hook itself.
  if (lua_iscfunction(state, 2) != 0 || (lua_isnil(state, 2) && length > kShortSort)) {
    lua_pushcclosure(state, charged_comparator, 1);
  }
  return lua_tocfunction(state, lua_upvalueindex(1))(state);
}

}  // namespace

void harden_table_library(lua_State* state) {
  add_functions(state, {{"foreach", for_each},
                        {"foreachi", for_each_index},
                        {"insert", insert},
                        {"remove", remove}});
  lua_getfield(state, -1, "sort");
  lua_pushcclosure(state, sort, 1);
  lua_setfield(state, -2, "sort");
}

}  // namespace inlay::lua
