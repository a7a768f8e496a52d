#pragma once

#include <cstdint>
#include <memory>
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
  std::int64_t objects = 0;
};

// What the Lock objects of one client share. Used by the thread that uses that client.
class HeldLocks {
 public:
  HeldLocks() = default;
  HeldLocks(const HeldLocks&) = delete;
  HeldLocks& operator=(const HeldLocks&) = delete;
  ~HeldLocks();

  // Renews on the server and database that `client`, this object's own, is using now.
  std::unique_ptr<Renewal> start_renewal(Transport& client, Lease lease);

  // By token, not by name: a name means another lock on each server and database, and the token
  // that a server reports is unique everywhere.
  std::unordered_map<std::string, Hold> holds;
  // Off once the server has refused the key that all locks take their fencing tokens from.
  bool shares_fence = true;

 private:
  struct Renewing {
    std::shared_ptr<Renewer> renewer;
    std::shared_ptr<RenewalConnection> connection;
    std::string identity;
  };

  HomeProcess home_;
  std::unique_ptr<Renewing> renewing_;
};

}  // namespace inlay::detail
