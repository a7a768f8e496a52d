#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

namespace detail {

// Rounds up, and saturates where a plain conversion would overflow.
inline std::chrono::milliseconds whole_timeout(
    std::chrono::duration<long double, std::milli> span) {
  using std::chrono::milliseconds;
  if (span >= milliseconds::max() / 2) return milliseconds::max();
  return span > milliseconds(0) ? std::chrono::ceil<milliseconds>(span) : milliseconds(0);
}

// Adds the standard's timed forms to a lock that has `acquire(timeout, stop)`.
template <class Lockable>
class TimedForms {
 public:
  bool try_lock() { return try_lock_for(std::chrono::milliseconds(0)); }
  template <class Rep, class Period>
  bool try_lock_for(std::chrono::duration<Rep, Period> timeout, const std::stop_token& stop = {}) {
    return static_cast<Lockable*>(this)->acquire(whole_timeout(timeout), stop);
  }
  template <class Clock, class Duration>
  bool try_lock_until(std::chrono::time_point<Clock, Duration> deadline,
                      const std::stop_token& stop = {}) {
    const std::chrono::duration<long double> end = deadline.time_since_epoch();
    return try_lock_for(end - Clock::now().time_since_epoch(), stop);
  }

 private:
  friend Lockable;
  TimedForms() = default;
};

}  // namespace detail

// A holder tried to lock again after its lease had run out.
class INLAY_API LeaseLost : public Error {
 public:
  using Error::Error;
};

enum class LockOwner : std::uint8_t {
  // Locks of one name, on one Store or client and in one thread, re-enter each other.
  thread,
  // Only the same object locks again. For tasks that share a thread, such as coroutines.
  object,
};

struct LockOptions {
  // How long the lock outlives a holder that dies, or one that does not renew it. 30 s if not
  // given.
  std::optional<std::chrono::milliseconds> lease{};
  // Whether the lease is renewed at each third of its length while the lock is held, by a thread
  // that the locks of a Store or client share. If not given, it is renewed unless `lease` is given.
  std::optional<bool> auto_renew{};
  // For a lock that is renewed: called once, on a thread of its own, if the lease is lost or has
  // not been confirmed for its whole length. It must not use the lock or its client.
  std::function<void()> on_lost{};
  LockOwner owner = LockOwner::thread;
};

// A lock with a lease, on one server. It works with std::unique_lock, and has `try_lock`,
// `try_lock_for` and `try_lock_until`. Its owner may lock again, and must then unlock as often.
// Waiters are served in no set order. On a Store, threads may share the object as they would a
// mutex, unless its owner is `LockOwner::object`.
class INLAY_API Lock : public detail::TimedForms<Lock> {
 public:
  Lock(const StoreOrClient& target, std::string_view name, LockOptions options = {});
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  // Releases the lock if it is held.
  ~Lock();

  // To a holder whose lease is lost, this throws LeaseLost, and the `try_` forms give false. It
  // throws UsageError if this thread took the lock in a way that this object cannot re-enter.
  void lock() { lock(std::stop_token()); }
  void lock(const std::stop_token& stop);
  // As `try_lock_for`, or with no timeout as `lock`. A Waiter takes it only if the owner is
  // `LockOwner::object`.
  Pending<bool> lock_async(std::chrono::milliseconds timeout = kForever);
  // The last unlock releases the lock, and gives true only if the server confirms that the lease
  // lasted until then. If the server is out of reach or answers with an error, it gives false and
  // keeps the token: the next `unlock` or `lock`, or the destructor, tries again.
  bool unlock();

  // Asks the server whether this object holds the lock.
  bool held();
  // Leaves at least one lease, or `span`, from now. False if the lock is not held.
  bool extend();
  bool extend(std::chrono::milliseconds span);

  // Greater than that of every earlier holder. A resource that refuses a number lower than one it
  // has seen is safe from a holder that has stalled. Only while locked.
  std::int64_t fencing_token() const;

 private:
  friend TimedForms;
  struct State;

  bool acquire(std::chrono::milliseconds timeout, const std::stop_token& stop);

  std::shared_ptr<State> state_;
};

// All in real time.
struct RedlockOptions {
  std::chrono::milliseconds lease = std::chrono::seconds(30);
  // How long one server may take, connecting included.
  std::chrono::milliseconds server_timeout = std::chrono::milliseconds(100);
  // The pause between attempts is random, from half of this up to this.
  std::chrono::milliseconds retry_delay = std::chrono::milliseconds(200);
  // The share of the lease that is given up, as clocks may run at different rates.
  double clock_drift = 0.01;
};

// A lock held on a majority of independent servers, one for each client or Store. It works with
// std::unique_lock: `try_lock` makes one attempt, and the others repeat it. A server that is down
// counts as one that refuses; an error that will not pass, such as a wrong password, is thrown if
// it costs the majority. It is not reentrant, and has no fencing token. Used by one thread at a
// time.
class INLAY_API Redlock : public detail::TimedForms<Redlock> {
 public:
  Redlock(std::span<Client> clients, std::string_view name, const RedlockOptions& options = {});
  Redlock(std::span<const Store> stores, std::string_view name, const RedlockOptions& options = {});
  // Releases the lock if it is held.
  ~Redlock();

  void lock() { acquire(kForever, {}); }
  void lock(const std::stop_token& stop) { acquire(kForever, stop); }
  Pending<bool> lock_async(std::chrono::milliseconds timeout = kForever);
  // True if the lock was still valid. A server that fails is tried again by the next `unlock` or
  // attempt, or by the destructor.
  bool unlock();

  // How much longer the lock may be relied on; zero if it is not held.
  std::chrono::milliseconds validity() const;
  // Starts the lease again. False unless a majority agrees while the lock is still valid.
  bool extend();

 private:
  friend TimedForms;
  struct State;

  bool acquire(std::chrono::milliseconds timeout, const std::stop_token& stop);

  std::unique_ptr<State> state_;
};

}  // namespace inlay
