#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lua/script_backend.hpp"
#include "lua/script_flags.hpp"

namespace inlay::lua {

class Vm;

// Source that could not be loaded. `what()` is the error reply.
class ScriptError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Keeps a compiled Lua function alive. It must not outlive its interpreter.
class Function {
 public:
  Function(Vm& vm, int reference) : vm_(&vm), reference_(reference) {}
  Function(Function&& other) noexcept
      : vm_(std::exchange(other.vm_, nullptr)), reference_(other.reference_) {}
  Function& operator=(Function&&) = delete;
  ~Function();

  int reference() const { return reference_; }

 private:
  Vm* vm_;
  int reference_;
};

// One call of redis.register_function.
struct Registration {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
  Function function;
};

// The rule for the names of libraries and of their functions.
bool is_valid_name(std::string_view name);
inline constexpr std::string_view kInvalidName =
    "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least "
    "one character long";

// Scripts find their arguments in the globals KEYS and ARGV; functions get them as parameters.
enum class Dialect : std::uint8_t { scripts, functions };

struct Invocation {
  std::string_view name;  // For error messages.
  Args keys;
  Args arguments;
};

// A sandboxed Lua 5.1 state. Code in it reaches nothing but the backend, stays within the backend's
// limits, can always be stopped, and leaves nothing behind for the next run (but for a library's
// own upvalues). The process's locale does not affect it. Used by one thread at a time.
class Interpreter {
 public:
  // `redis_version` is three numbers, as in "8.4.0".
  Interpreter(ScriptBackend& backend, Dialect dialect, std::string_view redis_version);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  // Both throw ScriptError, also when they take longer than `timeout`.
  Function compile(std::string_view source, std::chrono::milliseconds timeout);
  std::vector<Registration> load_library(std::string_view source,
                                         std::chrono::milliseconds timeout);

  // Writes one reply: the function's result, or its error. If that cannot be finished, because
  // `reply` throws or the script is stopped meanwhile, it throws.
  void run(const Function& function, const Invocation& invocation, ReplyWriter& reply);

  std::size_t memory_used() const;

 private:
  std::unique_ptr<Vm> vm_;
};

}  // namespace inlay::lua
