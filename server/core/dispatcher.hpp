#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "server/core/command_table.hpp"
#include "server/core/engine.hpp"
#include "storage/keyspace/hash_table.hpp"

namespace inlay::detail {

// The one path from arguments to a handler: lookup, the checks, queueing, the run, and what follows
// it. Direct, queued, scripted, woken and replayed commands all take it. Used under the command
// lock.
class Dispatcher {
 public:
  explicit Dispatcher(Engine& engine);
  ~Dispatcher();

  const CommandTable& commands() const { return commands_; }

  // A client's command, with all that follows it, such as serving the waiters that it made ready.
  void execute(Session& session, Args args) noexcept;
  // The same for a command that was postponed, and for one that has blocked.
  void resume(Session& session, Args args) noexcept;
  void retry(Session& session, Args args) noexcept;
  // Runs a handler that only replies, for a session whose wait is over.
  void reply_for(Session& session, Args args, void (*handler)(Call&)) noexcept;

  // Inside a transaction or a script, whose handler has made the checks. A failure is written as
  // an error reply, and gives false. It throws only if `reply` fails halfway through a value.
  bool run_nested(Session& session, const RegisteredCommand& command, Args args,
                  ReplyWriter& reply);
  // What running it would come to: EXEC has the flags of its queue, a script those it declares.
  CommandFlags flags_of(const Session& session, const RegisteredCommand& command, Args args);
  // Replies with an error in place of running a command, which dooms the transaction that it is in.
  void refuse_as_is(Session& session, const RegisteredCommand* command, std::string_view error,
                    ReplyWriter& reply);
  // Counts a command that was refused before it ran.
  void count_refusal(const RegisteredCommand* command, std::string_view error) noexcept;

  // A command from the AOF, in a session whose origin is `replay`. Returns its error, if any.
  std::optional<std::string> replay(Session& session, Args args);

  // Starts loading the keys of a pipeline's next commands: call the first for each of a run of
  // commands, then the second, and then execute them.
  void prefetch_bucket(const Session& session, Args args) noexcept;
  void prefetch_entries(const Session& session) noexcept;

  // The client whose command is running, if any.
  Session* current() const { return current_; }
  // Sets the running command aside while others are let in.
  Session* exchange_current(Session* session) { return std::exchange(current_, session); }

  // Sends a client something unasked, which `write(ReplyWriter&)` describes. If its own command is
  // running, that comes after the reply. A client that cannot take it is closed.
  template <class Write>
  void push(Session& session, Write&& write) noexcept {
    if (session.closing) return;
    try {
      write(begin_push(session));
      if (&session != current_) session.connection->wake();
    } catch (...) {
      abandon_push(session);
    }
  }

 private:
  struct Writers;

  enum class Attempt : std::uint8_t { first, postponed, retry };

  [[gnu::noinline]] void dispatch(Session& session, Args args, Attempt attempt) noexcept;
  void admit_and_run(Session& session, Args args, ReplyWriter& reply, Attempt attempt);
  std::optional<std::string> refusal(Session& session, const RegisteredCommand& command, Args args);
  void refuse(Session& session, const RegisteredCommand* command, std::string_view error,
              ReplyWriter& reply);
  bool run(Session& session, const RegisteredCommand& command, Args args, ReplyWriter& reply);
  bool run_handler(Call& call, void (*handler)(Call&));
  void observe(const Call& call, RealTime started, bool is_retry);
  void finish_command(Session& session) noexcept;
  ReplyWriter& begin_reply(Session& session);
  ReplyWriter& begin_push(Session& session);
  void abandon_push(Session& session) noexcept;
  void send_held_pushes(Session& session) noexcept;

  Engine& engine_;
  const CommandTable& commands_;
  Session* current_ = nullptr;
  bool holds_pushes_ = false;
  std::unique_ptr<Writers> writers_;
  std::array<KeyHash, 64> prefetched_{};
  std::size_t prefetched_count_ = 0;
};

}  // namespace inlay::detail
