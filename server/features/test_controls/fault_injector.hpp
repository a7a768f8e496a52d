#pragma once

#include <map>
#include <optional>

#include "inlay/testing.hpp"
#include "server/core/call.hpp"
#include "server/core/owned_args.hpp"
#include "server/core/reply_control.hpp"
#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {

// Null if the client's transport does not offer it.
ReplyControl* reply_control_of(const Session& client);

RealTime real_time_after(Millis span);

// Does to a client what a fault that has fired asks for, and keeps track of the clients that faults
// hold. Each of those is postponed in Blocking. Used under the command lock.
class FaultInjector {
 public:
  FaultInjector(Engine& engine, Blocking& blocking) : engine_(engine), blocking_(blocking) {}

  // For a client's own command. False if the command is still to run.
  bool inject(Call& call, const Fault& fault);
  // For a fault that acts on the reply to the client's current command.
  void await_reply(const Session& client, const Fault& fault);
  bool awaits_reply(const Session& client) const { return awaited_.contains(client.id); }
  // That reply has been written.
  void on_reply(Session& client) noexcept;

  // Ends a delay now. False if the client is not delayed.
  bool end_delay(Session& client) noexcept;
  // Closes the connections that this fault, or any fault, has put in a black hole.
  void close_black_holes(std::optional<FaultId> fault);
  // Lets go of a client that is about to be closed. A command that has not run stays postponed.
  void release(Session& client) noexcept;
  // Runs the client's delayed command first, unless it was the server that closed the session.
  void detach(Session& client) noexcept;
  void tick();

 private:
  struct Hold {
    Fault::Kind kind;
    FaultId fault;
    RealTime end;
    OwnedArgs args;  // Blocking has freed its copy by the time `detach` runs.
  };

  void hold(Session& client, const Fault& fault, Args args);
  void release_reply(Session& client) noexcept;

  Engine& engine_;
  Blocking& blocking_;
  std::map<SessionId, Fault> awaited_;
  std::map<SessionId, Hold> holds_;
};

}  // namespace inlay::detail
