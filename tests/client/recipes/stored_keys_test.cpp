// The recipes on the keys that tests/fixtures/recipes/0.1/program.txt left.

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

class StoredKeysTest : public BackendTest {
 protected:
  NodeOptions node_options() const override {
    return {.snapshot = std::filesystem::path(INLAY_FIXTURES_PATH) / "recipes/0.1/dump.rdb"};
  }
};
INLAY_ON_ALL_BACKENDS(StoredKeysTest);

TEST_P(StoredKeysTest, ALockStaysHeldAndAFenceGoesOnRising) {
  EXPECT_FALSE(Lock(client(), "held").try_lock());
  const std::int64_t last = std::stoll(other().call("GET", "inlay:lock:{released}:fence").string());
  ASSERT_GT(last, server_time().count() * 1000);
  Lock lock(client(), "released");
  lock.lock();
  EXPECT_EQ(lock.fencing_token(), last + 1);
}

TEST_P(StoredKeysTest, ADelayQueueHasEveryJob) {
  DelayQueue queue(client(), "orders");
  ASSERT_EQ(queue.dead_letters().size(), 1);
  EXPECT_EQ(shown(queue.dead_letters()[0]), "dead #1");
  for (const char* expected : {"taken #2", "due #1", "none"})
    EXPECT_EQ(shown(queue.take()), expected);
  EXPECT_EQ(queue.size(), 3);
}

TEST_P(StoredKeysTest, EachGroupOfAWorkQueueGoesOnWhereItWas) {
  WorkQueue billing(client(), "orders", {.group = "billing"});
  Strings deliveries;
  while (const auto job = billing.take()) {
    deliveries.push_back(shown(job));
    EXPECT_TRUE(billing.ack(*job));
  }
  EXPECT_THAT(deliveries, testing::UnorderedElementsAre("a #2", "c #2", "d #1"));
  WorkQueue mail(client(), "orders", {.group = "mail"});
  ASSERT_EQ(mail.dead_letters().size(), 1);
  EXPECT_EQ(shown(mail.dead_letters()[0]), "a #1");
  EXPECT_EQ(drain(mail), (Strings{"c", "d"}));
}

TEST_P(StoredKeysTest, ABloomFilterKnowsItsItems) {
  BloomFilter seen(client(), "seen", {.capacity = 100});
  EXPECT_EQ(seen.may_contain_each({"a", "b", "c", "d"}), (std::vector{true, true, true, false}));
  EXPECT_EQ(seen.add_all({"a", "b", "c", "d"}), (std::vector{false, false, false, true}));
}

TEST_P(StoredKeysTest, ACacheHasItsEntriesAndItsSecondDeletes) {
  Cache users(client(), "users");
  EXPECT_EQ(other().call("EXISTS", "inlay:cache:{users}:entry:2").integer(), 1);
  EXPECT_EQ(users.get("1", [] { return "not needed"; }), "ada");
  EXPECT_EQ(users.get("2", [] { return "fresh"; }), "fresh");
}

}  // namespace
}  // namespace inlay::test
