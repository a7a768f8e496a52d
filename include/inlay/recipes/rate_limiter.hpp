#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

// A limiter's users should agree on these.
struct RateLimiterOptions {
  // The most that one key is allowed in any span of `window`. It must be given.
  std::int64_t limit = 0;
  std::chrono::milliseconds window = std::chrono::seconds(1);
};

struct RateDecision {
  bool allowed = false;
  // How much more the key would be allowed now.
  std::int64_t remaining = 0;
  // After a refusal: how long until the same cost fits, if nobody else takes it.
  std::chrono::milliseconds retry_after{};

  explicit operator bool() const { return allowed; }
};

// An exact sliding window for each key. A refusal counts for nothing.
class INLAY_API RateLimiter {
 public:
  RateLimiter(const StoreOrClient& target, std::string_view name,
              const RateLimiterOptions& options);
  ~RateLimiter();

  // Counts `cost` against the key if it fits, waiting up to `timeout` for that. A cost above the
  // limit, which could never fit, throws UsageError.
  RateDecision try_acquire(std::string_view key, std::int64_t cost = 1,
                           std::chrono::milliseconds timeout = {},
                           const std::stop_token& stop = {}) {
    return acquire_async(key, cost, timeout).get(stop);
  }
  Pending<RateDecision> acquire_async(std::string_view key, std::int64_t cost = 1,
                                      std::chrono::milliseconds timeout = kForever);
  // Waits for as long as it takes. Waiters are served in no set order.
  void acquire(std::string_view key, std::int64_t cost = 1, const std::stop_token& stop = {});

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace inlay
