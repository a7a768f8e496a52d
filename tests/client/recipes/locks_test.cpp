#include <gmock/gmock.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;
using Kind = Fault::Kind;

constexpr const char* kLedger = "inlay:lock:{ledger}";

using LockTest = BackendTest;
INLAY_ON_ALL_BACKENDS(LockTest);

TEST_P(LockTest, ExcludesOthersWhileAUniqueLockHoldsIt) {
  inlay::Lock lock(client(), "ledger", {.lease = 10s});
  Lock rival(other(), "ledger");
  {
    const std::unique_lock guard(lock);
    EXPECT_FALSE(std::unique_lock(rival, std::try_to_lock).owns_lock());
    EXPECT_FALSE(std::unique_lock(rival, std::chrono::system_clock::time_point::min()).owns_lock());
    EXPECT_TRUE(Lock(other(), "another").try_lock());
  }
  EXPECT_TRUE(std::unique_lock(rival, 1.5s).owns_lock());
  EXPECT_TRUE(std::unique_lock(rival, std::chrono::steady_clock::now() + 1s).owns_lock());
}

TEST_P(LockTest, IsReleasedByTheLastOfItsUnlocks) {
  Lock lock(client(), "ledger");
  Lock rival(other(), "ledger");
  lock.lock();
  const std::int64_t fence = lock.fencing_token();
  ASSERT_TRUE(lock.try_lock());
  EXPECT_EQ(lock.fencing_token(), fence);
  lock.unlock();
  EXPECT_FALSE(rival.try_lock());
  EXPECT_TRUE(lock.unlock());
  EXPECT_TRUE(rival.try_lock());
  EXPECT_THROW(lock.unlock(), UsageError);
  EXPECT_THROW(lock.fencing_token(), UsageError);
}

TEST_P(LockTest, WakesAWaiterAtItsRelease) {
  Lock lock(client(), "ledger", {.lease = 1h});
  Lock waiter(other(), "ledger");
  lock.lock();
  wait_for([&] { lock.unlock(); },
           [&] { EXPECT_TRUE(waiter.try_lock_for(std::chrono::hours::max())); });
  EXPECT_TRUE(waiter.held());
}

TEST_P(LockTest, GivesUpAtTheTimeout) {
  Lock lock(client(), "ledger", {.lease = 1h});
  Lock waiter(other(), "ledger");
  lock.lock();
  const auto start = server_time();
  wait_through(kShort, [&] { EXPECT_FALSE(waiter.try_lock_for(kShort)); });
  EXPECT_GE(server_time() - start, kShort);
}

TEST_P(LockTest, AHolderThatStallsCannotTouchItsSuccessorsLock) {
  Lock stalled(client(), "ledger", {.lease = kShort});
  Lock successor(other(), "ledger");
  stalled.lock();
  wait_through(kShort, [&] { EXPECT_TRUE(successor.try_lock_for(kLong)); });

  EXPECT_GT(successor.fencing_token(), stalled.fencing_token());
  EXPECT_FALSE(stalled.held());
  EXPECT_FALSE(stalled.extend());
  EXPECT_FALSE(stalled.try_lock());
  EXPECT_THROW(stalled.lock(), LeaseLost);
  EXPECT_FALSE(stalled.unlock());
  EXPECT_TRUE(successor.held());
}

TEST_P(LockTest, ExtendsItsLeaseAndNeverShortensIt) {
  Lock lock(client(), "ledger");
  EXPECT_FALSE(lock.extend());
  lock.lock();
  EXPECT_TRUE(lock.extend(1h));
  EXPECT_TRUE(lock.extend());
  EXPECT_GT(other().call("TTL", kLedger).integer(), 3500);
}

TEST_P(LockTest, FencingTokensRiseEvenAfterTheDataIsLost) {
  Lock lock(client(), "ledger");
  std::int64_t last = 0;
  for (int round = 0; round < 4; ++round) {
    const std::lock_guard guard(lock);
    EXPECT_GT(lock.fencing_token(), last);
    last = lock.fencing_token();
    if (round != 2) continue;
    other().call("FLUSHALL");
    pass(1ms);
  }
}

TEST_P(LockTest, KeepsThreadsOutOfEachOthersWay) {
  const auto count = [&] {
    Client own = connect();
    Lock lock(own, "ledger", {.lease = 1h});
    for (int i = 0; i < 20; ++i) {
      const std::lock_guard guard(lock);
      own.call("SET", "count", own.call("INCRBY", "count", 0).integer() + 1);
    }
  };
  std::vector<std::future<void>> threads(4);
  for (auto& thread : threads) thread = std::async(std::launch::async, count);
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(client().call("GET", "count").string(), "80");
}

TEST_P(LockTest, RenewsOnItsClientsDatabaseAndReportsALoss) {
  client().call("SELECT", 3);
  other().call("SELECT", 3);
  std::promise<void> lost;
  Lock lock(client(), "ledger",
            {.lease = 1500ms, .auto_renew = true, .on_lost = [&] { lost.set_value(); }});
  other().call("HELLO", 3);
  other().call("CLIENT", "TRACKING", "ON");
  lock.lock();
  other().call("EXISTS", kLedger);
  wait_through(500ms, [&] { EXPECT_TRUE(other().receive(kLong)); });
  EXPECT_TRUE(lock.held());

  other().call("DEL", kLedger);
  wait_through(500ms,
               [&] { EXPECT_EQ(lost.get_future().wait_for(kLong), std::future_status::ready); });
  EXPECT_FALSE(lock.unlock());
}

TEST_P(LockTest, KeepsItsStoredFormat) {
  Lock lock(client(), "ledger", {.lease = 1h});
  lock.lock();
  EXPECT_EQ(keys(), (Strings{"inlay:lock:fence", kLedger}));
  EXPECT_THAT(other().call("GET", kLedger).string(), testing::MatchesRegex("[0-9a-f]{32}:[0-9]+"));
  EXPECT_EQ(other().call("GET", "inlay:lock:fence").string(), std::to_string(lock.fencing_token()));
  Lock waiter(other(), "ledger");
  wait_for(
      [&] {
        EXPECT_EQ(client().call("TYPE", "inlay:lock:{ledger}:wake").string(), "stream");
        lock.unlock();
      },
      [&] { waiter.lock(); });
  for (const std::string& key : keys()) EXPECT_GT(client().call("PTTL", key).integer(), 0) << key;
}

TEST_P(LockTest, WorksInResp3AndAfterItsScriptsAreFlushed) {
  client().call("HELLO", 3);
  Lock lock(client(), "ledger");
  lock.lock();
  other().call("SCRIPT", "FLUSH");
  EXPECT_FALSE(Lock(client(), "ledger", {.owner = LockOwner::object}).try_lock());
  EXPECT_TRUE(lock.unlock());
}

class LockFaultTest : public BackendTest {
 protected:
  // So that a fault on EVALSHA meets a script that runs.
  void SetUp() override {
    BackendTest::SetUp();
    client().call("CLIENT", "SETNAME", "victim");
    Lock(client(), "warm-up").lock();
  }
  void fail(Kind kind, std::uint64_t times) {
    controls().add_fault({.kind = kind, .command = "evalsha", .client = "victim", .times = times});
  }
};
INLAY_ON_OWN_BACKENDS(LockFaultTest);

TEST_P(LockFaultTest, NamesTheCauseOfBadParameters) {
  const auto cause = [&](std::string_view name, const LockOptions& options) {
    return thrown<UsageError>([&] { const Lock lock(client(), name, options); });
  };
  EXPECT_EQ(cause("ledger", {.lease = 0s}), "lease must be positive, not 0");
  EXPECT_EQ(cause("ledger", {.lease = 1s, .on_lost = [] {}}), "on_lost needs auto_renew");
  EXPECT_THAT(cause("", {}), HasSubstr("name must not be empty"));
  EXPECT_TRUE(Lock(client(), "ledger", {.lease = std::chrono::milliseconds::max()}).try_lock());
}

TEST_P(LockFaultTest, ADroppedReplyNeitherLosesNorDoublesTheLock) {
  Lock lock(client(), "ledger");
  fail(Kind::drop_reply, 2);
  EXPECT_TRUE(lock.try_lock());
  EXPECT_TRUE(controls().faults().empty());
  EXPECT_FALSE(Lock(other(), "ledger").try_lock());

  fail(Kind::drop_reply, 1);
  lock.unlock();
  EXPECT_TRUE(controls().faults().empty());
  EXPECT_TRUE(Lock(other(), "ledger").try_lock());
  EXPECT_EQ(client().call("CLIENT", "GETNAME").string(), "victim");
}

TEST_P(LockFaultTest, FindsTheLockThatAnAttemptInDoubtTook) {
  Lock lock(client(), "ledger", {.lease = 10s});
  fail(Kind::drop_reply, 3);
  EXPECT_THROW(lock.try_lock(), OutcomeUnknown);
  controls().advance(9s);
  EXPECT_TRUE(lock.try_lock());
  EXPECT_EQ(other().call("TTL", kLedger).integer(), 10);
}

TEST_P(LockFaultTest, UnlocksQuietlyInAnOutage) {
  Lock lock(client(), "ledger");
  lock.lock();
  controls().begin_outage();
  EXPECT_FALSE(lock.unlock());
  EXPECT_THROW(lock.try_lock(), ConnectionError);
  controls().end_outage(DataFate::lost);
  EXPECT_TRUE(lock.try_lock());
}

TEST_P(LockFaultTest, DoesNotHideThatAWatchWasLost) {
  client().call("WATCH", "balance");
  fail(Kind::disconnect, 1);
  EXPECT_THROW(Lock(client(), "ledger").try_lock(), ConnectionError);
  EXPECT_THROW(client().call("MULTI"), ConnectionError);
}

TEST_P(LockFaultTest, ReconnectsAsTheSameUser) {
  other().call("ACL", "SETUSER", "app", "on", ">secret", "~inlay:*", "+@all");
  client().call("AUTH", "app", "secret");
  fail(Kind::disconnect, 1);
  EXPECT_TRUE(Lock(client(), "ledger").try_lock());
  EXPECT_THAT(client().call("GET", "forbidden").string(), testing::StartsWith("NOPERM"));
  other().call("ACL", "DELUSER", "app");
  EXPECT_THROW(Lock(client(), "ledger").try_lock(), ConnectionError);
}

TEST_P(LockFaultTest, AWaiterSendsNothingUntilTheLeaseEnds) {
  Lock holder(other(), "ledger", {.lease = 1h});
  Lock waiter(client(), "ledger");
  holder.lock();
  wait_for(
      [&] {
        controls().clear_command_log();
        for (int minute = 0; minute < 60; ++minute) controls().advance(1min);
        EXPECT_TRUE(controls().command_log().empty());
        controls().advance(1ms);
      },
      [&] { waiter.lock(); });
}

TEST_P(LockFaultTest, AWaiterOutlivesItsConnection) {
  const std::int64_t id = client().call("CLIENT", "ID").integer();
  Lock holder(other(), "ledger", {.lease = 1h});
  Lock waiter(client(), "ledger");
  holder.lock();
  wait_for(
      [&] {
        other().call("CLIENT", "KILL", "ID", id);
        await_blocked();
        holder.unlock();
      },
      [&] { waiter.lock(); });
  EXPECT_TRUE(waiter.held());
}

TEST_P(LockFaultTest, RenewalFollowsTheServersClockThroughDroppedReplies) {
  Lock lock(client(), "ledger", {.lease = 3h, .auto_renew = true});
  lock.lock();
  fail(Kind::drop_reply, 2);
  for (int hour = 0; hour < 10; ++hour) {
    await_blocked();
    controls().advance(1h);
  }
  EXPECT_TRUE(controls().faults().empty());
  EXPECT_TRUE(lock.unlock());
}

TEST_P(LockFaultTest, RenewalGivesUpWhenTheServerStaysAway) {
  std::promise<void> lost;
  Lock lock(client(), "ledger",
            {.lease = kShort, .auto_renew = true, .on_lost = [&] { lost.set_value(); }});
  lock.lock();
  controls().begin_outage();
  EXPECT_EQ(lost.get_future().wait_for(kLong), std::future_status::ready);
  EXPECT_FALSE(lock.held());
}

}  // namespace
}  // namespace inlay::test
