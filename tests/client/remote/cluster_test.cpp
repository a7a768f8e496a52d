// The client on a real Redis cluster. The keys "b", "c" and "a" start on nodes 0, 1 and 2.

#include <gmock/gmock.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>

#include "client/remote/cluster_routes.hpp"
#include "client/remote/command_keys.hpp"
#include "tests/client/remote/real_cluster.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string joined(const std::vector<Reply>& replies) {
  std::string text;
  for (const Reply& reply : replies) text += reply.to_string() + ' ';
  return text;
}

// A cluster takes seconds to form, so these share one, and each puts the slots back.
class RealClusterTest : public testing::Test {
 protected:
  static void TearDownTestSuite() { cluster_.reset(); }
  void SetUp() override {
    if (!redis_program()) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
    if (!cluster_) cluster_ = std::make_unique<RealCluster>();
    client_ = Client::connect(cluster_->url());
    ASSERT_EQ(client_->call("FLUSHALL").string(), "OK");
  }

  static inline std::unique_ptr<RealCluster> cluster_;
  std::optional<Client> client_;
};

TEST(ClusterRoutingTest, ReadsARedirectionAndRefusesBadSlots) {
  const detail::HostAndPort from{"here", 1};
  const auto target = [&](std::string_view error) {
    const auto redirection = detail::Redirection::parse(error, from);
    return redirection ? redirection->node.label() : "none";
  };
  EXPECT_EQ(target("MOVED 3 ::1:7000"), "[::1]:7000");
  EXPECT_EQ(target("ASK 3 :7000"), "here:7000");
  for (const char* bad : {"MOVED 16384 a:1", "MOVED 1 a:0", "MOVED a:1", "MOVED ", "ERR 1 a:1"}) {
    EXPECT_EQ(target(bad), "none");
  }
  const Server server({.listen = false});
  for (const char* bad :
       {"return {}", "return 1", "return {{-1, 1, {'a', 1}}}", "return {{0, 1, {}}}"}) {
    EXPECT_THROW(detail::ClusterRoutes({from}).update(server.connect().call("EVAL", bad, 0), from),
                 Error);
  }
}

TEST(ClusterRoutingTest, AServerThatIsNoClusterIsNamed) {
  const Server server;
  const std::string url = "redis+cluster://127.0.0.1:" + std::to_string(server.port());
  EXPECT_THAT(thrown<ConnectionError>([&] { open(url); }), HasSubstr("cluster support disabled"));
}

TEST_F(RealClusterTest, EachCommandIsRoutedByTheKeyThatRedisNames) {
  for (const Reply& command : cluster_->node(0).client.call("COMMAND").array()) {
    const std::string& name = command.array()[0].string();
    const std::int64_t first_key = command.array()[3].integer();
    const std::vector<std::string_view> args = {name, "1", "2", "3"};
    if (first_key == 0 || name == "migrate" || name == "pfdebug") continue;
    EXPECT_EQ(detail::routing_key(args), std::to_string(first_key)) << name;
  }
}

TEST_F(RealClusterTest, CallsAndPipelinesReachEveryShard) {
  const Store store = open(cluster_->url());
  EXPECT_EQ(joined(store.pipeline({{"SET", "a", "1"},
                                   {"SET", "b", "2"},
                                   {"MULTI"},
                                   {"INCR", "c"},
                                   {"INCR", "c"},
                                   {"EXEC"},
                                   {"INCR", "a"},
                                   {"PING"}})),
            "OK OK OK QUEUED QUEUED [1, 2] 2 PONG ");
  EXPECT_THAT(store.call("MGET", "a", "b").string(), StartsWith("CROSSSLOT"));
  EXPECT_EQ(store.call("DBSIZE").integer(), 3);
  EXPECT_EQ(store.call("KEYS", "*").to_string(), R"(["b", "c", "a"])");
  std::string found;
  std::string cursor = "0";
  do {
    const Reply page = store.call("SCAN", cursor);
    cursor = page.array().at(0).string();
    for (const Reply& key : page.array()[1].array()) found += key.string();
  } while (cursor != "0");
  EXPECT_EQ(found, "bca");
  EXPECT_TRUE(store.call("SCAN", "3:0").is_error());

  const std::string digest = client_->call("SCRIPT", "LOAD", "return KEYS[1]").string();
  EXPECT_EQ(store.call("EVALSHA", digest, 1, "a").string(), "a");
  cluster_->node(2).client.call("SCRIPT", "FLUSH");
  EXPECT_EQ(client_->call("EVALSHA", digest, 1, "a").string(), "a");
}

TEST_F(RealClusterTest, ALoginHoldsOnEveryNodeAndMessagesArrive) {
  client_->call("HSET", "a", "f", "v");
  client_->call("HELLO", "3");
  EXPECT_EQ(client_->call("HGETALL", "a").type(), Reply::Type::map);
  EXPECT_THROW(client_->call("CLIENT", "TRACKING", "ON"), UsageError);
  client_->call("SSUBSCRIBE", "a");
  client_->call("SUBSCRIBE", "news");
  const Store store = open(cluster_->url());
  store.call("SPUBLISH", "a", "one");
  store.call("PUBLISH", "news", "two");
  EXPECT_THAT(client_->receive_async(kLong).get().value().to_string(), HasSubstr("one"));
  EXPECT_THAT(client_->receive(kLong).value().to_string(), HasSubstr("two"));

  store.call("SPUBLISH", "a", "unread");
  client_->pipeline({{"SUNSUBSCRIBE"}, {"UNSUBSCRIBE"}, {"SSUBSCRIBE", "b"}});
  EXPECT_THAT(client_->receive(0ms).value().to_string(), HasSubstr("unread"));
}

TEST_F(RealClusterTest, ATransactionFindsItsNodeAndStaysThere) {
  cluster_->move("a", 2, 1);
  EXPECT_EQ(joined({client_->call("MULTI"), client_->call("PING"), client_->call("INCR", "a"),
                    client_->call("EXEC")}),
            "OK QUEUED QUEUED [PONG, 1] ");
  client_->call("WATCH", "a");
  cluster_->node(1).client.call("INCR", "a");
  EXPECT_EQ(client_->call("INCR", "b").integer(), 1);
  EXPECT_EQ(joined(client_->pipeline({{"MULTI"}, {"INCR", "a"}, {"EXEC"}})), "OK QUEUED nil ");

  client_->pipeline({{"MULTI"}, {"INCR", "a"}});
  cluster_->node(1).client.call("CLIENT", "KILL", "TYPE", "normal");
  EXPECT_THROW(client_->call("INCR", "a"), ConnectionError);
  EXPECT_THROW(client_->call("INCR", "b"), ConnectionError);
  EXPECT_EQ(joined({client_->call("DISCARD"), client_->call("INCR", "a")}), "OK 3 ");
  cluster_->move("a", 1, 2);
}

TEST_F(RealClusterTest, AHalfMovedSlotIsServedFromBothNodes) {
  client_->call("MSET", "{a}1", "1", "{a}2", "2");
  cluster_->begin_move("a", 2, 1);
  cluster_->move_one_key("a", 2, 1);
  EXPECT_EQ(joined(client_->pipeline(
                {{"INCR", "{a}1"}, {"INCR", "{a}2"}, {"MULTI"}, {"INCR", "{a}3"}, {"EXEC"}})),
            "2 3 OK QUEUED [1] ");
  EXPECT_THAT(Client::connect(cluster_->url(), {.call_timeout = 500ms})
                  .call("MGET", "{a}1", "{a}2")
                  .string(),
              StartsWith("TRYAGAIN"));
  Pending<Reply> pop = client_->call_async("BLPOP", "{a}list", 0);
  EXPECT_FALSE(pop.wait_for(50ms));
  const Store store = open(cluster_->url());
  store.call("RPUSH", "{a}list", "x");
  EXPECT_EQ(pop.get().array().at(1).string(), "x");

  auto both = std::async([&] { return store.call("MGET", "{a}1", "{a}2"); });
  cluster_->finish_move("a", 2, 1);
  EXPECT_EQ(both.get().to_string(), R"(["2", "3"])");
  cluster_->move("a", 1, 2);
}

TEST_F(RealClusterTest, AQueuesStepDoesNotRunHalfwayInASlotThatIsMoving) {
  Client client = Client::connect(cluster_->url(), {.call_timeout = 500ms});
  DelayQueue queue(client, "a", {.visibility_timeout = 1ms, .max_attempts = 1});
  for (const char* key : {"dead", "about to die"}) {
    queue.schedule_keyed(key, "job", 0s);
    EXPECT_EQ(queue.take(kLong).value().id, key);
    client.call("BLPOP", "{a}none", 0.002);
  }
  cluster_->begin_move("a", 2, 1);
  EXPECT_THAT(thrown<Error>([&] { queue.take(); }), StartsWith("TRYAGAIN"));
  cluster_->finish_move("a", 2, 1);
  cluster_->move("a", 1, 2);
  EXPECT_FALSE(queue.take());
  EXPECT_EQ(queue.dead_letters().size(), 2);
}

TEST_F(RealClusterTest, ABlockedCallFollowsItsSlotAndCanBeCancelled) {
  std::stop_source source;
  const Store store = open(cluster_->url());
  auto cancelled = std::async([&] { store.call(source.get_token(), "BLPOP", "a", 0); });
  auto read = std::async([&] { return store.call("XREAD", "BLOCK", 0, "STREAMS", "{a}s", "$"); });
  cluster_->node(2).await_blocked(2);
  cluster_->move("a", 2, 1);
  client_->call("XADD", "{a}s", "1-1", "f", "v");
  EXPECT_THAT(read.get().to_string(), HasSubstr("1-1"));
  cluster_->node(1).await_blocked(1);
  source.request_stop();
  EXPECT_THROW(cancelled.get(), Cancelled);
  cluster_->move("a", 1, 2);
}

TEST_F(RealClusterTest, AWriteWhoseReplyIsLostIsNotRepeated) {
  Client& node = cluster_->node(2).client;
  client_->call("SET", "a", 0);
  auto write = std::async(
      [&] { client_->pipeline({{"INCR", "b"}, {"INCR", "a"}, {"BLPOP", "{a}list", "0"}}); });
  cluster_->node(2).await_blocked(1);
  node.call("CLIENT", "KILL", "TYPE", "normal");
  EXPECT_THROW(write.get(), OutcomeUnknown);
  EXPECT_EQ(client_->call("GET", "a").string(), "1");
}

TEST_F(RealClusterTest, TheKeysOfTheLastReleaseOpen) {
  const Node old(Backend::in_process,
                 {.snapshot = std::filesystem::path(INLAY_FIXTURES_PATH) / "recipes/0.1/dump.rdb"});
  Client source = old.connect();
  for (const Reply& key : source.call("KEYS", "*").array()) {
    client_->call("RESTORE", key.string(), 0, source.call("DUMP", key.string()).string());
  }
  const Store store = open(cluster_->url());
  EXPECT_FALSE(Lock(store, "held").try_lock());
  Lock released(store, "released");
  released.lock();
  EXPECT_EQ(released.fencing_token(),
            std::stoll(source.call("GET", "inlay:lock:{released}:fence").string()) + 1);
  DelayQueue later(store, "orders");
  EXPECT_EQ(drain(later), (Strings{"taken", "due"}));
  WorkQueue billing(store, "orders", {.group = "billing"});
  EXPECT_THAT(drain(billing), testing::UnorderedElementsAre("a", "c", "d"));
  EXPECT_TRUE(BloomFilter(store, "seen", {.capacity = 100}).may_contain("a"));
  EXPECT_EQ(Cache(store, "users").get("1", [] { return "not needed"; }), "ada");
}

// Every recipe, on the slot of "a", with what each guarantees checked at each use.
class AllRecipes {
 public:
  explicit AllRecipes(const Store& store) : store_(store) {}

  void use() {
    const std::string item = std::to_string(++started_);
    {
      const std::lock_guard guard(lock_);
      EXPECT_GT(lock_.fencing_token(), fence_.exchange(lock_.fencing_token()));
      EXPECT_EQ(++lock_holders_, 1);
      work_.push(item);
      --lock_holders_;
    }
    {
      const Permit permit = semaphore_.acquire();
      EXPECT_EQ(++permit_holders_, 1);
      EXPECT_TRUE(later_.schedule_keyed(item, item, 0s));
      --permit_holders_;
    }
    Redlock redlock(std::span(&store_, 1), "a", {.server_timeout = kLong, .retry_delay = 5ms});
    redlock.lock();
    EXPECT_TRUE(redlock.unlock());
    EXPECT_TRUE(limiter_.try_acquire(item));
    EXPECT_FALSE(limiter_.try_acquire(item));
    EXPECT_TRUE(seen_.add(item));
    EXPECT_TRUE(seen_.may_contain(item));
    for (const std::string& value : {item, std::string("again")}) {
      EXPECT_EQ(once_.run(item, [&] { return value; }), item);
      EXPECT_EQ(cache_.get(item, [&] { return value; }), item);
    }
    cache_.write(item, [] {});
    finish_job(work_, "work ");
    finish_job(later_, "later ");
    ++finished;
  }

  std::atomic<int> finished = 0;

 private:
  template <class Queue>
  void finish_job(Queue& queue, const std::string& kind) {
    const Job job = queue.take(kLong).value();
    EXPECT_TRUE(queue.ack(job));
    const std::lock_guard guard(mutex_);
    EXPECT_TRUE(done_.insert(kind + job.payload).second);
  }

  Store store_;
  Lock lock_{store_, "a"};
  Semaphore semaphore_{store_, "a", {.permits = 1}};
  RateLimiter limiter_{store_, "a", {.limit = 1, .window = 1h}};
  RunOnce once_{store_, "a"};
  DelayQueue later_{store_, "a"};
  WorkQueue work_{store_, "a"};
  Cache cache_{store_, "a"};
  BloomFilter seen_{store_, "a", {.capacity = 100'000, .error_rate = 1e-6}};
  std::atomic<int> started_ = 0;
  std::atomic<std::int64_t> fence_ = 0;
  std::atomic<int> lock_holders_ = 0;
  std::atomic<int> permit_holders_ = 0;
  std::mutex mutex_;
  std::set<std::string> done_;
};

// It uses the cluster up.
TEST_F(RealClusterTest, EveryRecipeWorksThroughAReshardAndFailovers) {
  const std::unique_ptr<RealCluster> cluster = std::move(cluster_);
  RedisNode& first = cluster->node(0);
  RedisNode& second = cluster->node(RealCluster::kReplica);
  const Store store = open(cluster->url());
  AllRecipes recipes(store);
  {
    const auto keep_using = [&](const std::stop_token& stop) {
      while (!stop.stop_requested()) ASSERT_NO_THROW(recipes.use());
    };
    const std::jthread one(keep_using);
    const std::jthread other(keep_using);
    const auto let_them_work = [&] {
      await_that([&, goal = recipes.finished + 4] { return recipes.finished >= goal; });
    };
    let_them_work();
    cluster->move("a", 2, 0);
    let_them_work();
    second.client.call("CLUSTER", "FAILOVER");
    await_that([&] { return first.says("connected", "ROLE"); });
    let_them_work();
  }

  Lock held(store, "a", {.lease = 1h});
  WorkQueue queue(store, "a");
  held.lock();
  ASSERT_EQ(joined(store.pipeline({{"INCR", "a"}, {"WAIT", "1", "20000"}})), "1 1 ");
  auto taker = std::async([&] { return queue.take(kLong); });
  second.await_blocked(1);
  second.process.stop(SIGKILL);
  auto pusher = std::async([&] { queue.push("after"); });
  first.client.call("CLUSTER", "FAILOVER", "TAKEOVER");
  pusher.get();
  EXPECT_EQ(shown(taker.get()), "after #1");
  EXPECT_TRUE(held.unlock());
  recipes.use();
}

}  // namespace
}  // namespace inlay::test
