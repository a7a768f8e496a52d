#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {

class FunctionRegistry;
class ScriptCache;
class ScriptGuard;
class ScriptRunner;

// For INFO. Sizes are in bytes, and zero until the first script or library.
struct ScriptingStats {
  std::size_t cached_scripts = 0;
  std::size_t libraries = 0;
  std::size_t functions = 0;
  std::size_t script_vm_memory = 0;
  std::size_t function_vm_memory = 0;
  std::size_t script_sources = 0;
  std::size_t function_sources = 0;
};

// A server's scripts and function libraries. Each of the two has an interpreter of its own, which
// is made at first use and dropped by a flush.
class Scripting final : public Feature {
 public:
  Scripting(Engine& engine, AccessControl& access);
  ~Scripting() override;
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  // Kills the running script, even if it has written.
  void prepare_to_stop() noexcept override;
  void stop() noexcept override { prepare_to_stop(); }
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override { evicted_scripts_ = 0; }
  void reset() override { flush_scripts(); }

  // Whether stopping the server killed a script that had written. The data must then not be saved.
  bool was_killed_after_write() const { return killed_after_write_; }

  // Does nothing if it is there already. It must last until the server has stopped.
  void add_guard(ScriptGuard& guard);

  // For snapshots: the text of every library.
  std::vector<std::string> library_sources() const;
  // Replaces all libraries, or throws a std::runtime_error that names the cause and changes
  // nothing.
  void set_libraries(std::span<const std::string> sources);

  ScriptingStats stats() const;

  // For the scripting commands. The `existing_` getters return null in place of creating an
  // interpreter.
  ScriptRunner& runner();
  ScriptCache& scripts();
  FunctionRegistry& functions();
  ScriptCache* existing_scripts() const { return scripts_.get(); }
  FunctionRegistry* existing_functions() const { return functions_.get(); }
  void flush_scripts();
  void flush_functions();

 private:
  AccessControl& access_;
  std::uint64_t evicted_scripts_ = 0;
  bool killed_after_write_ = false;
  std::vector<ScriptGuard*> guards_;
  std::unique_ptr<ScriptRunner> runner_;
  std::unique_ptr<ScriptCache> scripts_;
  std::unique_ptr<FunctionRegistry> functions_;
};

}  // namespace inlay::detail
