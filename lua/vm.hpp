#pragma once

// Lua's errors are longjmps, which skip destructors, and its frames cannot pass a C++ exception.
// Hence two rules for all code that Lua calls. No frame owns anything while it uses Lua's API:
// working memory is Lua's, or belongs to the Vm. And a function that may throw is registered as
// `guarded<function>`.

#include <chrono>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <lua.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lua/allocator.hpp"
#include "lua/command_reply.hpp"
#include "lua/interpreter.hpp"
#include "lua/json.hpp"
#include "lua/pattern.hpp"
#include "lua/script_backend.hpp"
#include "protocol/number.hpp"

namespace inlay::lua {

// The registry's fixed entries. Strings are kept there to be pushed without hashing.
enum class Slot : int {
  err = 1,
  ok,
  real,
  big_number,
  verbatim_string,
  format,
  string,
  map,
  set,
  already_counted,
  keys,
  argv,
  json_array_mark,
  // Lua itself makes these two strings where a failed allocation could not be caught.
  handler_failed,
  stack_overflow,
  // The tables behind the read-only `_G`: for runs, and for the body of a library.
  globals,
  library_globals,
  json_array_metatable,
  keys_table,
  argv_table,
  error_handler,
  runner,
  end
};

// A table that an iterative walk or parser is inside of.
struct OpenTable {
  enum class Kind : std::uint8_t { array, map, set } kind;
  std::size_t done;
  std::size_t size;
};

// What one script may change for those that follow it, as in Redis.
struct LibraryState {
  JsonSettings json;
  std::optional<std::uint64_t> seeded_random;  // Since `math.randomseed`.
};

// What a run may change for itself. Every run starts from the defaults.
struct RunState {
  detail::Protocol protocol = detail::Protocol::resp2;
  std::optional<std::uint64_t> unseeded_random;
  // While a library's body runs, where its functions go.
  std::vector<Registration>* registrations = nullptr;
  std::size_t registered_bytes = 0;
  std::size_t log_lines = 0;
};

// Working memory, reused between calls. Whoever uses it runs no script code meanwhile.
struct Scratch {
  std::vector<std::string_view> args;
  std::vector<detail::NumberText> numbers;
  CommandReply reply;
  std::vector<OpenTable> open_tables;
  std::vector<Choice> choices;
  std::string text;
};

// A Lua state, with the limits on its memory, time and C stack.
// Used by one thread at a time.
class Vm {
 public:
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  // All use of the state happens within an Entry. With a deadline, the script stops at that time,
  // and the backend's `keep_running` is not asked.
  class Entry {
   public:
    explicit Entry(Vm& vm, Deadline deadline = {});
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    Vm& vm_;
    locale_t previous_locale_;
  };

  Vm(ScriptBackend& backend, Dialect dialect);
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm();

  static Vm& of(lua_State* state) {
    void* vm = nullptr;
    lua_getallocf(state, &vm);
    return *static_cast<Vm*>(vm);
  }

  lua_State* main_thread() const { return main_; }
  lua_State* running_thread() const { return running_; }
  ScriptBackend& backend() const { return backend_; }
  Dialect dialect() const { return dialect_; }
  const Limits& limits() const { return limits_; }
  std::size_t memory_used() const { return allocator_.used(); }
  LibraryState& libraries() { return libraries_; }
  RunState& run() { return run_; }
  Scratch& scratch() { return scratch_; }

  // Hooks fire only between Lua's instructions, so a loop in C accounts for its steps here.
  // Raises if the script has to stop.
  void charge(lua_State* state, std::size_t steps = 1) {
    steps_ += steps;
    if (steps_ >= kStepsPerPoll) poll(state);
  }
  bool stopped() const { return stopped_; }
  // Functions that catch errors, such as `pcall`, call this so that a kill cannot be caught.
  void raise_if_stopped(lua_State* state) const;
  // Whether calls have nested as far as the thread's stack allows.
  bool c_stack_is_full() const;
  // Whether the stack might end before Lua's own limit on nested C calls is met.
  bool c_stack_is_small() const { return stack_floor_ != 0; }
  // The deepest nesting of tables allowed in a reply.
  std::size_t reply_nesting() const { return reply_nesting_; }

  // Moves `count` values from `state` to the coroutine, and resumes it. Returns Lua's status.
  int resume(lua_State* state, lua_State* coroutine, int count);

  // Whether this Entry ends with a full collection, under the collector's default settings.
  bool needs_cleanup() const { return needs_cleanup_; }
  void collector_was_tuned() { needs_cleanup_ = true; }

  void hold_exception(std::exception_ptr exception) noexcept { exception_ = std::move(exception); }
  std::exception_ptr take_exception() noexcept { return std::exchange(exception_, nullptr); }

 private:
  static constexpr std::size_t kStepsPerPoll = 4096;

  static void* allocate(void* self, void* block, std::size_t old_size, std::size_t new_size);
  static void on_hook(lua_State* state, lua_Debug* event);
  static int on_panic(lua_State* state);
  void measure_c_stack();
  void set_hook(lua_State* state, int instructions) const;
  bool allow_growth(std::size_t growth);
  void poll(lua_State* state);
  void collect(lua_State* state);
  void clean_up() noexcept;

  ScriptBackend& backend_;
  Dialect dialect_;
  Limits limits_{};
  Allocator allocator_;
  locale_t c_locale_;
  lua_State* main_ = nullptr;
  lua_State* running_ = nullptr;
  lua_State* resumer_ = nullptr;

  std::size_t steps_ = 0;
  std::size_t live_bytes_ = 0;  // Bytes in use after the last full collection.
  std::size_t soft_limit_ = 0;  // Past it, the hook collects.
  bool uncapped_ = true;
  bool collection_due_ = false;
  bool needs_cleanup_ = false;
  bool stopped_ = false;
  Deadline deadline_;
  std::uintptr_t stack_floor_ = 0;  // No call starts below it. Zero on a large stack.
  std::size_t reply_nesting_ = 0;
  std::exception_ptr exception_;

  LibraryState libraries_;
  RunState run_;
  Scratch scratch_;
};

inline void push(lua_State* state, std::string_view text) {
  lua_pushlstring(state, text.empty() ? "" : text.data(), text.size());
}
inline void push(lua_State* state, Slot slot) {
  lua_rawgeti(state, LUA_REGISTRYINDEX, static_cast<int>(slot));
}
// Pops a value into the slot.
inline void store(lua_State* state, Slot slot) {
  lua_rawseti(state, LUA_REGISTRYINDEX, static_cast<int>(slot));
}

// Pushes a field of the table on top of the stack, without metamethods, and returns its type.
inline int push_field(lua_State* state, Slot name) {
  push(state, name);
  lua_rawget(state, -2);
  return lua_type(state, -1);
}
// Replaces the value on top of the stack by a table with that one field.
void wrap_in_table(lua_State* state, Slot name);

// Empty unless the value is a string or a number.
inline std::string_view to_view(lua_State* state, int index) {
  std::size_t size = 0;
  const char* bytes = lua_tolstring(state, index, &size);
  return {bytes, size};
}
inline std::string_view check_view(lua_State* state, int index) {
  std::size_t size = 0;
  const char* bytes = luaL_checklstring(state, index, &size);
  return {bytes, size};
}

// Defined for all doubles, with the result that Redis has on x86-64.
inline std::int64_t truncate(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN;
}

// Raises the value on top of the stack.
[[noreturn]] void raise(lua_State* state);
// Raises a string that starts with the script's position. The format is lua_pushfstring's.
template <class... Values>
[[noreturn]] void fail(lua_State* state, const char* format, Values... values) {
  luaL_where(state, 1);
  lua_pushfstring(state, format, values...);
  lua_concat(state, 2);
  raise(state);
}
// Raises {err = text}, which the client sees as it is.
[[noreturn]] void fail_with_reply(lua_State* state, std::string_view text);
// Also stands for any C++ exception, since no other kind is expected below a script.
[[noreturn]] void fail_for_memory(lua_State* state);

template <lua_CFunction kFunction>
int guarded(lua_State* state) {
  try {
    return kFunction(state);
  } catch (...) {
    Vm::of(state).hold_exception(std::current_exception());
  }
  fail_for_memory(state);
}

// Far below the sizes at which the counters of Lua's lexer overflow.
constexpr std::size_t kMaxSourceSize = 64 << 20;

// Pushes the function compiled from `source`, which is never taken for bytecode, or else an error
// message and returns false.
bool load_text(lua_State* state, std::string_view source, const char* chunk_name);

}  // namespace inlay::lua
