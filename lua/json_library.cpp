#include <array>
#include <new>

#include "lua/json.hpp"
#include "lua/libraries.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// A table from `cjson.new` has settings of its own in an upvalue.
JsonSettings& settings_of(lua_State* state) {
  void* own = lua_touserdata(state, lua_upvalueindex(1));
  return own != nullptr ? *static_cast<JsonSettings*>(own) : Vm::of(state).libraries().json;
}

void check_one_argument(lua_State* state) {
  luaL_argcheck(state, lua_gettop(state) == 1, 1, "expected 1 argument");
}

int encode(lua_State* state) {
  check_one_argument(state);
  encode_json(state, 1, settings_of(state));
  return 1;
}

int decode(lua_State* state) {
  check_one_argument(state);
  decode_json(state, check_view(state, 1), settings_of(state));
  return 1;
}

// A setting's function updates the values that it is passed, and returns the current values.
JsonSettings& begin_setting(lua_State* state, int count) {
  luaL_argcheck(state, lua_gettop(state) <= count, count + 1, "found too many arguments");
  lua_settop(state, count);
  return settings_of(state);
}

void update_integer(lua_State* state, int index, int& setting, int least, int most) {
  if (!lua_isnil(state, index)) {
    const int value = luaL_checkint(state, index);
    if (value < least || value > most) {
      luaL_argerror(state, 1,
                    lua_pushfstring(state, "expected integer between %d and %d", least, most));
    }
    setting = value;
  }
  lua_pushinteger(state, setting);
}

void update_switch(lua_State* state, int index, int& setting, bool takes_null = false) {
  const std::array<const char*, 4> names{"off", "on", takes_null ? "null" : nullptr, nullptr};
  if (lua_isboolean(state, index)) {
    setting = lua_toboolean(state, index);
  } else if (!lua_isnil(state, index)) {
    setting = luaL_checkoption(state, index, nullptr, names.data());
  }
  setting == JsonSettings::kAsNull ? push(state, "null") : lua_pushboolean(state, setting);
}

template <int JsonSettings::* kSetting, int kMost = INT32_MAX>
int positive_setting(lua_State* state) {
  update_integer(state, 1, begin_setting(state, 1).*kSetting, 1, kMost);
  return 1;
}

template <int JsonSettings::* kSetting, bool kTakesNull = false>
int switch_setting(lua_State* state) {
  update_switch(state, 1, begin_setting(state, 1).*kSetting, kTakesNull);
  return 1;
}

int encode_sparse_array(lua_State* state) {
  JsonSettings& settings = begin_setting(state, 3);
  update_switch(state, 1, settings.encode_sparse_as_object);
  update_integer(state, 2, settings.encode_sparse_ratio, 0, INT32_MAX);
  update_integer(state, 3, settings.encode_sparse_safe, 0, INT32_MAX);
  return 3;
}

int new_library(lua_State* state);

constexpr luaL_Reg kFunctions[] = {
    {"encode", guarded<encode>},
    {"decode", guarded<decode>},
    {"new", new_library},
    {"encode_sparse_array", encode_sparse_array},
    {"encode_max_depth", positive_setting<&JsonSettings::encode_max_depth>},
    {"decode_max_depth", positive_setting<&JsonSettings::decode_max_depth>},
    {"encode_number_precision", positive_setting<&JsonSettings::encode_number_precision, 14>},
    {"encode_keep_buffer", switch_setting<&JsonSettings::encode_keep_buffer>},
    {"encode_invalid_numbers", switch_setting<&JsonSettings::encode_invalid_numbers, true>},
    {"decode_invalid_numbers", switch_setting<&JsonSettings::decode_invalid_numbers>},
    {"decode_array_with_array_mt", switch_setting<&JsonSettings::decode_marks_arrays>},
};

// Replaces the value on top by a library that has it as its upvalue.
void make_library(lua_State* state) {
  lua_newtable(state);
  for (const luaL_Reg& function : kFunctions) {
    lua_pushvalue(state, -2);
    lua_pushcclosure(state, function.func, 1);
    lua_setfield(state, -2, function.name);
  }
  lua_pushlightuserdata(state, nullptr);
  lua_setfield(state, -2, "null");
  push(state, "cjson");
  lua_setfield(state, -2, "_NAME");
  push(state, "2.1.0");
  lua_setfield(state, -2, "_VERSION");
  lua_replace(state, -2);
}

int new_library(lua_State* state) {
  new (lua_newuserdata(state, sizeof(JsonSettings))) JsonSettings();
  make_library(state);
  return 1;
}

}  // namespace

void push_json_library(lua_State* state) {
  lua_pushboolean(state, 1);
  wrap_in_table(state, Slot::json_array_mark);
  make_read_only(state);
  store(state, Slot::json_array_metatable);

  lua_pushnil(state);
  make_library(state);
}

}  // namespace inlay::lua
