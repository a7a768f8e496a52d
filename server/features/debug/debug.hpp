#pragma once

#include "server/core/engine.hpp"

namespace inlay::detail {

struct DebugSettings {
  Audience enable_debug_command = Audience::nobody;
};

// The subcommands of DEBUG that test suites use. None of them crashes or ends the process.
class Debug final : public Feature {
 public:
  explicit Debug(Engine& engine) : Feature(engine) {}
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  void reset() override { engine_.admission().active_expiry = true; }
};

}  // namespace inlay::detail
