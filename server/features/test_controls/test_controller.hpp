#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "server/core/admin_commands.hpp"
#include "server/core/engine.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/pubsub/pubsub.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay {
struct Fault;
enum class Clients : std::uint8_t;
enum class DataFate : std::uint8_t;
enum class FaultId : std::int64_t;
}  // namespace inlay

namespace inlay::detail {

class CommandLog;
class Faults;
enum class Phase : bool;

// What a test waits for: a number of blocked or subscribed clients, or of a fault's hits.
struct Awaited {
  enum class Kind : std::uint8_t { blocked, subscribed, hits };

  Kind kind;
  std::size_t count;
  std::optional<std::string_view> channel;
  FaultId fault{};
};

struct TestSettings {
  bool enable_test_commands = false;
};

// The flags of INLAY's subcommands. They move time and replace data, which must not happen inside a
// script or a transaction.
constexpr CommandFlags kControl = kServerAdmin | kNoMulti | kSkipSlowlog | kNeverHeld;

// Throws CommandError while any node of the topology is in the middle of a script.
void require_idle_nodes(const Engine& engine);
// What each of INLAY's subcommands checks first.
void require_test_commands(const Call& call);

// Implements the test controls, for both TestControls and the INLAY command. Until one of those is
// used, it holds no state and subscribes to no hook. Misuse throws CommandError. In a topology
// each control acts on every node, and the first node keeps the faults and the log for all.
class TestController final : public Feature {
 public:
  TestController(Engine& engine, Blocking& blocking, PubSub& pubsub, Scripting& scripting,
                 Transactions& transactions);
  ~TestController() override;
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  void activate();

  bool intercept(Call& call) override;
  void command_finished(Session& session) noexcept override;
  void attach(Session& session) noexcept override;
  void detach(Session& session) noexcept override;
  // Runs a delayed command at once, so that it comes before the client's retry, as on a slow
  // server.
  bool run_held_command(Session& session) noexcept override;
  void tick() override;

  // The rest is only for use after `activate`.

  void freeze_clock();
  void resume_clock();
  void advance_clock(Millis span);
  void set_clock(UnixTime time);

  Faults& faults();
  // These two also close the connections that are in the faults' black holes.
  bool remove_fault(FaultId id);
  void clear_faults();
  CommandLog& log();

  // With a `length`, it ends by itself after that much real time.
  void begin_outage(std::optional<Millis> length, DataFate data);
  void end_outage(DataFate data);

  void save_checkpoint(std::string_view name);
  void restore_checkpoint(std::string_view name);
  void reset_server(Clients clients);
  void seed(std::uint64_t seed);

  bool is_reached(const Awaited& wanted) const;
  // For INLAY WAIT: retries the session's command after other clients' commands, and times it out
  // after `timeout` of real time.
  void add_client_waiter(Session& session, Millis timeout);
  // Waits, with the command lock released, until `wanted` is reached or `timeout` of real time has
  // passed.
  bool wait_for(const Awaited& wanted, Millis timeout);

 private:
  struct State;
  struct ClientState;

  bool active() const { return state_ != nullptr; }
  State& shared_state() const;
  // Calls `work(TestController&)` for each node, the first node last.
  template <class Work>
  void on_every_node(Work work) const;
  void activate_node();
  void wake_waiters(const Session& finished);
  void end_own_outage(DataFate data);
  void reset_node(Clients clients);
  bool is_in_outage() const;
  bool is_control_connection(const Session& session) const;
  // Fires the fault that is due for a client's or a script's command, and marks the log with it.
  std::optional<Fault> fire_fault(const Call& call, Phase phase);
  std::optional<std::string> intercept_script_call(const Call& call);
  void run_due_work();
  // After a move of the clock, from `before`.
  void settle_after_move(PreciseTime before);
  void end_client_activity(Clients clients);

  Blocking& blocking_;
  PubSub& pubsub_;
  Scripting& scripting_;
  Transactions& transactions_;
  const Config initial_config_;
  SessionSlot<ClientState> clients_{*this};
  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
