#include <algorithm>

#include "lua/characters.hpp"
#include "lua/libraries.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// Registrations are held outside Lua's memory, and their names are compared one by one.
constexpr std::size_t kMaxFunctions = 10'000;

// The strings belong to values on the stack.
struct Request {
  std::optional<std::string_view> name;
  std::optional<std::string_view> description;
  ScriptFlags flags;
  int callback = 0;  // A stack index.
};

// A number is converted in a copy, which stays on the stack.
std::string_view push_text(lua_State* state, int index, std::string_view error) {
  if (lua_isstring(state, index) == 0) fail_with_reply(state, error);
  luaL_checkstack(state, LUA_MINSTACK, "too many arguments");
  lua_pushvalue(state, index);
  return to_view(state, -1);
}

ScriptFlags read_flags(lua_State* state, int table) {
  if (!lua_istable(state, table)) {
    fail_with_reply(state,
                    "ERR flags argument to redis.register_function must be a table representing "
                    "function flags");
  }
  ScriptFlags flags;
  std::string& name = Vm::of(state).scratch().text;
  for (int i = 1;; ++i) {
    lua_rawgeti(state, table, i);
    if (lua_isnil(state, -1)) return flags;
    const std::string_view given = to_view(state, -1);
    name = detail::to_lower(given);
    if (!flags.add(name)) fail_with_reply(state, "ERR unknown flag given");
    lua_pop(state, 1);
  }
}

void read_named_argument(lua_State* state, int key, int value, Request& request) {
  const std::string_view name = push_text(
      state, key, "ERR named argument key given to redis.register_function is not a string");
  if (detail::is_keyword(name, "function_name")) {
    request.name =
        push_text(state, value,
                  "ERR function_name argument given to redis.register_function must be a string");
  } else if (detail::is_keyword(name, "description")) {
    request.description = push_text(
        state, value, "ERR description argument given to redis.register_function must be a string");
  } else if (detail::is_keyword(name, "callback")) {
    if (!lua_isfunction(state, value)) {
      fail_with_reply(state,
                      "ERR callback argument given to redis.register_function must be a function");
    }
    request.callback = value;
  } else if (detail::is_keyword(name, "flags")) {
    request.flags = read_flags(state, value);
  } else {
    fail_with_reply(state, "ERR unknown argument given to redis.register_function");
  }
}

Request read_named_arguments(lua_State* state) {
  if (!lua_istable(state, 1)) {
    fail_with_reply(state,
                    "ERR calling redis.register_function with a single argument is only applicable "
                    "to Lua table (representing named arguments).");
  }
  Request request;
  for (lua_pushnil(state); lua_next(state, 1) != 0;) {
    const int value = lua_gettop(state);
    read_named_argument(state, value - 1, value, request);
    lua_pushvalue(state, value - 1);
  }
  if (!request.name) {
    fail_with_reply(state, "ERR redis.register_function must get a function name argument");
  }
  if (request.callback == 0) {
    fail_with_reply(state, "ERR redis.register_function must get a callback argument");
  }
  return request;
}

Request read_request(lua_State* state) {
  if (lua_gettop(state) == 1) return read_named_arguments(state);
  if (lua_gettop(state) != 2) {
    fail_with_reply(state, "ERR wrong number of arguments to redis.register_function");
  }
  const std::string_view name =
      push_text(state, 1, "ERR first argument to redis.register_function must be a string");
  if (!lua_isfunction(state, 2)) {
    fail_with_reply(state, "ERR second argument to redis.register_function must be a function");
  }
  return {.name = name, .callback = 2};
}

// Calls nothing that can raise a Lua error, so it may hold objects with destructors.
void add(std::vector<Registration>& registrations, const Request& request, Vm& vm, int reference) {
  Function function(vm, reference);
  registrations.push_back({std::string(*request.name),
                           std::optional<std::string>(request.description), request.flags,
                           std::move(function)});
}

}  // namespace

bool is_valid_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; });
}

int register_function(lua_State* state) {
  Vm& vm = Vm::of(state);
  std::vector<Registration>* registrations = vm.run().registrations;
  if (registrations == nullptr) {
    fail_with_reply(state,
                    "ERR redis.register_function can only be called on FUNCTION LOAD command");
  }
  const Request request = read_request(state);
  if (!is_valid_name(*request.name)) fail_with_reply(state, kInvalidName);
  if (registrations->size() == kMaxFunctions) {
    fail_with_reply(state, "ERR Too many functions in the library");
  }
  for (const Registration& other : *registrations) {
    if (detail::is_keyword(other.name, *request.name)) {
      fail_with_reply(state, "ERR Function already exists in the library");
    }
  }
  vm.run().registered_bytes += request.name->size() + request.description.value_or("").size();
  if (vm.run().registered_bytes > vm.limits().memory) fail_for_memory(state);
  lua_pushvalue(state, request.callback);
  add(*registrations, request, vm, luaL_ref(state, LUA_REGISTRYINDEX));
  return 0;
}

}  // namespace inlay::lua
