#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "client/recipes/random_ids.hpp"
#include "client/recipes/renewer.hpp"
#include "inlay/recipes/locks.hpp"
#include "platform/home_process.hpp"

namespace inlay::detail {

// One taking of a lock, which all the Lock objects that re-enter it share.
struct Hold {
  std::int64_t fencing_token = 0;
  ThreadId thread{};
  LockOwner owner = LockOwner::thread;
  std::int64_t takers = 1;
};

// What the locks and other leases of one client or Store share. Any thread may use it.
class HeldLocks {
 public:
  HeldLocks() = default;
  HeldLocks(const HeldLocks&) = delete;
  HeldLocks& operator=(const HeldLocks&) = delete;
  ~HeldLocks();

  // Renews on the server and database that `client`, this object's own, is using now.
  std::unique_ptr<Renewal> start_renewal(Transport& client, Lease lease);

  // Holds go by token, not by name: a name means another lock on each server and database, and the
  // token that a server reports is unique everywhere.
  void add(const std::string& token, const Hold& hold);
  std::optional<Hold> find(const std::string& token);
  // False if the hold has ended.
  bool join(const std::string& token);
  // True for the last to leave.
  bool leave(const std::string& token) noexcept;

  // Off once the server has refused the key that all locks take their fencing tokens from.
  std::atomic<bool> shares_fence = true;

 private:
  struct Renewing {
    std::shared_ptr<Renewer> renewer;
    std::shared_ptr<RenewalConnection> connection;
    std::string identity;
  };

  HomeProcess home_;
  std::mutex holds_mutex_;
  std::unordered_map<std::string, Hold> holds_;
  std::mutex renewing_mutex_;
  std::unique_ptr<Renewing> renewing_;
};

}  // namespace inlay::detail
