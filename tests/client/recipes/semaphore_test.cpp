#include <gmock/gmock.h>

#include <atomic>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using SemaphoreTest = BackendTest;
INLAY_ON_ALL_BACKENDS(SemaphoreTest);

TEST_P(SemaphoreTest, NeverHasMoreHoldersThanPermits) {
  const Store store = open_store();
  Semaphore slots(store, "slots", {.permits = 2});
  in_threads(5, [&](int) {
    for (int i = 0; i < 10; ++i) {
      Permit permit = slots.acquire();
      EXPECT_LE(store.call("INCR", "inside").integer(), 2);
      store.call("DECR", "inside");
      EXPECT_TRUE(permit.release());
    }
  });
  EXPECT_EQ(slots.available(), 2);
}

TEST_P(SemaphoreTest, AWaiterGetsAReleasedPermit) {
  Semaphore slots(open_store(), "slots", {.permits = 2, .lease = 1h});
  const Permit first = slots.acquire();
  std::optional<Permit> second = slots.try_acquire();
  EXPECT_EQ(slots.available(), 0);
  EXPECT_FALSE(slots.try_acquire());
  wait_through(kShort, [&] { EXPECT_FALSE(slots.try_acquire(kShort)); });
  wait_for([&] { second.reset(); }, [&] { EXPECT_TRUE(slots.try_acquire(kLong)); });
}

TEST_P(SemaphoreTest, AHolderThatStallsLosesItsPermitAndCannotFreeAnothers) {
  Permit stalled = Semaphore(client(), "slots", {.permits = 1, .lease = kShort}).acquire();
  Semaphore slots(other(), "slots", {.permits = 1, .lease = 1h});
  std::optional<Permit> next;
  wait_through(kShort, [&] { next = slots.try_acquire(kLong); });
  EXPECT_FALSE(stalled.extend());
  EXPECT_FALSE(stalled.release());
  EXPECT_EQ(slots.available(), 0);
  EXPECT_TRUE(next.value().extend());
}

TEST_P(SemaphoreTest, ALostReplyTakesAndReleasesOnePermit) {
  ClientFaults faults{.lost_replies = 2};
  Client faulty = faulty_client(client(), faults);
  Semaphore slots(faulty, "slots", {.permits = 1, .lease = 1h});
  Permit permit = slots.try_acquire().value();
  faults.lost_replies = 2;
  EXPECT_TRUE(permit.release());
  EXPECT_FALSE(permit.release());
  EXPECT_EQ(slots.available(), 1);
}

TEST_P(SemaphoreTest, LeavesNoKeyAndNeedsItsPermits) {
  Semaphore(client(), "slots", {.permits = 3}).acquire();
  EXPECT_THAT(keys(), testing::IsEmpty());
  EXPECT_THROW(Semaphore(client(), "slots", {}), UsageError);
}

}  // namespace
}  // namespace inlay::test
