#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "client/remote/session_tracker.hpp"
#include "client/transport.hpp"
#include "server/api/store/shared_folder.hpp"
#include "server/api/store/subscriptions.hpp"

namespace inlay::detail {

// What a client of a shared folder has that outlasts each of its connections.
struct ClientState {
  explicit ClientState(Login login) : session(std::move(login)) {}

  SessionTracker session;
  Subscriptions subscriptions;
  std::deque<Reply> pushes;
  RealDeadline deadline;
  std::atomic<bool> is_interrupted = false;
};

// A client's connection to one owner, in this process or in another. Used by one thread at a time,
// but for `interrupt`.
//
// Its functions throw OwnerLost if the owner has ended it. After that, and after any other
// exception but Cancelled, it is of no more use.
class OwnerConnection {
 public:
  static std::unique_ptr<OwnerConnection> make(SharedFolder& folder, SharedFolder::Owner owner,
                                               ClientState& client);
  virtual ~OwnerConnection() = default;

  virtual OwnerId owner() const = 0;
  // Null unless the owner is in this process.
  virtual Transport* in_process() { return nullptr; }
  // For an error of that transport, while it is being handled: throws OwnerLost, or the error.
  [[noreturn]] virtual void rethrow_for(std::span<const Args> /*commands*/) { throw; }

  // Adds the replies of `commands` to `replies` as they come. If it gives false, it is called again
  // with the commands that are still unanswered.
  virtual bool exchange(std::span<const Args> commands, std::vector<Reply>& replies,
                        Waiting waiting) = 0;
  // Adds a push to the client's, unless the deadline comes first.
  virtual void await_push(RealDeadline deadline) = 0;
  virtual PollTarget watch(const std::function<void()>& wake) = 0;
  virtual void interrupt() noexcept = 0;
};

}  // namespace inlay::detail
