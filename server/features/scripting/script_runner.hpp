#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lua/interpreter.hpp"
#include "lua/script_backend.hpp"
#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/scripting/script_guard.hpp"

namespace inlay::detail {

struct ScriptingSettings {
  Millis busy_reply_threshold{5000};
  std::int64_t lua_memory_limit = 256 << 20;
  std::int64_t lua_max_nesting = 1000;
};

// A script or a function, ready to run.
struct Runnable {
  lua::Dialect dialect;
  lua::Interpreter& interpreter;
  const lua::Function& function;
  std::string_view name;
  std::optional<lua::ScriptFlags> flags;  // Nothing for a script without a shebang.
};

// Runs one script at a time for a client: checks and dispatches the commands that it calls, and
// once it has run for too long, lets other clients run, so that they get BUSY or can kill it.
class ScriptRunner final : public lua::ScriptBackend {
 public:
  struct Status {
    std::string_view name;
    Args command;
    Millis duration;
  };

  ScriptRunner(Engine& engine, AccessControl& access, const std::vector<ScriptGuard*>& guards);

  // The call's arguments from the third on are `numkeys`, the keys and the script's arguments.
  void run(Call& call, const Runnable& script, std::size_t key_count);

  // Sees each command that a script is allowed to call, and may give an error in its place.
  using CallFilter = std::function<std::optional<std::string>(const Call&)>;
  void set_call_filter(CallFilter filter) { call_filter_ = std::move(filter); }

  // For SCRIPT KILL and FUNCTION KILL. Fails the command if there is nothing that it may kill.
  void kill(lua::Dialect dialect);
  // Kills the running script, if any. Returns whether it had written.
  bool abort() noexcept;
  // For FUNCTION STATS, which fails while a script from EVAL is busy.
  std::optional<Status> running_function() const;

  void call(Args command, ReplyWriter& reply) override;
  lua::Permission check_permission(Args command) override;
  void set_logging_of_writes(bool enabled) override;
  void count_error(std::string_view text, bool from_command) override;
  bool keep_running() override;
  lua::Limits limits() const override;
  bool has_redis_6_errors() const override;
  bool prints_17_digits() const override;
  std::uint64_t random() override;
  void log(lua::LogLevel level, std::string_view message) override;

 private:
  struct Run;

  std::optional<std::string> refusal(Call& call);

  Engine& engine_;
  AccessControl& access_;
  const std::vector<ScriptGuard*>& guards_;
  CallFilter call_filter_;
  Session session_;
  Run* run_ = nullptr;
};

}  // namespace inlay::detail
