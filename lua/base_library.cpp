#include <array>

#include "lua/buffer.hpp"
#include "lua/libraries.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

int next(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  lua_settop(state, 2);
  unwrap_proxy(state, 1);
  if (lua_next(state, 1) != 0) return 2;
  lua_pushnil(state);
  return 1;
}

int pairs(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  lua_pushvalue(state, lua_upvalueindex(1));
  lua_pushvalue(state, 1);
  lua_pushnil(state);
  return 3;
}

int raw_get(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  luaL_checkany(state, 2);
  lua_settop(state, 2);
  unwrap_proxy(state, 1);
  lua_rawget(state, 1);
  return 1;
}

int raw_set(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  luaL_checkany(state, 2);
  luaL_checkany(state, 3);
  lua_settop(state, 3);
  check_writable(state, 1);
  lua_rawset(state, 1);
  return 1;
}

// The metatable that makes a library read-only is not the script's to see.
int get_metatable(lua_State* state) {
  luaL_checkany(state, 1);
  lua_settop(state, 1);
  if (lua_getmetatable(state, 1) == 0) {
    lua_pushnil(state);
  } else if (luaL_getmetafield(state, 1, "__metatable") != 0 && lua_toboolean(state, -1) == 0) {
    lua_pushvalue(state, 1);
    unwrap_proxy(state, 1);
    const bool is_proxy = lua_rawequal(state, 1, -1) == 0;
    lua_pop(state, 1);
    if (is_proxy) lua_pushnil(state);
  }
  return 1;
}

int set_metatable(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  const int type = lua_type(state, 2);
  luaL_argcheck(state, type == LUA_TNIL || type == LUA_TTABLE, 2, "nil or table expected");
  check_writable(state, 1);
  if (luaL_getmetafield(state, 1, "__metatable") != 0) {
    fail(state, "cannot change a protected metatable");
  }
  lua_settop(state, 2);
  lua_setmetatable(state, 1);
  return 1;
}

int unpack(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  const std::int64_t first = luaL_optint(state, 2, 1);
  const std::int64_t last = luaL_optint(state, 3, static_cast<int>(lua_objlen(state, 1)));
  if (first > last) return 0;
  const std::int64_t count = last - first + 1;
  if (count > LUAI_MAXCSTACK || lua_checkstack(state, static_cast<int>(count)) == 0) {
    fail(state, "too many results to unpack");
  }
  for (std::int64_t i = first; i <= last; ++i) lua_rawgeti(state, 1, static_cast<int>(i));
  return static_cast<int>(count);
}

// Returns nil and the message on top of the stack.
int failed_load(lua_State* state) {
  lua_pushnil(state);
  lua_insert(state, -2);
  return 2;
}

int load_string(lua_State* state) {
  const std::string_view source = check_view(state, 1);
  const char* chunk_name = luaL_optstring(state, 2, source.data());
  return load_text(state, source, chunk_name) ? 1 : failed_load(state);
}

// Joins the pieces that its argument returns, and stops once they are too long to compile.
int read_pieces(lua_State* state) {
  Buffer source(state);
  while (source.size() <= kMaxSourceSize) {
    Vm::of(state).charge(state);
    lua_pushvalue(state, 1);
    lua_call(state, 0, 1);
    if (!lua_isnil(state, -1) && lua_isstring(state, -1) == 0) {
      // The position is that of the script, which is above `load`.
      luaL_where(state, 2);
      push(state, "reader function must return a string");
      lua_concat(state, 2);
      raise(state);
    }
    const std::string_view piece = to_view(state, -1);
    if (piece.empty()) break;
    source.add(piece);
    lua_pop(state, 1);
  }
  source.push_result();
  return 1;
}

// All the pieces are read before the compiler starts, so that no script runs inside the compiler.
int load_pieces(lua_State* state) {
  const char* chunk_name = luaL_optstring(state, 2, "=(load)");
  luaL_checktype(state, 1, LUA_TFUNCTION);
  lua_pushcfunction(state, read_pieces);
  lua_pushvalue(state, 1);
  const bool was_read = lua_pcall(state, 1, 1, 0) == 0;
  Vm::of(state).raise_if_stopped(state);
  return was_read && load_text(state, to_view(state, -1), chunk_name) ? 1 : failed_load(state);
}

int collect_garbage(lua_State* state) {
  static constexpr std::array<const char*, 8> kNames{"stop", "restart",  "collect",    "count",
                                                     "step", "setpause", "setstepmul", nullptr};
  static constexpr std::array kActions{LUA_GCSTOP, LUA_GCRESTART,  LUA_GCCOLLECT,   LUA_GCCOUNT,
                                       LUA_GCSTEP, LUA_GCSETPAUSE, LUA_GCSETSTEPMUL};
  const int action = kActions[luaL_checkoption(state, 1, "collect", kNames.data())];
  Vm& vm = Vm::of(state);
  if (action == LUA_GCCOUNT) {
    lua_pushnumber(state, static_cast<double>(vm.memory_used()) / 1024);
    return 1;
  }
  if (action != LUA_GCCOLLECT && action != LUA_GCSTEP) vm.collector_was_tuned();
  const int result = lua_gc(state, action, luaL_optint(state, 2, 0));
  vm.charge(state, vm.memory_used());
  action == LUA_GCSTEP ? lua_pushboolean(state, result) : lua_pushinteger(state, result);
  return 1;
}

// Calls the function in slot 2 with what is above it. Slot 1 becomes the status.
bool call_protected(lua_State* state, int handler) {
  Vm& vm = Vm::of(state);
  const bool succeeded = lua_pcall(state, lua_gettop(state) - 2, LUA_MULTRET, handler) == 0;
  vm.raise_if_stopped(state);
  // The results may have filled the stack.
  luaL_checkstack(state, 1, "too many results");
  lua_pushboolean(state, succeeded ? 1 : 0);
  lua_replace(state, 1);
  return succeeded;
}

// As in Redis, an error reply is caught as its text.
int pcall(lua_State* state) {
  if (lua_gettop(state) == 0) lua_pushnil(state);
  lua_pushnil(state);
  lua_insert(state, 1);
  if (!call_protected(state, 0) && lua_istable(state, -1)) {
    push_field(state, Slot::err);
    lua_remove(state, lua_isstring(state, -1) != 0 ? -2 : -1);
  }
  return lua_gettop(state);
}

// A kill or a stack overflow is raised inside the hook, where hooks are disabled. The script's
// error handler is skipped then, because nothing could stop it.
int call_handler_if_safe(lua_State* state) {
  if (const Vm& vm = Vm::of(state); vm.stopped() || vm.c_stack_is_full()) return 1;
  lua_pushvalue(state, lua_upvalueindex(1));
  lua_insert(state, 1);
  lua_call(state, 1, 1);
  return 1;
}

int xpcall(lua_State* state) {
  luaL_checkany(state, 2);
  lua_settop(state, 2);
  if (lua_isfunction(state, 2)) lua_pushcclosure(state, call_handler_if_safe, 1);
  lua_insert(state, 1);
  call_protected(state, 1);
  return lua_gettop(state);
}

}  // namespace

void harden_base_library(lua_State* state) {
  add_functions(state, {{"collectgarbage", collect_garbage},
                        {"getmetatable", get_metatable},
                        {"load", load_pieces},
                        {"loadstring", load_string},
                        {"next", next},
                        {"pcall", pcall},
                        {"rawget", raw_get},
                        {"rawset", raw_set},
                        {"setmetatable", set_metatable},
                        {"unpack", unpack},
                        {"xpcall", xpcall}});
  lua_getfield(state, -1, "next");
  lua_pushcclosure(state, pairs, 1);
  lua_setfield(state, -2, "pairs");
}

}  // namespace inlay::lua
