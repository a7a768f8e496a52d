#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

class FunctionRegistry;
class ScriptCache;
class ScriptRunner;

// For INFO. Sizes are in bytes, and zero until the first script or library.
struct ScriptingFigures {
  std::size_t cached_scripts = 0;
  std::size_t libraries = 0;
  std::size_t functions = 0;
  std::size_t script_vm_memory = 0;
  std::size_t function_vm_memory = 0;
  std::size_t script_sources = 0;
  std::size_t function_sources = 0;
};

// A server's scripts and function libraries. Each of the two has an interpreter of its own, which
// is made at first use and dropped by a flush. Used under the command lock.
class Scripting {
 public:
  explicit Scripting(Engine& engine);
  ~Scripting();

  // A script has passed the busy threshold and is letting others in.
  bool is_busy() const { return !busy_error_.empty(); }
  // Asked only while busy: the BUSY error.
  std::string_view busy_error() const { return busy_error_; }
  // Ends the running script at its next hook, whatever it has written, for the server is stopping.
  void abort() noexcept;
  // Whether `abort` has ended a script that had written. The data must then not be saved.
  bool was_cut_short() const { return cut_short_; }
  // The flags (kWrite, kDenyOom, kMayReplicate) of a scripting command, given its script's own.
  CommandFlags flags_of(const RegisteredCommand& command, Args args) const;

  // For snapshots: the text of every library.
  std::vector<std::string> library_sources() const;
  // Replaces all libraries, or throws a std::runtime_error that names the cause and changes
  // nothing.
  void set_libraries(std::span<const std::string> sources);

  ScriptingFigures figures() const;

  // For the scripting commands. The `existing_` ones make no interpreter, and may give null.
  ScriptRunner& runner();
  ScriptCache& scripts();
  FunctionRegistry& functions();
  ScriptCache* existing_scripts() const { return scripts_.get(); }
  FunctionRegistry* existing_functions() const { return functions_.get(); }
  void flush_scripts();
  void flush_functions();

 private:
  Engine& engine_;
  std::string_view busy_error_;
  bool cut_short_ = false;
  std::unique_ptr<ScriptRunner> runner_;
  std::unique_ptr<ScriptCache> scripts_;
  std::unique_ptr<FunctionRegistry> functions_;
};

}  // namespace inlay::detail
