#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

constexpr const char* kLedgerKey = "inlay:lock:{ledger}";

std::set<std::string> threads() {
  std::set<std::string> ids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(entry.path().filename());
  }
  return ids;
}

std::size_t threads_since(const std::set<std::string>& before) {
  std::set<std::string> now = threads();
  for (const std::string& id : before) now.erase(id);
  return now.size();
}

using LockOwnerTest = BackendTest;
INLAY_ON_ALL_BACKENDS(LockOwnerTest);

TEST_P(LockOwnerTest, NestedLocksOfOneNameReenterAndEndInAnyOrder) {
  Lock rival(other(), "ledger");
  Lock outer(client(), "ledger", {.lease = kLong});
  Lock inner(client(), "ledger", {.lease = 1h});
  outer.lock();
  Lock(client(), "ledger").lock();
  EXPECT_TRUE(outer.held());
  inner.lock();
  EXPECT_EQ(inner.fencing_token(), outer.fencing_token());
  EXPECT_GT(other().call("TTL", kLedgerKey).integer(), 3500);
  EXPECT_TRUE(outer.unlock());
  EXPECT_THROW(outer.unlock(), UsageError);
  EXPECT_FALSE(rival.try_lock());
  EXPECT_TRUE(inner.unlock());
  EXPECT_TRUE(rival.try_lock());
}

TEST_P(LockOwnerTest, AnotherThreadDoesNotReenterThoughItGetsTheClient) {
  Lock lock(client(), "ledger");
  std::thread([&] { lock.lock(); }).join();
  std::thread([&] { EXPECT_FALSE(Lock(client(), "ledger").try_lock()); }).join();
  EXPECT_FALSE(Lock(client(), "ledger").try_lock());
  EXPECT_TRUE(lock.unlock());
}

TEST_P(LockOwnerTest, AnUntimedWaitOnOneselfThrows) {
  Lock lock(client(), "ledger");
  lock.lock();
  EXPECT_THAT(
      thrown<UsageError>([&] { Lock(other(), "ledger").lock(); }),
      HasSubstr("would wait for itself: it holds inlay:lock:{ledger} through another client"));
  Lock task(client(), "ledger", {.owner = LockOwner::object});
  EXPECT_THAT(thrown<UsageError>([&] { task.lock(); }), HasSubstr("another object"));
  EXPECT_FALSE(task.try_lock());
  EXPECT_TRUE(lock.unlock());
  task.lock();
  EXPECT_FALSE(lock.try_lock());
}

TEST_P(LockOwnerTest, ANameIsAnotherLockInEachDatabaseAndOnEachServer) {
  Lock lock(client(), "ledger");
  lock.lock();
  const Node elsewhere(GetParam());
  Client far = elsewhere.connect();
  Lock(far, "ledger").lock();

  client().call("SELECT", 1);
  other().call("SELECT", 1);
  other().call("SET", kLedgerKey, "a rival's token");
  Lock second(client(), "ledger");
  EXPECT_FALSE(second.try_lock());
  other().call("DEL", kLedgerKey);
  second.lock();
  EXPECT_EQ(other().call("EXISTS", kLedgerKey).integer(), 1);
  EXPECT_TRUE(second.unlock());
  client().call("SELECT", 0);
  EXPECT_TRUE(lock.unlock());
}

TEST_P(LockOwnerTest, ALostLeaseIsNotReentered) {
  Lock outer(client(), "ledger");
  outer.lock();
  other().call("SET", kLedgerKey, "a successor's token");
  EXPECT_FALSE(Lock(client(), "ledger").try_lock());
}

TEST_P(LockOwnerTest, AnUnlockThatGetsAnErrorKeepsItsToken) {
  ClientFaults faults{.error = "BUSY with a script"};
  Client faulty = faulty_client(client(), faults);
  std::optional<Lock> lock(std::in_place, faulty, "ledger");
  const auto fail_to_unlock = [&] {
    lock->lock();
    faults.errors = 1;
    EXPECT_FALSE(lock->unlock());
    EXPECT_TRUE(lock->held());
  };
  fail_to_unlock();
  EXPECT_TRUE(lock->unlock());
  EXPECT_EQ(other().call("EXISTS", kLedgerKey).integer(), 0);

  fail_to_unlock();
  const Reply old_token = other().call("GET", kLedgerKey);
  fail_to_unlock();
  EXPECT_NE(other().call("GET", kLedgerKey), old_token);
  lock.reset();
  EXPECT_EQ(other().call("EXISTS", kLedgerKey).integer(), 0);
}

TEST_P(LockOwnerTest, AThreadMayWaitOutALeaseThatItFailedToRelease) {
  ClientFaults faults{.error = "BUSY with a script"};
  Client faulty = faulty_client(client(), faults);
  Lock lock(faulty, "ledger");
  lock.lock();
  faults.errors = 1;
  lock.unlock();
  other().call("PEXPIRE", kLedgerKey, kShort.count());
  std::future<void> clock;
  if (has_controls()) {
    clock = std::async(std::launch::async, [&] {
      await_blocked();
      pass(kShort);
    });
  }
  EXPECT_NO_THROW(Lock(other(), "ledger").lock());
}

using LockRenewalTest = BackendTest;
INLAY_ON_ALL_BACKENDS(LockRenewalTest);

TEST_P(LockRenewalTest, RenewsUnlessALeaseIsGiven) {
  Lock by_default(client(), "ledger");
  Lock fixed(client(), "fixed", {.lease = 30s});
  Lock declined(client(), "declined", {.auto_renew = false});
  // On Redis and Valkey ten seconds would be real, so this one makes the renewer come round.
  Lock brief(client(), "brief", {.lease = 1500ms, .auto_renew = true});
  for (Lock* lock : {&by_default, &fixed, &declined}) lock->lock();
  if (!has_controls()) {
    await_blocked();
    brief.lock();
    pass(1600ms);
    EXPECT_TRUE(brief.held());
    EXPECT_TRUE(by_default.held());
    return;
  }
  for (int second = 0; second < 100; second += 4) {
    await_blocked();
    controls().advance(4s);
  }
  EXPECT_FALSE(Lock(other(), "ledger").try_lock());
  EXPECT_TRUE(by_default.unlock());
  EXPECT_FALSE(fixed.held());
  EXPECT_FALSE(declined.held());
}

TEST_P(LockRenewalTest, OneThreadRenewsAllOfAClientsLocksInEachDatabase) {
  const std::set<std::string> before = threads();
  std::deque<Lock> locks;
  for (int i = 0; i < 20; ++i) {
    client().call("SELECT", i / 10);
    locks
        .emplace_back(client(), std::to_string(i), LockOptions{.lease = 1500ms, .auto_renew = true})
        .lock();
  }
  EXPECT_EQ(threads_since(before), 1);
  for (int step = 0; step < 4; ++step) {
    await_blocked();
    pass(400ms);
  }
  for (int i = 0; i < 20; ++i) {
    client().call("SELECT", i / 10);
    EXPECT_TRUE(locks[static_cast<std::size_t>(i)].unlock()) << i;
  }
}

TEST_P(LockRenewalTest, ClientsThatShareARenewerShareItsThread) {
  const std::set<std::string> before = threads();
  detail::SharedRenewer shared;
  ClientFaults faults{.shared_renewer = &shared};
  std::optional<Client> first = faulty_client(client(), faults);
  Client second = faulty_client(client(), faults);
  Lock(*first, "first").lock();
  Lock lock(second, "ledger");
  lock.lock();
  EXPECT_EQ(threads_since(before), 1);
  first.reset();
  await_blocked();
  EXPECT_TRUE(lock.unlock());
}

TEST_P(LockRenewalTest, ASlowCallbackHoldsNoOtherLockUp) {
  std::promise<void> called;
  std::promise<void> may_return;
  const auto on_lost = [&] {
    called.set_value();
    may_return.get_future().wait_for(kLong);
  };
  std::promise<void> also_called;
  Lock slow(client(), "slow", {.lease = 300ms, .auto_renew = true, .on_lost = on_lost});
  Lock next(client(), "next",
            {.lease = 300ms, .auto_renew = true, .on_lost = [&] { also_called.set_value(); }});
  slow.lock();
  other().call("DEL", "inlay:lock:{slow}");
  EXPECT_EQ(called.get_future().wait_for(kLong), std::future_status::ready);
  next.lock();
  other().call("DEL", "inlay:lock:{next}");
  EXPECT_EQ(also_called.get_future().wait_for(kLong / 2), std::future_status::ready);
  may_return.set_value();
}

using LockClockTest = BackendTest;
INLAY_ON_OWN_BACKENDS(LockClockTest);

TEST_P(LockClockTest, AShorterLeaseEndsTheRenewersWait) {
  Lock slow(client(), "slow", {.lease = 100h, .auto_renew = true});
  slow.lock();
  await_blocked();
  std::promise<void> lost;
  Lock quick(client(), "ledger",
             {.lease = 300ms, .auto_renew = true, .on_lost = [&] { lost.set_value(); }});
  quick.lock();
  other().call("DEL", kLedgerKey);
  EXPECT_EQ(lost.get_future().wait_for(kLong), std::future_status::ready);
  EXPECT_TRUE(slow.unlock());
}

TEST_P(LockClockTest, FencingTokensRiseWhenTheClockIsSetBack) {
  std::int64_t last = 0;
  for (int round = 0; round < 3; ++round) {
    Lock lock(client(), "ledger");
    lock.lock();
    EXPECT_GT(lock.fencing_token(), last);
    last = lock.fencing_token();
    controls().set_time(controls().now() - 1h);
  }
}

using LockForkTest = BackendTest;
INLAY_ON_BACKENDS(LockForkTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(LockForkTest, AChildLeavesItsParentsLockAndConnectionAlone) {
  std::optional<Client> own = connect();
  std::optional<Lock> lock(std::in_place, *own, "ledger");
  lock->lock();
  const Reply id = own->call("CLIENT", "ID");
  await_blocked();
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(20);
    const bool refuses =
        thrown<UsageError>([&] { own->call("PING"); }).starts_with("a forked child");
    lock.reset();
    own.reset();
    _exit(refuses ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(own->call("CLIENT", "ID"), id);
  EXPECT_TRUE(lock->unlock());
}

}  // namespace
}  // namespace inlay::test
