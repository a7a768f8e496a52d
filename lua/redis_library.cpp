#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "lua/libraries.hpp"
#include "lua/vm.hpp"
#include "protocol/seventeen_digits.hpp"
#include "protocol/sha1.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

constexpr std::size_t kStepsPerCommand = 256;
// The backend may buffer the lines until the script ends, so their number is limited.
constexpr std::size_t kMostLogLines = 10'000;
constexpr std::size_t kLongestMessage = 1024;
constexpr int kToAof = 1;
constexpr int kToReplicas = 2;

// Unlike `tostring`, this keeps every digit.
std::string_view number_arg(double value, std::vector<detail::NumberText>& texts) {
  if (value == 0) return "0";
  if (std::isnan(value)) return std::signbit(value) ? "-nan" : "nan";
  return texts.emplace_back(value);
}

// Collects a command's arguments from the stack. Returns an error text if they are invalid.
const char* gather_args(lua_State* state, Scratch& scratch) {
  const int count = lua_gettop(state);
  if (count == 0) return "ERR Please specify at least one argument for this redis lib call";
  scratch.args.clear();
  scratch.numbers.clear();
  // The args point into `numbers`, so it must not move.
  scratch.numbers.reserve(static_cast<std::size_t>(count));
  for (int i = 1; i <= count; ++i) {
    switch (lua_type(state, i)) {
      case LUA_TSTRING: scratch.args.push_back(to_view(state, i)); break;
      case LUA_TNUMBER:
        if (const double value = lua_tonumber(state, i);
            (value != std::trunc(value) || std::abs(value) >= 1e17) &&
            Vm::of(state).backend().prints_17_digits()) {
          push(state, detail::SeventeenDigits(value).view());
          lua_replace(state, i);
          scratch.args.push_back(to_view(state, i));
          break;
        }
        scratch.args.push_back(number_arg(lua_tonumber(state, i), scratch.numbers));
        break;
      default: return "ERR Lua redis lib command arguments must be strings or integers";
    }
  }
  return nullptr;
}

int push_error_reply(lua_State* state, std::string_view text) {
  push(state, text);
  wrap_in_table(state, Slot::err);
  return 1;
}

// Changes the error table on top, if it holds a refusal. In Redis 6 those start with the place of
// the call.
void reword_for_redis_6(lua_State* state) {
  constexpr std::pair<std::string_view, const char*> kRefusals[] = {
      {kErrUnknownCommand, "Unknown Redis command called from Lua script"},
      {kErrWrongArity, "Wrong number of args calling Redis command From Lua script"},
      {kErrNotFromScript, "This Redis command is not allowed from scripts"},
  };
  push_field(state, Slot::err);
  const std::string_view error = to_view(state, -1);
  lua_pop(state, 1);
  lua_Debug caller;
  if (lua_getstack(state, 1, &caller) == 0 || lua_getinfo(state, "Sl", &caller) == 0) return;
  for (const auto& [text, old_text] : kRefusals) {
    if (error != text) continue;
    push(state, Slot::err);
    lua_pushfstring(state, "%s: %d: %s", caller.source, caller.currentline, old_text);
    return lua_rawset(state, -3);
  }
}

template <bool kRaises>
int call(lua_State* state) {
  Vm& vm = Vm::of(state);
  vm.charge(state, kStepsPerCommand);
  Scratch& scratch = vm.scratch();
  if (const char* error = gather_args(state, scratch)) {
    if (kRaises) fail_with_reply(state, error);
    return push_error_reply(state, error);
  }
  scratch.reply.reset(vm.run().protocol, vm.limits().memory);
  vm.backend().call(scratch.args, scratch.reply);
  lua_settop(state, 0);
  scratch.reply.push_value(state);
  if (!scratch.reply.is_error()) return 1;
  if (vm.backend().has_redis_6_errors()) reword_for_redis_6(state);
  if (kRaises) raise(state);
  return 1;
}

int acl_check_cmd(lua_State* state) {
  Vm& vm = Vm::of(state);
  if (const char* error = gather_args(state, vm.scratch())) fail_with_reply(state, error);
  const Permission permission = vm.backend().check_permission(vm.scratch().args);
  if (permission == Permission::unknown_command) {
    fail_with_reply(state, "ERR Invalid command passed to redis.acl_check_cmd()");
  }
  if (permission == Permission::wrong_arity) {
    fail_with_reply(state, "ERR Wrong number of args for redis.acl_check_cmd()");
  }
  lua_pushboolean(state, permission == Permission::granted ? 1 : 0);
  return 1;
}

bool takes_one_string(lua_State* state) {
  if (lua_gettop(state) == 1 && lua_type(state, 1) == LUA_TSTRING) return true;
  push_error_reply(state, "ERR wrong number or type of arguments");
  return false;
}

int status_reply(lua_State* state) {
  if (takes_one_string(state)) wrap_in_table(state, Slot::ok);
  return 1;
}

// The first of several words is the error's code.
int error_reply(lua_State* state) {
  if (!takes_one_string(state)) return 1;
  std::string_view message = detail::up_to_nul(to_view(state, 1));
  if (message.starts_with('-')) message.remove_prefix(1);
  const std::size_t space = message.find(' ');
  if (space == std::string_view::npos) {
    push(state, "ERR ");
  } else {
    push(state, message.substr(0, space + 1));
    message.remove_prefix(space + 1);
  }
  message.remove_prefix(std::min(message.find_first_not_of("\r\n"), message.size()));
  push(state, message.substr(0, message.find_last_not_of("\r\n") + 1));
  lua_concat(state, 2);
  wrap_in_table(state, Slot::err);
  return 1;
}

int sha1hex(lua_State* state) {
  if (lua_gettop(state) != 1) fail_with_reply(state, "ERR wrong number of arguments");
  const std::string_view bytes = to_view(state, 1);
  Vm::of(state).charge(state, bytes.size());
  push(state, detail::Sha1::of(bytes).view());
  return 1;
}

int setresp(lua_State* state) {
  if (lua_gettop(state) != 1) fail_with_reply(state, "ERR redis.setresp() requires one argument.");
  const std::int64_t version = truncate(lua_tonumber(state, 1));
  if (version != 2 && version != 3) fail_with_reply(state, "ERR RESP version must be 2 or 3.");
  Vm::of(state).run().protocol = static_cast<detail::Protocol>(version);
  return 0;
}

int set_repl(lua_State* state) {
  if (lua_gettop(state) != 1) fail_with_reply(state, "ERR redis.set_repl() requires one argument.");
  const std::int64_t targets = truncate(lua_tonumber(state, 1));
  if ((targets & ~(kToAof | kToReplicas)) != 0) {
    fail_with_reply(
        state, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  Vm::of(state).backend().set_logging_of_writes((targets & kToAof) != 0);
  return 0;
}

int log(lua_State* state) {
  const int count = lua_gettop(state);
  if (count < 2) fail_with_reply(state, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(state, 1) == 0) {
    fail_with_reply(state, "ERR First argument must be a number (log level).");
  }
  const std::int64_t level = truncate(lua_tonumber(state, 1));
  if (level < 0 || level > static_cast<int>(LogLevel::warning)) {
    fail_with_reply(state, "ERR Invalid log level.");
  }

  Vm& vm = Vm::of(state);
  if (++vm.run().log_lines > kMostLogLines) {
    if (vm.run().log_lines == kMostLogLines + 1) {
      vm.backend().log(LogLevel::warning, "A script has logged too much; the rest is left out");
    }
    return 0;
  }
  std::string& message = vm.scratch().text;
  message.clear();
  for (int i = 2; i <= count && message.size() < kLongestMessage; ++i) {
    if (lua_isstring(state, i) == 0) continue;
    if (i > 2) message += ' ';
    message += to_view(state, i).substr(0, kLongestMessage - message.size());
  }
  vm.backend().log(static_cast<LogLevel>(level), message);
  return 0;
}

template <bool kValue>
int answer(lua_State* state) {
  lua_pushboolean(state, kValue ? 1 : 0);
  return 1;
}

int ignore(lua_State* /*state*/) { return 0; }

void add_constant(lua_State* state, const char* name, int value) {
  lua_pushinteger(state, value);
  lua_setfield(state, -2, name);
}

// A byte for each part: "8.4.0" is 0x080400.
int version_number(std::string_view version) {
  int number = 0;
  for (int i = 0; i < 3; ++i) {
    int part = 0;
    const char* end = std::from_chars(version.data(), version.data() + version.size(), part).ptr;
    version.remove_prefix(std::min<std::size_t>(end - version.data() + 1, version.size()));
    number = number << 8 | part;
  }
  return number;
}

void push_common_part(lua_State* state, std::string_view redis_version) {
  lua_newtable(state);
  add_functions(state, {{"log", guarded<log>}});
  int level = 0;
  for (const char* name : {"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"}) {
    add_constant(state, name, level++);
  }
  add_constant(state, "REDIS_VERSION_NUM", version_number(redis_version));
  push(state, redis_version);
  lua_setfield(state, -2, "REDIS_VERSION");
}

}  // namespace

void push_redis_library(lua_State* state, std::string_view redis_version) {
  push_common_part(state, redis_version);
  add_functions(state, {{"call", guarded<call<true>>},
                        {"pcall", guarded<call<false>>},
                        {"acl_check_cmd", guarded<acl_check_cmd>},
                        {"error_reply", error_reply},
                        {"status_reply", status_reply},
                        {"sha1hex", sha1hex},
                        {"setresp", setresp},
                        {"set_repl", guarded<set_repl>}});
  add_constant(state, "REPL_NONE", 0);
  add_constant(state, "REPL_AOF", kToAof);
  add_constant(state, "REPL_SLAVE", kToReplicas);
  add_constant(state, "REPL_REPLICA", kToReplicas);
  add_constant(state, "REPL_ALL", kToAof | kToReplicas);
  if (Vm::of(state).dialect() == Dialect::scripts) {
    // Effects are always what is logged, and there is never a debugger.
    add_functions(
        state,
        {{"replicate_commands", answer<true>}, {"breakpoint", answer<false>}, {"debug", ignore}});
  }
}

void push_redis_loading_library(lua_State* state, std::string_view redis_version) {
  push_common_part(state, redis_version);
  add_functions(state, {{"register_function", guarded<register_function>}});
}

}  // namespace inlay::lua
