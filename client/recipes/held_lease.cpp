#include "client/recipes/held_lease.hpp"

#include <exception>
#include <tuple>
#include <utility>

#include "client/recipes/held_locks.hpp"

namespace inlay::detail {

HeldLease::HeldLease(CallerPool callers, Link& granted_on, Lease lease, bool renews, Release end)
    : callers_(std::move(callers)), lease_(std::move(lease)), release_(end) {
  try {
    if (renews) renewal_ = granted_on.held_locks()->start_renewal(granted_on.transport(), lease_);
  } catch (...) {
    release();
    throw;
  }
}

HeldLease::~HeldLease() {
  if (is_inherited()) std::ignore = renewal_.release();
  release();
}

bool HeldLease::extend() {
  if (is_inherited() || is_ended_ || is_lost_ || (renewal_ && renewal_->has_lost())) return false;
  return lease_.extend(callers_.borrow()->link, lease_.key, lease_.token, lease_.length);
}

bool HeldLease::release() noexcept {
  if (is_inherited() || is_ended_) return false;
  is_lost_ = is_lost_ || (renewal_ && renewal_->has_lost());
  renewal_.reset();
  try {
    const bool has_lasted = release_(*callers_.borrow(), lease_);
    is_ended_ = true;
    return has_lasted && !is_lost_;
  } catch (const std::exception&) {
    return false;
  }
}

void HeldLease::forget() noexcept {
  renewal_.reset();
  is_ended_ = true;
}

}  // namespace inlay::detail
