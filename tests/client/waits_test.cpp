// Cancelling a wait, and waiting without a thread.

#include <gmock/gmock.h>

#include <stop_token>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

class WaitTest : public BackendTest {
 protected:
  void expect_cancelled(const std::function<void(const std::stop_token&)>& wait) {
    std::stop_source source;
    wait_for([&] { source.request_stop(); },
             [&] { EXPECT_THROW(wait(source.get_token()), Cancelled); });
    // A closed connection is noticed a moment later.
    while (other().call("INFO", "clients").string().find("blocked_clients:0") ==
           std::string::npos) {
      std::this_thread::yield();
    }
  }

  template <class T>
  std::future<T> start(Waiter& waiter, Pending<T> pending, const std::stop_token& stop = {}) {
    std::packaged_task<T(Pending<T>)> done([](Pending<T> over) { return over.get(); });
    std::future<T> result = done.get_future();
    waiter.add(std::move(pending), std::move(done), stop);
    return result;
  }
};
INLAY_ON_ALL_BACKENDS(WaitTest);

TEST_P(WaitTest, ACancelledPopTakesNothingAndKeepsItsConnection) {
  const Store store = open_store();
  const Reply id = client().call("CLIENT", "ID");
  expect_cancelled([&](const auto& stop) { client().call(stop, "BLPOP", "q", 0); });
  expect_cancelled(
      [&](const auto& stop) { store.call(stop, "BLMOVE", "q", "r", "LEFT", "LEFT", 0); });
  EXPECT_EQ(client().call("CLIENT", "ID"), id);
  store.call("RPUSH", "q", "a");
  EXPECT_EQ(client().call("LLEN", "q").integer(), 1);
}

TEST_P(WaitTest, ACancelThatRacesAPushLosesNoElement) {
  for (int round = 0; round < 20; ++round) {
    Pending<Reply> pop = client().call_async("BLPOP", "q", 0);
    ASSERT_FALSE(pop.wait_for(0ms));
    std::stop_source source;
    source.request_stop();
    std::int64_t popped = 1;
    {
      const std::jthread pusher([&] { other().call("RPUSH", "q", "a"); });
      try {
        pop.get(source.get_token());
      } catch (const Cancelled&) {
        popped = 0;
      }
    }
    EXPECT_EQ(popped + client().call("DEL", "q").integer(), 1);
  }
}

TEST_P(WaitTest, AStopThatCameFirstRunsNothing) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(client().call(source.get_token(), "INCR", "n"), Cancelled);
  EXPECT_THROW(Lock(client(), "a").lock(source.get_token()), Cancelled);
  EXPECT_EQ(keys(), Strings());
}

TEST_P(WaitTest, EveryRecipesWaitIsCancelled) {
  const Store store = open_store();
  Lock held(other(), "lock", {.lease = 1h});
  held.lock();
  Lock lock(store, "lock", {.lease = 1h});
  expect_cancelled([&](const auto& stop) { lock.lock(stop); });
  EXPECT_TRUE(held.unlock());
  EXPECT_TRUE(lock.try_lock());

  Semaphore semaphore(store, "slots", {.permits = 1, .lease = 1h});
  const Permit permit = semaphore.acquire();
  expect_cancelled([&](const auto& stop) { semaphore.acquire(stop); });

  RateLimiter limiter(store, "rate", {.limit = 1, .window = 1h});
  limiter.acquire("k");
  expect_cancelled([&](const auto& stop) { limiter.acquire("k", 1, stop); });

  RunOnce once(store, "once", {.lease = 1h});
  const auto claim = once.claim("k");
  expect_cancelled([&](const auto& stop) { once.run("k", [] { return ""; }, stop); });

  Cache cache(store, "cache", {.source_timeout = 1h});
  const Cache::Lookup loading = cache.lookup_async("k").get();
  expect_cancelled([&](const auto& stop) { cache.get("k", [] { return ""; }, stop); });
  expect_cancelled([&](const auto& stop) { cache.sweep(kLong, stop); });

  DelayQueue later(client(), "later");
  expect_cancelled([&](const auto& stop) { later.take(kLong, stop); });
  WorkQueue work(client(), "work");
  expect_cancelled([&](const auto& stop) { work.take(kLong, stop); });
  work.push("job");
  EXPECT_EQ(shown(work.take()), "job #1");
}

TEST_P(WaitTest, ARedlockWaitsInSteps) {
  const std::vector<Store> stores = {open_store()};
  const RedlockOptions options{.server_timeout = kLong, .retry_delay = 2ms};
  Redlock holder(stores, "a", options);
  Redlock rival(stores, "a", options);
  holder.lock();
  EXPECT_FALSE(rival.lock_async().wait_for(5ms));
  Pending<bool> taking = rival.lock_async();
  EXPECT_FALSE(taking.wait_for(0ms));
  holder.unlock();
  EXPECT_TRUE(taking.get());
}

TEST_P(WaitTest, AClientServesNothingElseDuringAWait) {
  Pending<Reply> pop = client().call_async("BLPOP", "q", 0);
  EXPECT_FALSE(pop.wait_for(1ms));
  EXPECT_THROW(client().call("PING"), UsageError);
  other().call("RPUSH", "q", "a");
  EXPECT_EQ(pop.get().to_string(), R"(["q", "a"])");
  EXPECT_THROW(pop.get(), UsageError);
  EXPECT_EQ(client().call("PING").string(), "PONG");
}

TEST_P(WaitTest, AWaitInStepsTimesOutByTheServersClock) {
  const Store store = open_store();
  WorkQueue queue(store, "work");
  Waiter waiter;
  wait_through(kShort, [&] { EXPECT_FALSE(start(waiter, queue.take_async(kShort)).get()); });
}

TEST_P(WaitTest, OneWaiterServesManyWaits) {
  const Store store = open_store();
  WorkQueue queue(store, "work");
  Waiter waiter;
  std::vector<std::future<std::optional<Job>>> takers(20);
  for (auto& taker : takers) taker = start(waiter, queue.take_async(kForever));
  await_blocked(takers.size());
  for (const std::string& payload : numbers(20)) queue.push(payload);
  Strings payloads;
  for (auto& taker : takers) payloads.push_back(taker.get().value().payload);
  EXPECT_THAT(payloads, testing::UnorderedElementsAreArray(numbers(20)));
}

TEST_P(WaitTest, TasksOfOneWaiterAreRivalsForALock) {
  const Store store = open_store();
  Lock first(store, "a", {.lease = 1h, .owner = LockOwner::object});
  Lock second(store, "a", {.lease = 1h, .owner = LockOwner::object});
  Lock by_thread(store, "a");
  Waiter waiter;
  EXPECT_TRUE(start(waiter, first.lock_async()).get());
  std::future<bool> waiting = start(waiter, second.lock_async());
  await_blocked();
  EXPECT_TRUE(first.unlock());
  EXPECT_TRUE(waiting.get());
  EXPECT_THROW(start(waiter, by_thread.lock_async()), UsageError);
}

TEST_P(WaitTest, AWaitersWaitsEndWithAStopACloseOrTheWaiter) {
  const Store store = open_store();
  std::optional<Waiter> waiter(std::in_place);
  std::stop_source source;
  auto stopped = start(*waiter, store.call_async("BLPOP", "q", 0), source.get_token());
  auto closed = start(*waiter, store.call_async("BLPOP", "q", 0));
  auto left = start(*waiter, client().call_async("BLPOP", "q", 0));
  await_blocked(3);
  source.request_stop();
  EXPECT_THROW(stopped.get(), Cancelled);
  store.close();
  EXPECT_THROW(closed.get(), ConnectionError);
  waiter.reset();
  EXPECT_THROW(left.get(), Cancelled);
}

TEST_P(WaitTest, AReceiveIsWokenOrCancelled) {
  client().call("SUBSCRIBE", "news");
  EXPECT_FALSE(client().receive_async(1ms).get());
  Waiter waiter;
  std::stop_source source;
  auto cancelled = start(waiter, client().receive_async(), source.get_token());
  source.request_stop();
  EXPECT_THROW(cancelled.get(), Cancelled);
  auto message = start(waiter, client().receive_async());
  other().call("PUBLISH", "news", "hello");
  EXPECT_EQ(message.get()->to_string(), R"(["message", "news", "hello"])");
}

using RemoteWaitTest = WaitTest;
INLAY_ON_BACKENDS(RemoteWaitTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(RemoteWaitTest, AUserWhoMayNotUnblockCancelsRecipesButNotPops) {
  other().call("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-@admin");
  client().call("AUTH", "app", "pw");
  WorkQueue work(client(), "work");
  expect_cancelled([&](const auto& stop) { work.take(kLong, stop); });

  Pending<Reply> pop = client().call_async("BLPOP", "q", 0);
  EXPECT_FALSE(pop.wait_for(0ms));
  std::stop_source source;
  source.request_stop();
  EXPECT_THAT(thrown<OutcomeUnknown>([&] { pop.get(source.get_token()); }), HasSubstr("NOPERM"));
}

}  // namespace
}  // namespace inlay::test
