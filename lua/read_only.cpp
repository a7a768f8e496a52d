#include "lua/read_only.hpp"

#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

constexpr const char* kReadOnly = "Attempt to modify a readonly table";

int refuse_write(lua_State* state) { fail(state, kReadOnly); }

int refuse_read(lua_State* state) {
  if (lua_isstring(state, 2) == 0) {
    fail(state, "Second argument to luaProtectedTableError must be a string or number");
  }
  fail(state, "Script attempted to access nonexistent global variable '%s'",
       lua_tostring(state, 2));
}

// A proxy's metatable is known by its first element, a value that no script can make.
void push_mark(lua_State* state) { lua_pushlightuserdata(state, &Vm::of(state)); }

// Pushes the metatable of the value at `index` if that is a proxy.
bool push_proxy_metatable(lua_State* state, int index) {
  if (lua_getmetatable(state, index) == 0) return false;
  lua_rawgeti(state, -1, 1);
  const bool is_proxy = lua_touserdata(state, -1) == &Vm::of(state);
  lua_pop(state, is_proxy ? 1 : 2);
  return is_proxy;
}

}  // namespace

void make_read_only(lua_State* state) {
  lua_newtable(state);
  lua_createtable(state, 1, 3);
  push_mark(state);
  lua_rawseti(state, -2, 1);
  lua_pushvalue(state, -3);
  lua_setfield(state, -2, "__index");
  lua_pushcfunction(state, refuse_write);
  lua_setfield(state, -2, "__newindex");
  lua_pushboolean(state, 0);
  lua_setfield(state, -2, "__metatable");
  lua_setmetatable(state, -2);
  lua_replace(state, -2);
}

void refuse_missing_fields(lua_State* state) {
  lua_createtable(state, 0, 1);
  lua_pushcfunction(state, refuse_read);
  lua_setfield(state, -2, "__index");
  lua_setmetatable(state, -2);
}

void mask_metatable(lua_State* state) {
  lua_getmetatable(state, -2);
  lua_createtable(state, 0, 1);
  lua_pushvalue(state, -3);
  lua_setfield(state, -2, "__index");
  make_read_only(state);
  lua_setfield(state, -2, "__metatable");
  lua_pop(state, 2);
}

void unwrap_proxy(lua_State* state, int index) {
  if (!push_proxy_metatable(state, index)) return;
  lua_getfield(state, -1, "__index");
  lua_replace(state, index < 0 ? index - 2 : index);
  lua_pop(state, 1);
}

void check_writable(lua_State* state, int index) {
  if (!push_proxy_metatable(state, index)) return;
  push(state, kReadOnly);
  raise(state);
}

}  // namespace inlay::lua
