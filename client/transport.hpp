#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inlay/reply.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

// A moment in real time. None stands for never.
using RealDeadline = std::optional<std::chrono::steady_clock::time_point>;

// A longer span counts as this one, which no clock arithmetic overflows on.
inline constexpr std::chrono::milliseconds kLongestSpan = std::chrono::years(100);

inline std::chrono::steady_clock::time_point real_time_in(std::chrono::milliseconds span) {
  return std::chrono::steady_clock::now() + std::clamp(span, {}, kLongestSpan);
}

inline bool has_passed(RealDeadline deadline) {
  return deadline && std::chrono::steady_clock::now() >= *deadline;
}

inline RealDeadline earliest(RealDeadline one, RealDeadline other) {
  return !one || (other && *other < *one) ? other : one;
}

class SharedRenewer;

enum class Waiting : std::uint8_t {
  until_done,
  not_at_all,
  // Ends the wait of a blocked command. That may cost the connection.
  cancel,
};

// Asks for a wait's next step. It must not throw.
using Wake = std::function<void()>;

// When to look again at a transport that had nothing to give: once `descriptor`, if it has one, can
// be read, or at `deadline`.
struct PollTarget {
  int descriptor = -1;
  RealDeadline deadline{};
};

// What carries a Client's commands, none of which is empty. Used by one thread at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Reply call(Args args) = 0;
  virtual std::vector<Reply> pipeline(std::span<const Args> commands) = 0;
  // Without a timeout it waits for ever.
  virtual std::optional<Reply> receive(std::optional<std::chrono::milliseconds> timeout) = 0;

  // `call` in steps, for a caller that must not block; a transport that wraps another passes this
  // and `watch` on. It gives none while the command waits on the server, and is then called again
  // with the same `args`, and for nothing else, until it returns a reply or throws. With `cancel`
  // it ends the wait: it returns the reply if there is one already, and else throws Cancelled.
  virtual std::optional<Reply> try_call(Args /*args*/, bool /*cancel*/) {
    throw UsageError("this connection cannot make a call in steps");
  }
  // After `try_call` or `receive` gave none: says when to try again. It may also call `wake`, as
  // one with no descriptor must: once, from any thread and perhaps under a lock.
  virtual PollTarget watch(const Wake& /*wake*/) { return {}; }
  // True if no timeout bounds a command that a fault or a pause holds, so that any call may wait.
  virtual bool waits_without_limit() const { return false; }

  // After a ConnectionError: lets the next call try a new connection. False if the old one held a
  // transaction, a watch or a subscription, whose owner has to hear of the error.
  virtual bool reopen() = 0;
  // Another connection, with the same user, database, protocol and name. If the server is out of
  // reach, its first call says so.
  virtual std::unique_ptr<Transport> duplicate() = 0;
  // A call that is still waiting at this moment gives the connection up.
  virtual void set_deadline(RealDeadline deadline) noexcept = 0;
  // From any thread: makes the present wait, and every later one, end in ConnectionError.
  virtual void interrupt() noexcept = 0;

  // After a reply that shows that the server is no longer a primary: makes the next call look its
  // address up again. The result is as for `reopen`.
  virtual bool disconnect() { return true; }
  // True in a forked child, if even destroying the transport there is unsafe.
  virtual bool must_be_leaked() const noexcept { return false; }
  // True only if the connection is known to be open, with no transaction, watch or subscription.
  virtual bool is_idle() const { return false; }
  // Changes whenever `duplicate` would give another user or database. None if that is not known.
  virtual std::optional<std::string> identity() const { return std::nullopt; }
  // Where the clients of one server find the thread that renews their locks. With none, each client
  // has its own.
  virtual SharedRenewer* shared_renewer() { return nullptr; }

  void refuse_if_waiting() const {
    if (is_waiting) throw UsageError("this client is in a wait that is not over");
  }
  // Set by the caller of `try_call`, while the command waits.
  bool is_waiting = false;
};

}  // namespace inlay::detail
