// The client behind a real Redis Sentinel.

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "tests/client/remote/reference_servers.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

// A primary, its replica, and a sentinel that fails over only when it is told to.
class WatchedPair {
 public:
  WatchedPair() {
    await_that([&] { return second.says("connected", "ROLE"); });
    const std::string file = folder_.path() / "sentinel.conf";
    std::ofstream(file) << "bind 127.0.0.1\nport " << port_ << "\nrequirepass watcher\ndir "
                        << folder_.path() << "\nsentinel monitor app 127.0.0.1 " << first.port()
                        << " 1\nsentinel down-after-milliseconds app 600000\n";
    sentinel_.emplace(Strings{*redis_program(), file, "--sentinel"}).await_line("+slave");
  }

  // Nothing listens at the first address.
  std::string url(const std::string& rest = "app/2?sentinel_password=watcher") const {
    return "redis+sentinel://127.0.0.1:" + std::to_string(free_port()) +
           ",127.0.0.1:" + std::to_string(port_) + '/' + rest;
  }

  void fail_over() {
    Client client = Client::connect("redis://watcher@127.0.0.1:" + std::to_string(port_));
    await_that([&] { return !client.call("SENTINEL", "FAILOVER", "app").is_error(); });
    sentinel_->await_line("+switch-master");
    client.call("PING");
  }
  void stop_sentinel() { sentinel_.reset(); }

  RedisNode first;
  RedisNode second{{"--replicaof", "127.0.0.1", std::to_string(first.port())}};

 private:
  ScratchFolder folder_;
  std::uint16_t port_ = free_port();
  std::optional<ChildProcess> sentinel_;
};

class RealSentinelTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!redis_program()) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
    servers_.emplace();
  }

  std::optional<WatchedPair> servers_;
};

TEST_F(RealSentinelTest, NoWriteGoesToAnOldPrimaryThatIsStillUp) {
  EXPECT_THAT(thrown<ConnectionError>([&] { open(servers_->url("b?sentinel_password=watcher")); }),
              HasSubstr("does not watch it"));
  EXPECT_THAT(thrown<LoginRefused>([&] { open(servers_->url("app")); }),
              HasSubstr("sentinel_password"));

  const Store store = open(servers_->url());
  Client watcher = store.connect();
  watcher.call("WATCH", "n");
  EXPECT_EQ(store.pipeline({{"INCR", "n"}, {"WAIT", "1", "20000"}}).at(1).integer(), 1);
  servers_->fail_over();
  EXPECT_EQ(store.call("INCR", "n").integer(), 2);
  EXPECT_EQ(servers_->second.client.pipeline({{"SELECT", "2"}, {"GET", "n"}})[1].string(), "2");
  EXPECT_THROW(watcher.call("MULTI"), ConnectionError);

  servers_->stop_sentinel();
  EXPECT_EQ(store.call("INCR", "n").integer(), 3);
}

TEST_F(RealSentinelTest, CallsAndRecipesWaitThroughTheDeathOfThePrimary) {
  const Store store = open(servers_->url(), {.timeouts = {.call_timeout = 60s}});
  Lock lock(store, "ledger", {.lease = 1h});
  WorkQueue queue(store, "work");
  lock.lock();
  EXPECT_EQ(store.pipeline({{"INCR", "n"}, {"WAIT", "1", "20000"}}).at(1).integer(), 1);
  auto taker = std::async([&] { return queue.take(kLong); });
  auto pop = std::async([&] { store.call("BLPOP", "list", 0); });
  servers_->first.await_blocked(2);
  servers_->first.process.stop(SIGKILL);
  EXPECT_THROW(pop.get(), OutcomeUnknown);

  auto write = std::async([&] { return store.call("INCR", "n"); });
  servers_->fail_over();
  EXPECT_EQ(write.get().integer(), 2);
  queue.push("job");
  EXPECT_EQ(shown(taker.get()), "job #1");
  EXPECT_TRUE(lock.unlock());
}

}  // namespace
}  // namespace inlay::test
