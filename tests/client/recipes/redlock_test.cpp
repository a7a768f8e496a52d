#include <gmock/gmock.h>

#include <deque>
#include <mutex>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;
using Kind = Fault::Kind;

constexpr const char* kRedLedger = "inlay:redlock:{ledger}";

class RedlockTest : public BackendTest {
 protected:
  static constexpr RedlockOptions kOptions = {
      .lease = 100s, .server_timeout = kLong, .retry_delay = 2ms};

  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    for (int i = 0; i < 5; ++i) clients_.push_back(nodes_.emplace_back(GetParam()).connect());
  }
  void take_down(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) nodes_.pop_front();
  }
  std::vector<Client> connect_all() const {
    std::vector<Client> all;
    all.reserve(nodes_.size());
    for (const Node& node : nodes_) all.push_back(node.connect());
    return all;
  }
  std::int64_t key_count() const {
    std::int64_t count = 0;
    for (Client& each : connect_all()) count += each.call("DBSIZE").integer();
    return count;
  }

  std::deque<Node> nodes_;
  std::vector<Client> clients_;
};
INLAY_ON_ALL_BACKENDS(RedlockTest);

TEST_P(RedlockTest, ExcludesARivalUntilItIsReleased) {
  std::vector<Client> rival_clients = connect_all();
  Redlock lock(clients_, "ledger", kOptions);
  Redlock rival(rival_clients, "ledger", kOptions);
  std::unique_lock guard(lock);
  EXPECT_THAT(lock.validity(), testing::AllOf(testing::Gt(50s), testing::Lt(99s)));
  EXPECT_THROW(lock.lock(), UsageError);
  EXPECT_FALSE(rival.try_lock_for(5ms));
  EXPECT_EQ(rival_clients[0].call("TYPE", kRedLedger).string(), "string");
  EXPECT_EQ(key_count(), 5);

  std::future<void> waiter = std::async(std::launch::async, [&] { rival.lock(); });
  guard.unlock();
  waiter.get();
  EXPECT_EQ(lock.validity(), 0ms);
  EXPECT_TRUE(rival.unlock());
  EXPECT_EQ(key_count(), 0);
}

TEST_P(RedlockTest, WorksWithTwoOfFiveDown) {
  take_down(2);
  Redlock lock(clients_, "ledger", kOptions);
  ASSERT_TRUE(lock.try_lock());
  EXPECT_EQ(key_count(), 3);
  EXPECT_TRUE(lock.extend());
  EXPECT_TRUE(lock.unlock());
  EXPECT_EQ(key_count(), 0);
}

TEST_P(RedlockTest, RefusesWithThreeDownAndLeavesNoKey) {
  take_down(3);
  Redlock lock(clients_, "ledger", kOptions);
  EXPECT_FALSE(lock.try_lock_for(5ms));
  EXPECT_EQ(key_count(), 0);
}

TEST_P(RedlockTest, NeedsMoreThanHalfAndLeavesARivalsKeysAlone) {
  for (const std::size_t i : {0, 1}) clients_[i].call("SET", kRedLedger, "rival");
  EXPECT_FALSE(Redlock({clients_.data(), 4}, "ledger", kOptions).try_lock());
  Redlock lock(clients_, "ledger", kOptions);
  ASSERT_TRUE(lock.try_lock());
  clients_[2].call("DEL", kRedLedger);
  EXPECT_FALSE(lock.extend());
  lock.unlock();
  EXPECT_EQ(key_count(), 2);
}

TEST_P(RedlockTest, ReportsAnErrorThatCostsTheMajority) {
  const auto forbid = [&](std::size_t i) {
    clients_[i].call("ACL", "SETUSER", "app", "on", ">secret", "~other:*", "+@all");
    clients_[i].call("AUTH", "app", "secret");
  };
  Redlock lock(clients_, "ledger", kOptions);
  forbid(0);
  forbid(1);
  ASSERT_TRUE(lock.try_lock());
  EXPECT_FALSE(Redlock(clients_, "ledger", kOptions).try_lock());
  forbid(2);
  EXPECT_THAT(thrown<Error>([&] { lock.extend(); }), HasSubstr("NOPERM"));
  EXPECT_THAT(thrown<Error>([&] { Redlock(clients_, "other", kOptions).lock(); }),
              HasSubstr("NOPERM"));
}

TEST_P(RedlockTest, ReportsAWrongPassword) {
  std::vector<Client> wrong;
  wrong.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    wrong.push_back(Client::connect("redis://app:wrong@127.0.0.1:" + std::to_string(node.port()),
                                    {.lazy = true}));
  }
  EXPECT_THAT(thrown<LoginRefused>([&] { Redlock(wrong, "ledger", kOptions).try_lock(); }),
              HasSubstr("WRONGPASS"));
}

TEST_P(RedlockTest, RefusesToCountAServerTwiceOrToWaitForItself) {
  std::vector<Client> twice = connect_all();
  twice[1] = nodes_[0].connect();
  EXPECT_THAT(thrown<UsageError>([&] { Redlock(twice, "ledger", kOptions).try_lock(); }),
              HasSubstr("same server"));
  EXPECT_EQ(key_count(), 0);
  Redlock lock(clients_, "ledger", kOptions);
  lock.lock();
  EXPECT_THAT(thrown<UsageError>([&] { Redlock(clients_, "ledger", kOptions).lock(); }),
              HasSubstr("wait for itself"));
}

TEST_P(RedlockTest, AnUnlockThatGetsAnErrorKeepsItsToken) {
  ClientFaults faults{.error = "BUSY with a script"};
  clients_[0] = faulty_client(clients_[0], faults);
  Redlock lock(clients_, "ledger", kOptions);
  lock.lock();
  faults.errors = 1;
  lock.unlock();
  EXPECT_EQ(key_count(), 1);
  lock.unlock();
  EXPECT_EQ(key_count(), 0);
}

using RedlockFaultTest = RedlockTest;
INLAY_ON_OWN_BACKENDS(RedlockFaultTest);

TEST_P(RedlockFaultTest, NamesTheCauseOfBadParameters) {
  const auto cause = [&](std::size_t servers, const RedlockOptions& options) {
    return thrown<UsageError>(
        [&] { const Redlock lock({clients_.data(), servers}, "ledger", options); });
  };
  EXPECT_THAT(cause(0, {}), HasSubstr("at least one server"));
  EXPECT_THAT(cause(5, {.lease = 0s}), HasSubstr("lease must be positive"));
  EXPECT_THAT(cause(5, {.lease = 2ms}), HasSubstr("lease leaves no time"));
  EXPECT_THAT(cause(5, {.clock_drift = 1}), HasSubstr("clock_drift must be"));
}

TEST_P(RedlockFaultTest, DoesNotWaitForAServerThatHangs) {
  nodes_[0].controls()->add_fault({.kind = Kind::delay, .delay = 1h, .command = "set"});
  Redlock lock(clients_, "ledger", {.lease = 100s, .server_timeout = 300ms});
  ASSERT_TRUE(lock.try_lock());
  EXPECT_LE(lock.validity(), 99s - 300ms);
  lock.unlock();
  EXPECT_EQ(key_count(), 0);
}

TEST_P(RedlockFaultTest, RefusesAMajorityThatCameTooLate) {
  nodes_[0].controls()->add_fault({.kind = Kind::delay, .delay = kShort, .command = "set"});
  EXPECT_FALSE(Redlock(clients_, "ledger", {.lease = kShort, .server_timeout = kLong}).try_lock());
  EXPECT_EQ(key_count(), 0);
}

TEST_P(RedlockFaultTest, ReleasesWhatServersGrantedWithoutAnswering) {
  for (const std::size_t i : {0, 1, 2}) {
    nodes_[i].controls()->add_fault({.kind = Kind::drop_reply, .command = "set", .times = 4});
  }
  Redlock lock(clients_, "ledger", kOptions);
  EXPECT_FALSE(lock.try_lock());
  EXPECT_EQ(key_count(), 0);
  EXPECT_TRUE(lock.try_lock());
}

}  // namespace
}  // namespace inlay::test
