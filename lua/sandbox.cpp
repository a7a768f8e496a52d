#include <ctime>

#include "lua/libraries.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// Of Lua's base library, only what is named here or replaced by a safe version is let in.
constexpr const char* kSafeGlobals[] = {"_VERSION", "assert", "error",    "gcinfo",   "ipairs",
                                        "rawequal", "select", "tonumber", "tostring", "type"};

int os_clock(lua_State* state) {
  lua_pushnumber(state, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return 1;
}

void open_standard(lua_State* state, lua_CFunction open) {
  lua_pushcfunction(state, open);
  lua_call(state, 0, 1);
}

// Pops a library into the table below it.
void install(lua_State* state, const char* name) {
  make_read_only(state);
  lua_setfield(state, -2, name);
}

// Pops the `redis` library. Valkey also calls it `server`.
void install_redis(lua_State* state) {
  install(state, "redis");
  lua_getfield(state, -1, "redis");
  lua_setfield(state, -2, "server");
}

void push_globals(lua_State* state, std::string_view redis_version) {
  open_standard(state, luaopen_base);
  lua_pop(state, 1);
  lua_newtable(state);
  for (const char* name : kSafeGlobals) {
    lua_getglobal(state, name);
    lua_setfield(state, -2, name);
  }
  harden_base_library(state);

  lua_getglobal(state, "coroutine");
  harden_coroutine_library(state);
  install(state, "coroutine");
  open_standard(state, luaopen_math);
  harden_math_library(state);
  install(state, "math");
  open_standard(state, luaopen_string);
  harden_string_library(state);
  install(state, "string");
  open_standard(state, luaopen_table);
  harden_table_library(state);
  install(state, "table");

  lua_newtable(state);
  add_functions(state, {{"clock", os_clock}});
  install(state, "os");
  push_bit_library(state);
  install(state, "bit");
  push_json_library(state);
  install(state, "cjson");
  push_msgpack_library(state);
  install(state, "cmsgpack");
  push_struct_library(state);
  install(state, "struct");
  push_redis_library(state, redis_version);
  install_redis(state);
}

void push_library_globals(lua_State* state, std::string_view redis_version) {
  lua_newtable(state);
  push_redis_loading_library(state, redis_version);
  refuse_missing_fields(state);
  install_redis(state);
}

// Lua's own libraries were opened into the state's first table of globals. It stays the
// environment of their C functions, and emptying it frees what was not let in.
void empty_first_globals(lua_State* state) {
  for (lua_pushnil(state); lua_next(state, LUA_GLOBALSINDEX) != 0;) {
    lua_pop(state, 1);
    lua_pushvalue(state, -1);
    lua_pushnil(state);
    lua_rawset(state, LUA_GLOBALSINDEX);
  }
}

}  // namespace

void open_sandbox(lua_State* state, std::string_view redis_version) {
  push_globals(state, redis_version);
  const int globals = lua_gettop(state);
  empty_first_globals(state);

  push(state, "");
  lua_getfield(state, globals, "string");
  mask_metatable(state);
  lua_pop(state, 1);

  refuse_missing_fields(state);
  lua_pushvalue(state, globals);
  make_read_only(state);
  lua_pushvalue(state, -1);
  mask_metatable(state);
  lua_pushvalue(state, -1);
  lua_setfield(state, globals, "_G");
  lua_replace(state, LUA_GLOBALSINDEX);
  store(state, Slot::globals);

  if (Vm::of(state).dialect() == Dialect::functions) {
    push_library_globals(state, redis_version);
    refuse_missing_fields(state);
    store(state, Slot::library_globals);
  }
}

void show_globals(lua_State* state, Slot globals) {
  lua_getmetatable(state, LUA_GLOBALSINDEX);
  push(state, globals);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

}  // namespace inlay::lua
