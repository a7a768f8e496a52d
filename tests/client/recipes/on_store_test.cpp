// What the recipes gain on a Store.

#include <gmock/gmock.h>

#include <atomic>
#include <mutex>

#include "tests/client/forked_child.hpp"
#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using testing::IsEmpty;

using OnStoreTest = BackendTest;
INLAY_ON_ALL_BACKENDS(OnStoreTest);

TEST_P(OnStoreTest, NestedLocksReenterOnlyInTheirThread) {
  const Store store = open_store();
  Lock outer(store, "ledger");
  outer.lock();
  {
    Lock inner(store, "ledger");
    const std::lock_guard guard(inner);
    EXPECT_EQ(inner.fencing_token(), outer.fencing_token());
  }
  in_threads(1, [&](int) {
    EXPECT_FALSE(Lock(store, "ledger").try_lock());
    EXPECT_FALSE(outer.try_lock());
  });
  EXPECT_TRUE(outer.unlock());
  EXPECT_TRUE(Lock(other(), "ledger").try_lock());
}

TEST_P(OnStoreTest, ThreadsShareOneLockObjectAsAMutex) {
  const Store store = open_store();
  Lock lock(store, "ledger");
  store.call("SET", "n", 0);
  in_threads(4, [&](int) {
    for (int i = 0; i < 10; ++i) {
      const std::lock_guard guard(lock);
      store.call("SET", "n", std::stoi(store.call("GET", "n").string()) + 1);
    }
  });
  EXPECT_EQ(store.call("GET", "n").string(), "40");
}

TEST_P(OnStoreTest, ThreadsShareQueuesFiltersAndCaches) {
  {
    const Store store = open_store();
    WorkQueue work(store, "work");
    DelayQueue later(store, "later");
    BloomFilter seen(store, "seen", {.capacity = 10'000});
    Cache cache(store, "users");
    std::atomic<int> done = 0;
    std::atomic<int> new_items = 0;
    std::atomic<int> loads = 0;
    in_threads(4, [&](int) {
      for (const std::string& item : numbers(10)) {
        work.push(item);
        later.schedule(item, 0s);
        new_items += seen.add(item) ? 1 : 0;
        EXPECT_EQ(cache.get(item, [&] { return ++loads, item; }), item);
      }
      done += static_cast<int>(drain(work).size() + drain(later).size());
    });
    EXPECT_EQ(done, 80);
    EXPECT_EQ(new_items, 10);
    EXPECT_EQ(loads, 10);
  }
  EXPECT_THAT(keys("*receipt*"), IsEmpty());
}

TEST_P(OnStoreTest, ARedlockTakesStores) {
  const Node second(GetParam());
  const std::vector<Store> stores = {open_store(), second.open_store()};
  Redlock lock(stores, "ledger", {.server_timeout = kLong});
  EXPECT_TRUE(lock.try_lock());
  EXPECT_FALSE(Redlock(stores, "ledger", {.server_timeout = kLong}).try_lock());
  EXPECT_TRUE(lock.unlock());
}

TEST_P(OnStoreTest, CloseEndsARecipesWait) {
  const Store store = open_store();
  WorkQueue queue(store, "work");
  wait_for([&] { store.close(); }, [&] { EXPECT_THROW(queue.take(kLong), ConnectionError); });
  EXPECT_THROW(queue.push("job"), ConnectionError);
}

using OnStoreFaultTest = BackendTest;
INLAY_ON_OWN_BACKENDS(OnStoreFaultTest);

TEST_P(OnStoreFaultTest, OneThreadRenewsTheLeasesOfEveryThread) {
  const Store store = open_store();
  std::vector<std::unique_ptr<Lock>> locks(3);
  in_threads(3, [&](int i) {
    auto& lock = locks[static_cast<std::size_t>(i)];
    lock = std::make_unique<Lock>(store, std::to_string(i),
                                  LockOptions{.lease = 3h, .auto_renew = true});
    lock->lock();
  });
  Semaphore semaphore(store, "slots", {.permits = 1, .lease = 3h, .auto_renew = true});
  Permit permit = semaphore.acquire();
  RunOnce once(store, "payments", {.lease = 3h, .auto_renew = true});
  const auto claim = once.claim("7");
  for (int hour = 0; hour < 5; ++hour) {
    await_blocked();
    EXPECT_FALSE(controls().wait_for_blocked(2, 0ms));
    controls().advance(1h);
  }
  for (const auto& lock : locks) EXPECT_TRUE(lock->unlock());
  EXPECT_TRUE(permit.release());
  EXPECT_FALSE(once.claim("7"));
}

TEST_P(OnStoreFaultTest, EveryStepOutlastsManyLostReplies) {
  const Store store = open_store();
  Lock lock(store, "ledger", {.lease = 1h});
  WorkQueue queue(store, "work");
  const auto use = [&](std::uint64_t losses) {
    const auto lose = [&] {
      if (losses == 0) return;
      controls().add_fault(
          {.kind = Fault::Kind::drop_reply, .command = "evalsha", .times = losses});
    };
    lose();
    EXPECT_TRUE(lock.try_lock());
    lose();
    EXPECT_TRUE(lock.unlock());
    lose();
    queue.push("job");
    lose();
    const Job job = queue.take().value();
    EXPECT_EQ(shown(job), "job #1");
    lose();
    EXPECT_TRUE(queue.ack(job));
    EXPECT_FALSE(queue.take());
  };
  use(0);
  use(6);
  EXPECT_THAT(controls().faults(), IsEmpty());
}

using OnStoreForkTest = BackendTest;
INLAY_ON_BACKENDS(OnStoreForkTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(OnStoreForkTest, AChildIsANewOwnerOfObjectsMadeBeforeIt) {
  const Store store = open_store();
  std::optional<Lock> held(std::in_place, store, "held", LockOptions{.lease = 1h});
  Lock spare(store, "spare", {.lease = 1h});
  Semaphore semaphore(store, "slots", {.permits = 1, .lease = 1h});
  WorkQueue queue(store, "work");
  held->lock();
  std::optional<Permit> permit = semaphore.acquire();
  queue.push("before");
  EXPECT_TRUE(holds_in_child([&] {
    const bool is_rival = !held->try_lock() && !held->unlock() && !semaphore.try_acquire();
    held.reset();
    permit.reset();
    queue.push("child");
    return is_rival && spare.try_lock() && spare.unlock();
  }));
  queue.push("after");
  EXPECT_EQ(drain(queue), (Strings{"before", "child", "after"}));
  EXPECT_TRUE(held->unlock());
  EXPECT_TRUE(permit->release());
}

}  // namespace
}  // namespace inlay::test
