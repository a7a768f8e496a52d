#pragma once

#include <optional>
#include <string>

#include "lua/script_flags.hpp"

namespace inlay::detail {

class Call;

// Another feature's rules for what scripts may do. Used under the command lock.
class ScriptGuard {
 public:
  virtual ~ScriptGuard() = default;

  // Before a script runs: it may fail the command. A script without a shebang has no flags.
  virtual void check_script(const Call& call, std::optional<lua::ScriptFlags> flags) = 0;
  // The error for a command that the running script calls.
  virtual std::optional<std::string> script_call_refusal(const Call& call) = 0;
};

}  // namespace inlay::detail
