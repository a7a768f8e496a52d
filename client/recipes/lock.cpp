#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "client/per_process.hpp"
#include "client/recipes/lock_taker.hpp"
#include "inlay/recipes/locks.hpp"

namespace inlay {
namespace {

using detail::LockTaker;
using std::chrono::milliseconds;

// A Lock's takers in one process. Each attempt takes one out, so that threads which share the
// object are rivals on the server.
struct Takers {
  // The one that the calling thread locked, if any.
  LockTaker* of_this_thread() {
    const detail::ThreadId thread = detail::this_thread_id();
    return find(
        [&](const LockTaker& taker) { return taker.is_locked() && taker.thread() == thread; });
  }
  // The same, or else the latest that any thread locked.
  LockTaker* holder() {
    LockTaker* const own = of_this_thread();
    return own != nullptr ? own : find(&LockTaker::is_locked);
  }
  LockTaker* holder_or_releasing() {
    LockTaker* const locked = holder();
    return locked != nullptr ? locked : find(&LockTaker::is_releasing);
  }

  template <class Predicate>
  LockTaker* find(Predicate predicate) {
    const auto found = std::ranges::find_if(list, predicate);
    return found == list.end() ? nullptr : &*found;
  }

  std::mutex mutex;
  // The latest first.
  std::list<LockTaker> list;
};

// The sole use of a taker that is not locked, for a scope.
class Attempt {
 public:
  Attempt(Takers& takers, const detail::LockSettings& settings) : takers_(takers) {
    {
      const std::lock_guard lock(takers.mutex);
      const auto idle = std::ranges::find(takers.list, false, &LockTaker::is_locked);
      if (idle != takers.list.end()) own_.splice(own_.end(), takers.list, idle);
    }
    if (own_.empty()) own_.emplace_back(settings);
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    const std::lock_guard lock(takers_.mutex);
    takers_.list.splice(takers_.list.begin(), own_);
  }

  LockTaker& taker() { return own_.front(); }

 private:
  Takers& takers_;
  std::list<LockTaker> own_;
};

}  // namespace

struct Lock::State {
  State(const StoreOrClient& target, std::string_view name, LockOptions options)
      : settings{.target = target,
                 .key = detail::key_prefix("lock", name),
                 .lease{options.lease, options.auto_renew},
                 .owner = options.owner,
                 .on_lost = std::move(options.on_lost)} {
    if (settings.on_lost && !settings.lease.renews) throw UsageError("on_lost needs auto_renew");
  }

  Takers& own_takers() {
    return per_process.get([] { return std::make_unique<Takers>(); });
  }
  // For the calls that reach the server.
  Takers& takers() {
    if (settings.target.store() == nullptr && home.is_forked()) {
      throw UsageError("a forked child cannot use its parent's lock");
    }
    return own_takers();
  }

  // None if the caller does not hold the lock, and false if its lease is lost.
  std::optional<bool> lock_again() {
    Takers& all = takers();
    const std::lock_guard lock(all.mutex);
    const bool is_by_thread =
        settings.target.store() != nullptr && settings.owner == LockOwner::thread;
    LockTaker* const taker = is_by_thread ? all.of_this_thread() : all.holder();
    return taker == nullptr ? std::nullopt : std::optional(taker->lock_again());
  }

  // If `must_hold`, a holder whose lease is lost gets LeaseLost, and not false.
  Pending<bool> take(milliseconds timeout, bool must_hold, bool is_detached) {
    return detail::make_pending<bool>(
        [this, timeout, must_hold, is_detached, attempt = std::unique_ptr<Attempt>()](
            detail::Waiting waiting, const detail::Wake& wake) mutable -> detail::Progress<bool> {
          if (!attempt) {
            if (const std::optional<bool> again = lock_again()) {
              if (!*again && must_hold)
                throw LeaseLost("the lease on " + settings.key + " has been lost");
              return *again;
            }
            attempt = std::make_unique<Attempt>(takers(), settings);
          }
          return attempt->taker().acquire(timeout, is_detached, waiting, wake);
        });
  }

  detail::LockSettings settings;
  detail::HomeProcess home;
  detail::PerProcess<Takers> per_process;
};

Lock::Lock(const StoreOrClient& target, std::string_view name, LockOptions options)
    : state_(std::make_shared<State>(target, name, std::move(options))) {}

Lock::~Lock() = default;

bool Lock::acquire(milliseconds timeout, const std::stop_token& stop) {
  return state_->take(timeout, false, false).get(stop);
}

void Lock::lock(const std::stop_token& stop) {
  while (!state_->take(kForever, true, false).get(stop)) {
  }
}

Pending<bool> Lock::lock_async(milliseconds timeout) {
  const bool is_detached = state_->settings.owner == LockOwner::object;
  Pending<bool> taking = state_->take(timeout, timeout == kForever, is_detached);
  detail::PendingAccess::task(taking).needs_callers_thread = !is_detached;
  return taking;
}

bool Lock::unlock() {
  Takers& takers = state_->own_takers();
  const std::lock_guard lock(takers.mutex);
  if (LockTaker* const taker = takers.holder_or_releasing()) return taker->unlock();
  // The destructor of a guard from before the fork may be the caller.
  if (state_->home.is_forked()) return false;
  throw UsageError("unlock of a lock that is not locked");
}

bool Lock::held() {
  Takers& takers = state_->takers();
  const std::lock_guard lock(takers.mutex);
  LockTaker* const taker = takers.holder_or_releasing();
  return taker != nullptr && taker->held();
}

bool Lock::extend() { return extend(state_->settings.lease.length); }

bool Lock::extend(milliseconds span) {
  Takers& takers = state_->takers();
  span = detail::positive("span", span);
  const std::lock_guard lock(takers.mutex);
  LockTaker* const taker = takers.holder();
  return taker != nullptr && taker->extend(span);
}

std::int64_t Lock::fencing_token() const {
  Takers& takers = state_->own_takers();
  const std::lock_guard lock(takers.mutex);
  const LockTaker* const taker = takers.holder();
  if (taker == nullptr) throw UsageError("a lock that is not locked has no fencing token");
  return taker->fencing_token();
}

}  // namespace inlay
