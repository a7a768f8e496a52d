#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

class Persistence {
 public:
  explicit Persistence(Engine&) {}
  // At the start, under the gate. Throws an error that names the cause.
  void load() {}
  bool is_logging() const { return false; }
  // Called only while logging. The effects between two `end_unit`s are atomic.
  void record(DbIndex, Args /*effect*/) noexcept {}
  void end_unit() noexcept {}
  // Called before replies leave, so also the place to ask for alarms (save rules, fsync).
  bool commit() noexcept { return true; }
  bool refuses_writes() const { return false; }
  // Asked only while it refuses writes: the MISCONF error.
  std::string write_refusal() const { return {}; }
  // Around FLUSHALL's flush.
  void before_flush_all() {}
  void after_flush_all() {}
  void tick() {}
  void apply_config(const Config& /*previous*/) {}
  // From `Engine::close` under the gate, unless stopped already: as SHUTDOWN FORCE, without `stop`.
  void shut_down() noexcept {}
  // Then, without the gate: joins the threads, drops any snapshot and releases the folder.
  void close() noexcept {}
};

}  // namespace inlay::detail
