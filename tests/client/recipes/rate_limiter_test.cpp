#include <gmock/gmock.h>

#include <atomic>
#include <random>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using std::chrono::milliseconds;

using RateLimiterTest = BackendTest;
INLAY_ON_ALL_BACKENDS(RateLimiterTest);

TEST_P(RateLimiterTest, RivalsShareEachKeysLimit) {
  RateLimiter limiter(open_store(), "api", {.limit = 25, .window = 1h});
  std::atomic<int> allowed = 0;
  in_threads(4, [&](int) {
    for (int i = 0; i < 10; ++i) allowed += limiter.try_acquire("ada") ? 1 : 0;
  });
  EXPECT_EQ(allowed, 25);
  EXPECT_EQ(limiter.try_acquire("bob", 5).remaining, 20);
}

TEST_P(RateLimiterTest, ARefusalCountsForNothingAndSaysWhenToRetry) {
  RateLimiter limiter(client(), "api", {.limit = 10, .window = 1h});
  limiter.acquire("ada", 7);
  const RateDecision refusal = limiter.try_acquire("ada", 4);
  EXPECT_FALSE(refusal);
  EXPECT_EQ(refusal.remaining, 3);
  EXPECT_THAT(refusal.retry_after, testing::AllOf(testing::Gt(59min), testing::Le(1h)));
  EXPECT_TRUE(limiter.try_acquire("ada", 3));
}

TEST_P(RateLimiterTest, AWaiterGoesOnWhenTheWindowHasMoved) {
  RateLimiter limiter(client(), "api", {.limit = 1, .window = kShort});
  const milliseconds start = server_time();
  limiter.acquire("ada");
  wait_through(kShort, [&] { limiter.acquire("ada"); });
  EXPECT_GE(server_time() - start, kShort);
  pass(kShort);
  EXPECT_THAT(keys("*:log:*"), testing::IsEmpty());
}

TEST_P(RateLimiterTest, ALostReplyIsCountedOnce) {
  ClientFaults faults{.lost_replies = 2};
  Client faulty = faulty_client(client(), faults);
  RateLimiter limiter(faulty, "api", {.limit = 2, .window = 1h});
  EXPECT_EQ(limiter.try_acquire("ada").remaining, 1);
  faults.lost_replies = 2;
  EXPECT_TRUE(limiter.try_acquire("ada"));
  EXPECT_FALSE(limiter.try_acquire("ada"));
}

TEST_P(RateLimiterTest, RefusesACostOrALimitThatMakesNoSense) {
  RateLimiter limiter(client(), "api", {.limit = 2});
  EXPECT_THROW(limiter.acquire("ada", 3), UsageError);
  EXPECT_THROW(limiter.acquire("ada", 0), UsageError);
  EXPECT_THROW(RateLimiter(client(), "api", {}), UsageError);
  EXPECT_THROW(RateLimiter(client(), "api", {.limit = INT64_MAX}), UsageError);
}

using RateLimiterModelTest = BackendTest;
INLAY_ON_BACKENDS(RateLimiterModelTest, Backend::in_process);

// The large unit takes the running totals past their modulus many times.
TEST_P(RateLimiterModelTest, AgreesWithAListOfAllThatWasAllowed) {
  constexpr milliseconds kWindow(50);
  for (const std::int64_t unit : {std::int64_t{1}, std::int64_t{49'999'999'999'999}}) {
    RateLimiter limiter(client(), std::to_string(unit), {.limit = 20 * unit, .window = kWindow});
    std::vector<std::pair<milliseconds, std::int64_t>> allowed;
    const auto used_at = [&](milliseconds time) {
      std::int64_t sum = 0;
      for (const auto& [at, cost] : allowed) sum += at > time - kWindow ? cost : 0;
      return sum;
    };
    std::mt19937 random(1);
    for (int step = 0; step < 400; ++step) {
      if (random() % 3 != 0) controls().advance(milliseconds(1 + random() % 9));
      const milliseconds now = server_time();
      const auto cost = static_cast<std::int64_t>(1 + random() % 6) * unit;
      milliseconds retry_after(0);
      while (used_at(now + retry_after) + cost > 20 * unit) ++retry_after;
      if (retry_after == 0ms) allowed.emplace_back(now, cost);

      const RateDecision decision = limiter.try_acquire("key", cost);
      ASSERT_EQ(decision.allowed, retry_after == 0ms) << step;
      ASSERT_EQ(decision.retry_after, retry_after) << step;
      ASSERT_EQ(decision.remaining, 20 * unit - used_at(now)) << step;
    }
  }
}

}  // namespace
}  // namespace inlay::test
