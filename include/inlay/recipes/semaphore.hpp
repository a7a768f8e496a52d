#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

namespace detail {
class HeldLease;
}

struct SemaphoreOptions {
  // How many may hold it at once. It must be given, and its users should agree on it.
  std::int64_t permits = 0;
  // As for a Lock.
  std::optional<std::chrono::milliseconds> lease{};
  std::optional<bool> auto_renew{};
};

// One of a Semaphore's permits, which its destructor releases. Used by one thread at a time.
class INLAY_API Permit {
 public:
  explicit Permit(std::unique_ptr<detail::HeldLease> lease);
  Permit(Permit&& other) noexcept;
  Permit& operator=(Permit&& other) noexcept;
  ~Permit();

  // Leaves at least one lease from now. False if the permit is no longer held.
  bool extend();
  // True only if the server confirms that the lease lasted until now. If the server is out of
  // reach it gives false, and the next `release`, or the destructor, tries again.
  bool release() noexcept;

 private:
  std::unique_ptr<detail::HeldLease> lease_;
};

// At most so many holders at a time, each with a lease. Waiters are served in no set order.
class INLAY_API Semaphore {
 public:
  Semaphore(const StoreOrClient& target, std::string_view name, const SemaphoreOptions& options);
  ~Semaphore();

  Permit acquire(const std::stop_token& stop = {});
  // None if no permit comes free within `timeout`.
  std::optional<Permit> try_acquire(std::chrono::milliseconds timeout = {},
                                    const std::stop_token& stop = {}) {
    return acquire_async(timeout).get(stop);
  }
  Pending<std::optional<Permit>> acquire_async(std::chrono::milliseconds timeout = kForever);

  // How many permits are free now.
  std::int64_t available();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay
