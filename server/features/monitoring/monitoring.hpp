#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/features/monitoring/latency.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {

struct MonitoringSettings {
  std::int64_t slowlog_max_len = 128;
  std::int64_t slowlog_entry_max_argc = 32;
  std::int64_t slowlog_entry_max_string_len = 128;
};

struct SlowLogEntry {
  std::int64_t id;
  UnixTime time;
  Micros took;
  std::vector<std::string> args;  // Shortened and redacted.
  std::string client_address;
  std::string client_name;
};

// MONITOR, SLOWLOG, MEMORY and LATENCY.
// None of them shows a password.
class Monitoring final : public Feature {
 public:
  Monitoring(Engine& engine, const Scripting& scripting) : Feature(engine), scripting_(scripting) {}
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  void add_monitor(Session& client);
  // Newest first.
  std::list<SlowLogEntry>& slowlog() { return slowlog_; }
  LatencyEvents& latency_events() { return latency_events_; }
  ScriptingStats script_stats() const { return scripting_.stats(); }

  bool divert(Call& call) override;
  void nesting_begins(const Call& call) noexcept override { feed(call); }
  void command_ran(const Call& call) noexcept override;
  void command_was_slow(const Call& call, Micros took) noexcept override;
  void work_was_timed(std::string_view event, Micros took) noexcept override;
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override { slow_commands_ = {}; }
  void reset() override;

 private:
  struct SlowCommands {
    std::uint64_t count = 0;
    Micros longest{0};
    Micros total{0};
  };

  void feed(const Call& call) noexcept;

  const Scripting& scripting_;
  std::vector<Session*> monitors_;
  std::list<SlowLogEntry> slowlog_;
  std::int64_t next_slowlog_id_ = 0;
  SlowCommands slow_commands_;
  LatencyEvents latency_events_;
};

}  // namespace inlay::detail
