#pragma once

#include <memory>
#include <vector>

#include "server/config/directive.hpp"
#include "server/core/command_table.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

// What a kind of server is made of: its commands, directives, value types, features and event loop.
// It is filled once and then constant, so any number of servers share it and a start builds no
// table.
struct Registry {
  // Throws std::logic_error if the type could not be told from another, in memory or in a file.
  void add_type(const ValueType& type, void (*add_commands)(CommandTable&));

  // `F` is constructed from the engine and from the features in `Needs`, which were added before.
  template <class F, class... Needs>
  void add_feature() {
    F::add_commands(commands);
    F::add_directives(directives);
    features.push_back([](Engine& engine) {
      FeatureList& list = engine.features();
      list.add(std::make_unique<F>(engine, list.get<Needs>()...));
    });
  }

  // Null if a server with these settings shares `commands`. Throws ConfigError.
  std::unique_ptr<CommandTable> own_commands(const Config& config) const;

  CommandTable commands;
  DirectiveTable directives;
  std::vector<const ValueType*> types;
  std::vector<void (*)(Engine&)> features;
  std::unique_ptr<EventLoop> (*make_event_loop)(Engine&) = nullptr;
  CommandTable::Backdate backdate = [](RegisteredCommand&, Release) {};
};

}  // namespace inlay::detail
