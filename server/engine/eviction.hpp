#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Eviction {
 public:
  explicit Eviction(Engine&) {}
  // On the hot path: for a key that was just created, and for each use of one.
  void stamp_new(Entry&) {}
  void touch(Entry&) {}
  // Before each command while `maxmemory` is set. False if memory is still over it.
  bool make_room() { return true; }
  void tick() {}
  void apply_config(const Config& /*previous*/) {}
};

}  // namespace inlay::detail
