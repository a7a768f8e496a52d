#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/pubsub/pubsub.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay {
enum class DataFate : std::uint8_t;
}

namespace inlay::detail {

class CommandLog;
class Faults;

// What a test can wait for.
struct ClientCount {
  enum class Kind : std::uint8_t { blocked, subscribed };

  Kind kind;
  std::size_t count;
  std::optional<std::string_view> channel;
};

struct TestSettings {
  bool enable_test_commands = false;
};

// The workings of the test controls, behind both TestControls and the INLAY command. Until one of
// those is in use it holds nothing and subscribes to nothing. Misuse fails as a
// command does. Used under the command lock.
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
  void attach(Session& session) noexcept override { session.closing |= is_in_outage(); }
  // Runs the session's delayed command first, unless it was the server that closed the session.
  void detach(Session& session) noexcept override;
  // A delayed command then comes before its client's retry, as on a slow server.
  bool run_held_command(Session& session) noexcept override;
  void tick() override;

  // The rest is only for use after `activate`.

  void freeze_clock();
  void resume_clock();
  void advance_clock(Millis span);
  void set_clock(UnixTime time);

  Faults& faults();
  CommandLog& log();

  // With a `length`, it ends by itself after that much real time.
  void begin_outage(std::optional<Millis> length, DataFate data);
  void end_outage(DataFate data);

  void save_checkpoint(std::string_view name);
  void restore_checkpoint(std::string_view name);
  void reset_server();
  void seed(std::uint64_t seed);

  bool is_reached(const ClientCount& wanted) const;
  // Has a blocked session's command run again whenever the crowd may have grown, and timed out
  // after `timeout` of real time.
  void recheck(Session& session, Millis timeout);
  // Lets go of the command lock until the crowd has gathered or the real time is up.
  bool wait_for(const ClientCount& wanted, Millis timeout);

 private:
  struct State;

  bool active() const { return state_ != nullptr; }
  bool is_in_outage() const;
  void run_due();
  // After a move of the clock, from `before`.
  void settle_after_move(PreciseTime before);
  void end_client_activity();

  Blocking& blocking_;
  PubSub& pubsub_;
  Scripting& scripting_;
  Transactions& transactions_;
  std::unique_ptr<const Config> first_config_;
  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
