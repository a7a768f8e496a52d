#pragma once

#include <vector>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/features/monitoring/slowlog.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {

// What operators watch a server with: MONITOR, the slow log, and the reports on memory and latency.
// None of them shows a password.
class Monitoring final : public Feature {
 public:
  Monitoring(Engine& engine, const Scripting& scripting) : Feature(engine), scripting_(scripting) {}
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  void add_monitor(Session& client);
  SlowLog& slowlog() { return slowlog_; }
  ScriptingFigures script_figures() const { return scripting_.figures(); }

  bool divert(Call& call) override;
  void nesting_begins(const Call& call) noexcept override { feed(call); }
  void command_ran(const Call& call) noexcept override;
  void command_was_slow(const Call& call, Micros took) noexcept override {
    if (!call.command().flags.any(kSkipSlowlog)) slowlog_.record(call, took);
  }
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  void reset() override { slowlog_.clear(); }

 private:
  void feed(const Call& call) noexcept;

  const Scripting& scripting_;
  std::vector<Session*> monitors_;
  SlowLog slowlog_;
};

}  // namespace inlay::detail
