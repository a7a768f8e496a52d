#include <gmock/gmock.h>

#include <deque>
#include <filesystem>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

using RecipeFailureTest = BackendTest;
INLAY_ON_ALL_BACKENDS(RecipeFailureTest);

TEST_P(RecipeFailureTest, ABloomFilterAnswersRightlyAfterALostReply) {
  ClientFaults faults;
  Client faulty = faulty_client(client(), faults);
  BloomFilter seen(faulty, "seen", {.capacity = 10'000});
  for (const bool is_new : {true, false}) {
    faults.lost_replies = 2;
    EXPECT_EQ(seen.add("a"), is_new);
    EXPECT_EQ(faults.lost_replies, 0);
  }
  Strings items = {"b", "a", "b"};
  std::vector<bool> expected = {true, false, false};
  for (int i = 0; i < 700; ++i) {
    items.push_back(std::to_string(i / 2));
    expected.push_back(i % 2 == 0);
  }
  faults.lost_replies = 1;
  EXPECT_EQ(seen.add_all(items), expected);
}

TEST_P(RecipeFailureTest, ACacheServesFromItsSourceWhenTheServerIsFull) {
  Cache cache(client(), "users", {.source_timeout = 1h, .second_delete_delay = kLong});
  const auto fill = [&] {
    other().call("CONFIG", "SET", "maxmemory", 1);
    return "loaded as it filled";
  };
  cache.get("cached", [] { return "old"; });
  EXPECT_EQ(cache.get("7", fill), "loaded as it filled");
  EXPECT_EQ(cache.get("7", [] { return "loaded when full"; }), "loaded when full");
  EXPECT_EQ(cache.get("cached", [] { return "not needed"; }), "old");
  cache.write("cached", [] {});
  EXPECT_EQ(cache.get("cached", [] { return "new"; }), "new");
  EXPECT_THAT(keys("*:loading:*"), testing::IsEmpty());
}

TEST_P(RecipeFailureTest, ACacheServesFromItsSourceWhenTheServerIsDown) {
  std::optional<Node> node(std::in_place, GetParam());
  Client doomed = node->connect();
  Cache cache(doomed, "users");
  const auto stop = [&] {
    node.reset();
    return "loaded as it stopped";
  };
  EXPECT_EQ(cache.get("7", stop), "loaded as it stopped");
  EXPECT_EQ(cache.get("7", [] { return "loaded when down"; }), "loaded when down");
  EXPECT_THROW(cache.get("7", []() -> std::string { throw Error("the source's own"); }), Error);
}

TEST_P(RecipeFailureTest, ACacheDoesNotHideThatItIsNotPermitted) {
  other().call("ACL", "SETUSER", "app", "on", ">secret", "~other:*", "+@all");
  client().call("AUTH", "app", "secret");
  EXPECT_THAT(thrown<Error>([&] { Cache(client(), "users").get("7", [] { return ""; }); }),
              HasSubstr("NOPERM"));
}

TEST_P(RecipeFailureTest, AStepThatGetsReadOnlyIsTriedAgainAFewTimes) {
  ClientFaults faults{.errors = 2,
                      .error = "READONLY You can't write against a read only replica."};
  Client faulty = faulty_client(client(), faults);
  DelayQueue queue(faulty, "orders");
  queue.schedule("once", 0s);
  faults.errors = 3;
  EXPECT_THAT(thrown<Error>([&] { queue.schedule("never", 0s); }), HasSubstr("READONLY"));
  EXPECT_EQ(queue.size(), 1);
}

TEST_P(RecipeFailureTest, ShortLivedObjectsLeaveNoKeyEach) {
  for (int i = 0; i < 20; ++i) {
    const std::string name = std::to_string(i);
    Lock(client(), name).lock();
    WorkQueue(client(), "orders").push(name);
    BloomFilter(client(), "seen", {.capacity = 100}).add(name);
    Cache(client(), "users").write(name, [] {});
    DelayQueue queue(client(), name);
    queue.cancel(queue.schedule("job", 1h));
  }
  EXPECT_THAT(keys("*receipt*"), testing::IsEmpty());
  EXPECT_EQ(keys("inlay:lock:*"), Strings{"inlay:lock:fence"});
  for (const std::string& key : keys("inlay:delay:*")) {
    EXPECT_THAT(other().call("TTL", key).integer(), testing::AllOf(testing::Gt(0), testing::Le(60)))
        << key;
  }
}

TEST_P(RecipeFailureTest, AReceiptStaysWhileARequestMayBeOnItsWay) {
  ClientFaults faults{.lost_replies = 1};
  Client faulty = faulty_client(client(), faults);
  WorkQueue(faulty, "orders").push("job");
  ASSERT_EQ(keys("*receipt*").size(), 1);
  EXPECT_GT(other().call("TTL", keys("*receipt*")[0]).integer(), 0);
}

TEST_P(RecipeFailureTest, ADestructorAddsNothingToAnOpenTransaction) {
  {
    WorkQueue queue(client(), "orders");
    queue.push("job");
    client().call("MULTI");
  }
  EXPECT_EQ(client().call("EXEC").to_string(), "[]");
  EXPECT_THAT(keys("*receipt*"), testing::IsEmpty());
}

TEST_P(RecipeFailureTest, AUserConfinedToOneLockGetsAFenceOfItsOwn) {
  other().call("ACL", "SETUSER", "app", "on", ">secret", "~inlay:lock:{ledger}*", "+@all");
  client().call("AUTH", "app", "secret");
  std::int64_t last = 0;
  for (Client* each : {&client(), &other(), &client(), &other()}) {
    Lock lock(*each, "ledger");
    lock.lock();
    EXPECT_GT(lock.fencing_token(), last);
    last = lock.fencing_token();
  }
}

// One address that leads to the primary, whichever that is.
class FailoverTest : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    for (const char* name : {"old", "new"}) {
      nodes_.emplace_back(GetParam(), NodeOptions{.unixsocket = folder_.path() / name});
    }
    std::filesystem::create_symlink("old", folder_.path() / "primary");
  }
  Client connect_to_primary() const {
    return Client::connect("unix://" + (folder_.path() / "primary").string());
  }
  void fail_over() {
    std::filesystem::remove(folder_.path() / "primary");
    std::filesystem::create_symlink("new", folder_.path() / "primary");
    if (const TestControls* old = nodes_[0].controls()) {
      old->add_fault({.text = "READONLY You can't write against a read only replica.", .key = "*"});
    } else {
      nodes_[0].connect().call("REPLICAOF", "127.0.0.1", nodes_[1].port());
    }
  }

  ScratchFolder folder_;
  std::deque<Node> nodes_;
};
INLAY_ON_BACKENDS(FailoverTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(FailoverTest, EveryRecipeFindsTheNewPrimary) {
  std::vector<Client> clients;
  clients.reserve(6);
  for (int i = 0; i < 6; ++i) clients.push_back(connect_to_primary());
  fail_over();
  Lock(clients[0], "ledger").lock();
  Redlock redlock({&clients[1], 1}, "ledger", {.server_timeout = kLong});
  EXPECT_TRUE(redlock.try_lock());
  DelayQueue(clients[2], "orders").schedule("job", 0s);
  WorkQueue(clients[3], "orders", {.group = "billing"}).push("job");
  EXPECT_TRUE(BloomFilter(clients[4], "seen", {.capacity = 100}).add("a"));
  Cache(clients[5], "users").get("7", [] { return "ada"; });
  EXPECT_EQ(
      nodes_[1]
          .connect()
          .call("EXISTS", "inlay:lock:fence", "inlay:redlock:{ledger}", "inlay:delay:{orders}:due",
                "inlay:work:{orders}:stream", "inlay:bloom:{seen}", "inlay:cache:{users}:entry:7")
          .integer(),
      6);
}

TEST_P(FailoverTest, DoesNotHideThatAWatchWasLost) {
  Client watcher = connect_to_primary();
  watcher.call("WATCH", "balance");
  fail_over();
  EXPECT_THAT(thrown<Error>([&] { Lock(watcher, "ledger").try_lock(); }), HasSubstr("READONLY"));
  EXPECT_THROW(watcher.call("MULTI"), ConnectionError);
  EXPECT_TRUE(Lock(watcher, "ledger").try_lock());
}

using ReplicaTest = BackendTest;
INLAY_ON_BACKENDS(ReplicaTest, Backend::redis, Backend::valkey);

TEST_P(ReplicaTest, AWaiterOutlastsItsServersDemotion) {
  const Node primary(GetParam());
  const auto demote_and_promote = [&] {
    const std::string port = std::to_string(primary.port());
    other().pipeline(
        {{"MULTI"}, {"REPLICAOF", "127.0.0.1", port}, {"REPLICAOF", "NO", "ONE"}, {"EXEC"}});
    WorkQueue(other(), "orders").push("job");
  };
  wait_for(demote_and_promote, [&] { EXPECT_TRUE(WorkQueue(client(), "orders").take(kLong)); });
}

}  // namespace
}  // namespace inlay::test
