#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/args.hpp"
#include "protocol/reply_writer.hpp"

namespace inlay::lua {

using detail::Args;
using detail::ReplyWriter;

struct Limits {
  std::size_t memory;   // Of one interpreter, in bytes.
  std::size_t nesting;  // Of tables in a reply, in JSON and in MessagePack.
};

enum class LogLevel : std::uint8_t { debug, verbose, notice, warning };

enum class Permission : std::uint8_t { granted, denied, unknown_command, wrong_arity };

// Why a script's command is not run.
constexpr std::string_view kErrUnknownCommand = "ERR Unknown Redis command called from script";
constexpr std::string_view kErrWrongArity =
    "ERR Wrong number of args calling Redis command from script";
constexpr std::string_view kErrNotFromScript = "ERR This Redis command is not allowed from script";

// All that a script can reach outside its interpreter. Called on the thread that runs the script.
// No Lua error ever passes through these calls, and they may throw; they must not use the
// interpreter.
class ScriptBackend {
 public:
  ScriptBackend() = default;
  ScriptBackend(const ScriptBackend&) = delete;
  ScriptBackend& operator=(const ScriptBackend&) = delete;
  virtual ~ScriptBackend() = default;

  // Writes exactly one reply, in the protocol that the writer is set to.
  virtual void call(Args command, ReplyWriter& reply) = 0;
  virtual Permission check_permission(Args command) = 0;
  // Whether the writes that follow go to the append-only file.
  virtual void set_logging_of_writes(bool enabled) = 0;

  // Told of each error in a script's reply, and whether it only passes on that of a command.
  virtual void count_error(std::string_view text, bool from_command) = 0;

  // Asked often while a script works, whatever it is doing. False kills the script.
  virtual bool keep_running() = 0;

  virtual Limits limits() const = 0;
  // Whether failures are to be worded as Redis 6 words them.
  virtual bool has_redis_6_errors() const { return false; }
  // Whether fractions are to be printed in 17 digits, as before Redis 7.2, and not in the fewest.
  virtual bool prints_17_digits() const { return false; }
  virtual std::uint64_t random() = 0;
  virtual void log(LogLevel level, std::string_view message) = 0;
};

}  // namespace inlay::lua
