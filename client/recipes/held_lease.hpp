#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "client/recipes/caller_pool.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/renewer.hpp"
#include "platform/home_process.hpp"

namespace inlay::detail {

// A lease that a server has granted, renewed if its terms say so, until `release` or the
// destructor. In a forked child it is the parent's, and does nothing. Used by one thread at a time.
class HeldLease {
 public:
  // Ends the lease on the server, and says whether it had lasted. It must be safe to repeat.
  using Release = bool (*)(Caller& caller, const Lease& lease);

  // `granted_on` has just been granted `lease`.
  HeldLease(CallerPool callers, Link& granted_on, Lease lease, bool renews, Release end);
  HeldLease(const HeldLease&) = delete;
  HeldLease& operator=(const HeldLease&) = delete;
  ~HeldLease();

  const Lease& lease() const { return lease_; }
  bool is_inherited() const { return home_.is_forked(); }

  bool extend();
  // False if the lease was lost, or the server cannot say; then it may be called again.
  bool release() noexcept;
  // For a lease that another step has ended on the server.
  void forget() noexcept;

 private:
  CallerPool callers_;
  Lease lease_;
  Release release_;
  HomeProcess home_;
  std::unique_ptr<Renewal> renewal_;
  bool is_lost_ = false;
  bool is_ended_ = false;
};

}  // namespace inlay::detail
