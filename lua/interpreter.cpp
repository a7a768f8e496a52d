#include "lua/interpreter.hpp"

#include <fmt/format.h>

#include <new>

#include "lua/arguments.hpp"
#include "lua/libraries.hpp"
#include "lua/script_reply.hpp"
#include "lua/vm.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

// Two functions stay at the bottom of the main thread's stack, so that a run has none to make.
constexpr int kErrorHandler = 1;
constexpr int kRunner = 2;
// Above them, a failed call leaves its error.
constexpr int kError = 3;

// The fields of the table that the error handler makes.
enum FailureField : int { kMessage = 1, kSource, kLine, kFromCommand };

struct Run {
  const Function& function;
  const Invocation& invocation;
  ReplyWriter& reply;
  bool replying = false;
};

struct Load {
  std::string_view source;
  bool compiled = false;
  int reference = LUA_NOREF;
};

template <class Job>
Job& job_of(lua_State* state) {
  return *static_cast<Job*>(lua_touserdata(state, 1));
}

// Pushes the reply's text for the error in slot 1.
void push_error_text(lua_State* state) {
  lua_pushvalue(state, 1);
  if (lua_istable(state, 1)) {
    push_field(state, Slot::err);
    lua_remove(state, -2);
    if (lua_isstring(state, -1) != 0) {
      lua_tostring(state, -1);
      return;
    }
    lua_pop(state, 1);
    return push(state, "ERR unknown error");
  }
  const char* text = lua_isboolean(state, 1) ? (lua_toboolean(state, 1) != 0 ? "true" : "false")
                     : lua_isstring(state, 1) != 0 ? lua_tostring(state, -1)
                                                   : luaL_typename(state, 1);
  lua_pushfstring(state, "ERR %s", text);
  lua_remove(state, -2);
}

// Runs where the error was raised, which is the only time that its location can be known.
int describe_error(lua_State* state) {
  lua_createtable(state, kFromCommand, 0);
  push_error_text(state);
  lua_rawseti(state, 2, kMessage);

  lua_Debug location;
  const auto find_location = [&](int level) {
    return lua_getstack(state, level, &location) != 0 && lua_getinfo(state, "Sl", &location) != 0;
  };
  if (find_location(1) && (*location.what != 'C' || find_location(2))) {
    lua_pushstring(state, location.source);
    lua_rawseti(state, 2, kSource);
    lua_pushinteger(state, location.currentline);
    lua_rawseti(state, 2, kLine);
  }
  if (lua_istable(state, 1)) {
    lua_pushvalue(state, 1);
    push_field(state, Slot::already_counted);
    lua_rawseti(state, 2, kFromCommand);
  }
  lua_settop(state, 2);
  return 1;
}

// The error of a failed call, taken off the stack. Nothing here can raise.
struct Failure {
  explicit Failure(lua_State* state) {
    struct Popper {
      lua_State* state;
      ~Popper() { lua_settop(state, kRunner); }
    } const popper{state};
    // Lua calls no handler when memory runs out.
    described = lua_istable(state, kError);
    if (!described) {
      message = to_view(state, kError);
      return;
    }
    for (int field = kMessage; field <= kFromCommand; ++field) lua_rawgeti(state, kError, field);
    message = detail::up_to_nul(to_view(state, kError + kMessage));
    if (!lua_isnil(state, kError + kSource)) {
      location = fmt::format("{}:{}", to_view(state, kError + kSource),
                             lua_tointeger(state, kError + kLine));
    }
    from_command = lua_toboolean(state, kError + kFromCommand) != 0;
  }

  std::string reply(std::string_view name) const {
    if (!described) return fmt::format("ERR Error running script {}, {}", name, message);
    if (location.empty()) return message;
    return fmt::format("{} script: {}, on {}.", message, name, location);
  }

  std::string reply_of_redis_6(std::string_view name) const {
    const bool has_added_code = !from_command && message.starts_with("ERR ");
    return fmt::format("ERR Error running script (call to f_{}): {}: {}", name, location,
                       message.substr(has_added_code ? 4 : 0));
  }

  std::string message;
  std::string location;
  bool described = false;
  bool from_command = false;
};

int run_job(lua_State* state) {
  Run& run = job_of<Run>(state);
  if (Vm::of(state).dialect() == Dialect::scripts) {
    set_argument_globals(state, run.invocation.keys, run.invocation.arguments);
    lua_rawgeti(state, LUA_REGISTRYINDEX, run.function.reference());
    lua_call(state, 0, 1);
  } else {
    lua_rawgeti(state, LUA_REGISTRYINDEX, run.function.reference());
    push_array(state, run.invocation.keys);
    push_array(state, run.invocation.arguments);
    lua_call(state, 2, 1);
  }
  run.replying = true;
  Vm::of(state).hold_exception(nullptr);
  write_script_reply(state, run.reply);
  return 0;
}

int compile_job(lua_State* state) {
  Load& load = job_of<Load>(state);
  // Left alone, the collector would wait for the compiler's garbage to match all the code kept.
  constexpr int kCollectorKibibytes = 4;
  lua_gc(state, LUA_GCSTEP, kCollectorKibibytes);
  const bool is_script = Vm::of(state).dialect() == Dialect::scripts;
  if (!load_text(state, load.source, is_script ? "@user_script" : "@user_function")) {
    wrap_in_table(state, Slot::err);
    raise(state);
  }
  load.compiled = true;
  if (is_script) {
    load.reference = luaL_ref(state, LUA_REGISTRYINDEX);
  } else {
    lua_call(state, 0, 0);
  }
  return 0;
}

// The runner. Its second argument is the job's function.
int call_job(lua_State* state) {
  return (*static_cast<const lua_CFunction*>(lua_touserdata(state, 2)))(state);
}

bool try_job(lua_State* state, lua_CFunction function, void* job) {
  lua_pushvalue(state, kRunner);
  lua_pushlightuserdata(state, job);
  lua_pushlightuserdata(state, static_cast<void*>(&function));
  return lua_pcall(state, 2, 0, kErrorHandler) == 0;
}

int set_up(lua_State* state) {
  open_sandbox(state, job_of<std::string_view>(state));
  if (Vm::of(state).dialect() == Dialect::scripts) clear_argument_globals(state);
  lua_pushcfunction(state, describe_error);
  store(state, Slot::error_handler);
  lua_pushcfunction(state, guarded<call_job>);
  store(state, Slot::runner);
  lua_gc(state, LUA_GCCOLLECT, 0);
  return 0;
}

Vm::Deadline after(std::chrono::milliseconds timeout) {
  return std::chrono::steady_clock::now() + timeout;
}

}  // namespace

Function::~Function() {
  if (vm_ != nullptr) luaL_unref(vm_->running_thread(), LUA_REGISTRYINDEX, reference_);
}

Interpreter::Interpreter(ScriptBackend& backend, Dialect dialect, std::string_view redis_version)
    : vm_(std::make_unique<Vm>(backend, dialect)) {
  lua_State* state = vm_->main_thread();
  if (lua_cpcall(state, set_up, &redis_version) != 0) throw std::bad_alloc();
  push(state, Slot::error_handler);
  push(state, Slot::runner);
}

Interpreter::~Interpreter() = default;

std::size_t Interpreter::memory_used() const { return vm_->memory_used(); }

Function Interpreter::compile(std::string_view source, std::chrono::milliseconds timeout) {
  const Vm::Entry entry(*vm_, after(timeout));
  Load load{source};
  if (try_job(vm_->main_thread(), compile_job, &load)) return {*vm_, load.reference};
  throw ScriptError("ERR Error compiling script (new function): " +
                    Failure(vm_->main_thread()).message);
}

std::vector<Registration> Interpreter::load_library(std::string_view source,
                                                    std::chrono::milliseconds timeout) {
  const Vm::Entry entry(*vm_, after(timeout));
  lua_State* state = vm_->main_thread();
  std::vector<Registration> registrations;
  vm_->run().registrations = &registrations;
  Load load{source};
  show_globals(state, Slot::library_globals);
  const bool loaded = try_job(state, compile_job, &load);
  show_globals(state, Slot::globals);
  if (loaded) return registrations;
  throw ScriptError(
      (load.compiled ? "ERR Error registering functions: " : "ERR Error compiling function: ") +
      Failure(state).message);
}

void Interpreter::run(const Function& function, const Invocation& invocation, ReplyWriter& reply) {
  const Vm::Entry entry(*vm_);
  lua_State* state = vm_->main_thread();
  Run run{function, invocation, reply};
  const bool succeeded = try_job(state, run_job, &run);
  // The arguments, and whatever the script stored in their tables, must not count against the next
  // one.
  if (vm_->dialect() == Dialect::scripts && vm_->needs_cleanup()) clear_argument_globals(state);
  if (succeeded) return;

  const Failure failure(state);
  if (run.replying) {
    if (const std::exception_ptr thrown = vm_->take_exception()) std::rethrow_exception(thrown);
    // What went wrong, without its code.
    const std::string text = failure.reply(invocation.name);
    throw std::runtime_error(text.substr(text.find(' ') + 1));
  }
  const std::string text = vm_->backend().has_redis_6_errors()
                               ? failure.reply_of_redis_6(invocation.name)
                               : failure.reply(invocation.name);
  reply.error(text);
  vm_->backend().count_error(text, failure.from_command);
}

}  // namespace inlay::lua
