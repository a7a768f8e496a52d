#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/core/command.hpp"
#include "server/core/engine.hpp"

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

// The workings of the test controls, behind both TestControls and the INLAY command. Until one of
// those is in use it holds nothing, and costs a command one test of a pointer. Misuse fails as a
// command does. Used under the command lock.
class TestController {
 public:
  explicit TestController(Engine& engine);
  ~TestController();

  bool active() const { return state_ != nullptr; }
  void activate();

  // For the engine, and the first two only while active.

  // Sees a client's known command before the checks. If it takes the command, it has replied,
  // postponed it or closed the session.
  bool takes(Session& session, const RegisteredCommand& command, Args args, ReplyWriter& reply,
             bool resumed);
  void command_finished(Session& session) noexcept;
  // Runs the session's delayed command first, unless it was the server that closed the session.
  void forget(Session& session) noexcept;
  bool is_delayed(const Session& session) const;
  // For a client that has gone: runs its delayed command now, so that the command comes before the
  // client's retry, as on a slow server. False if there is none.
  bool end_delay(Session& session) noexcept;
  void tick();
  bool is_in_outage() const;

  // The rest is only for an active rig.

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
  void reset();
  void seed(std::uint64_t seed);

  bool is_reached(const ClientCount& wanted) const;
  // Has a blocked session's command run again whenever the crowd may have grown, and timed out
  // after `timeout` of real time.
  void recheck(Session& session, Millis timeout);
  // Lets go of the command lock until the crowd has gathered or the real time is up.
  bool wait_for(const ClientCount& wanted, Millis timeout);

 private:
  struct State;

  void settle();
  // After a move of the clock, from `before`.
  void settle_after_move(PreciseTime before);
  void end_client_activity();

  Engine& engine_;
  std::unique_ptr<const Config> first_config_;
  std::unique_ptr<State> state_;
};

}  // namespace inlay::detail
