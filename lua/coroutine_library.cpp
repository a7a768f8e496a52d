#include "lua/libraries.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// Each coroutine counts its own instructions, so many short ones might never reach a hook.
constexpr std::size_t kStepsPerResume = 64;

// The status that prevents a resume, or null if the coroutine can be resumed.
const char* unresumable_status(lua_State* state, lua_State* coroutine) {
  if (coroutine == state) return "running";
  if (lua_status(coroutine) == LUA_YIELD) return nullptr;
  if (lua_status(coroutine) != 0) return "dead";
  lua_Debug frame;
  if (lua_getstack(coroutine, 0, &frame) != 0) return "normal";
  return lua_gettop(coroutine) == 0 ? "dead" : nullptr;
}

// Replaces the top `count` values by the results and returns their number, or pushes an error.
std::optional<int> transfer(lua_State* state, lua_State* coroutine, int count) {
  Vm& vm = Vm::of(state);
  vm.charge(state, kStepsPerResume);
  if (const char* status = unresumable_status(state, coroutine)) {
    lua_pushfstring(state, "cannot resume %s coroutine", status);
    return std::nullopt;
  }
  const int status = vm.resume(state, coroutine, count);
  vm.raise_if_stopped(state);
  if (status != 0 && status != LUA_YIELD) {
    lua_xmove(coroutine, state, 1);
    return std::nullopt;
  }
  const int results = lua_gettop(coroutine);
  if (lua_checkstack(state, results + 1) == 0) fail(state, "too many results to resume");
  lua_xmove(coroutine, state, results);
  return results;
}

int resume(lua_State* state) {
  lua_State* coroutine = lua_tothread(state, 1);
  luaL_argcheck(state, coroutine != nullptr, 1, "coroutine expected");
  const std::optional<int> results = transfer(state, coroutine, lua_gettop(state) - 1);
  const int count = results.value_or(1) + 1;
  lua_pushboolean(state, results ? 1 : 0);
  lua_insert(state, -count);
  return count;
}

int resume_wrapped(lua_State* state) {
  lua_State* coroutine = lua_tothread(state, lua_upvalueindex(1));
  if (const auto results = transfer(state, coroutine, lua_gettop(state))) return *results;
  if (lua_isstring(state, -1) != 0) {
    luaL_where(state, 1);
    lua_insert(state, -2);
    lua_concat(state, 2);
  }
  raise(state);
}

// The upvalue is Lua's `create`, run in this frame so that its errors name `wrap`.
int wrap(lua_State* state) {
  lua_tocfunction(state, lua_upvalueindex(1))(state);
  lua_pushcclosure(state, resume_wrapped, 1);
  return 1;
}

}  // namespace

void harden_coroutine_library(lua_State* state) {
  add_functions(state, {{"resume", resume}});
  lua_getfield(state, -1, "create");
  lua_pushcclosure(state, wrap, 1);
  lua_setfield(state, -2, "wrap");
}

}  // namespace inlay::lua
