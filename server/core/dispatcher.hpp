#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/core/null_writer.hpp"

namespace inlay::detail {

// The one path from a request to a handler: lookup, the checks, the run, and the hooks around it.
// Direct, queued, scripted, woken and replayed commands all take it. Used under the command lock.
class Dispatcher {
 public:
  explicit Dispatcher(Engine& engine);

  // After a change of the settings.
  void follow_config() noexcept;

  // A client's command, with all that follows it, such as serving the waiters that it made ready.
  [[gnu::noinline]] void dispatch(Session& client, Args args, Attempt attempt) noexcept;
  // Runs a handler that only replies, for a client whose wait is over.
  void reply_for(Session& client, Args args, void (*handler)(Call&)) noexcept;
  // After the reply that ends a wait: has the transport send it and go on.
  void end_wait(Session& client) noexcept;
  // After changes that the server has made by itself: does what follows a command.
  void end_own_changes() noexcept;

  // For a command inside another, whose handler has made the checks. A failure is written as an
  // error in place of whatever the handler had begun. It throws only if even that cannot be
  // written.
  void run_nested(Call& call);
  // The same, with no statistics and no hooks.
  void run_handler(Call& call, void (*handler)(Call&));
  // What the running handler gave `Call::reply_error`.
  std::string& handler_error() { return handler_error_; }

  // Answers a client's command with an error in place of running it. Null if it is unknown.
  void refuse(Session& client, const RegisteredCommand* command, std::string_view error,
              ReplyWriter& reply);
  // The same, but the command's `refusal_prefix` is left out.
  void refuse_as_is(Session& client, const RegisteredCommand* command, std::string_view error,
                    ReplyWriter& reply);
  // Counts a command that was refused before it ran.
  void count_refusal(const RegisteredCommand* command, std::string_view error) noexcept;

  // The client whose command is running, if any.
  Session* current() const { return current_; }
  // Sets the running command aside while others are let in.
  Session* exchange_current(Session* client) { return std::exchange(current_, client); }

  // Sends a client something unasked, which `write(ReplyWriter&)` describes. If its own command is
  // running, that comes after the reply. A client that cannot take it is closed.
  template <class Write>
  void push(Session& client, Write&& write) noexcept {
    if (client.closing) return;
    ReplyWriter* out = nullptr;
    try {
      write(*(out = &begin_push(client)));
      if (&client != current_) client.connection->wake();
    } catch (...) {
      if (out != nullptr) out->discard_reply();
      engine_.close_session(client);
    }
  }

 private:
  void admit_and_run(Session& client, Args args, ReplyWriter& reply, Attempt attempt);
  [[gnu::noinline]] bool admit(Call& call, FeatureSet hooks);
  void run(Call& call);
  void observe(const Call& call, RealTime started);
  [[gnu::noinline]] void finish(Session& client, Session* outer, Attempt attempt) noexcept;
  void end_unit(Session* client) noexcept;
  void let_features_run() noexcept;
  ReplyWriter& begin_reply(Session& client);
  ReplyWriter& begin_push(Session& client);
  static void send_held_pushes(Session& client) noexcept;

  Engine& engine_;
  const CommandTable& commands_;
  Session* current_ = nullptr;
  Micros slow_threshold_;  // The lower of the slow log's and the latency monitor's.
  NullWriter unread_;
  std::string handler_error_;
};

}  // namespace inlay::detail
