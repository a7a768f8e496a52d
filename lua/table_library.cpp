// A table's length can be billions with a few dozen elements, and sorting is quadratic at worst, so
// these loops must be able to stop.

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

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

// Whether all the elements are of this type, and equal ones cannot be told apart. Then every way to
// sort them gives the same result.
bool has_only(lua_State* state, int length, int type) {
  for (int i = 1; i <= length; ++i) {
    lua_rawgeti(state, 1, i);
    const bool is_same_type = lua_type(state, -1) == type;
    const double number = is_same_type && type == LUA_TNUMBER ? lua_tonumber(state, -1) : 1;
    lua_pop(state, 1);
    if (!is_same_type || std::isnan(number) || (number == 0 && std::signbit(number))) return false;
  }
  return true;
}

// Pushes memory that Lua owns, so that an error may abandon it.
template <class T>
std::span<T> push_scratch(lua_State* state, int length) {
  const auto count = static_cast<std::size_t>(length);
  return {static_cast<T*>(lua_newuserdata(state, count * sizeof(T))), count};
}

void sort_numbers(lua_State* state, int length) {
  const std::span<double> numbers = push_scratch<double>(state, length);
  for (int i = 0; i < length; ++i) {
    lua_rawgeti(state, 1, i + 1);
    numbers[i] = lua_tonumber(state, -1);
    lua_pop(state, 1);
  }
  Vm& vm = Vm::of(state);
  std::ranges::sort(numbers, [&](double a, double b) {
    vm.charge(state);
    return a < b;
  });
  for (int i = 0; i < length; ++i) {
    lua_pushnumber(state, numbers[i]);
    lua_rawseti(state, 1, i + 1);
  }
}

// In the C locale, Lua orders strings by their bytes.
void sort_strings(lua_State* state, int length) {
  struct Item {
    std::string_view text;
    int position;
  };
  constexpr std::size_t kBytesPerStep = 1024;
  const std::span<Item> items = push_scratch<Item>(state, length);
  lua_createtable(state, length, 0);
  for (int i = 1; i <= length; ++i) {
    lua_rawgeti(state, 1, i);
    items[i - 1] = {to_view(state, -1), i};
    lua_rawseti(state, -2, i);
  }
  Vm& vm = Vm::of(state);
  std::ranges::sort(items, [&](const Item& a, const Item& b) {
    vm.charge(state, 1 + a.text.size() / kBytesPerStep);
    return a.text < b.text;
  });
  for (int i = 1; i <= length; ++i) {
    lua_rawgeti(state, -1, items[i - 1].position);
    lua_rawseti(state, 1, i);
  }
}

// The upvalue is Lua's own sort, which decides the order of equal elements.
int sort(lua_State* state) {
  const int length = check_length(state);
  Vm::of(state).charge(state, static_cast<std::size_t>(length));
  lua_settop(state, 2);
  const bool is_long_and_plain = lua_isnil(state, 2) && length > kShortSort;
  if (is_long_and_plain && has_only(state, length, LUA_TNUMBER)) {
    sort_numbers(state, length);
    return 0;
  }
  if (is_long_and_plain && has_only(state, length, LUA_TSTRING)) {
    sort_strings(state, length);
    return 0;
  }
  // A comparator written in Lua triggers the hook itself.
  if (lua_iscfunction(state, 2) != 0 || is_long_and_plain) {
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
