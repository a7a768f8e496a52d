// What applications use a coordination server for, end to end over real sockets.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "inlay/server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

class FlowTest : public ::testing::Test {
 protected:
  static constexpr std::size_t kWorkers = 4;

  // Runs `work` on several threads, each with a connection of its own, and gathers their results.
  std::multiset<std::string> on_workers(
      const std::function<std::vector<std::string>(SocketClient&, std::size_t)>& work,
      const std::function<void()>& meanwhile = [] {}) {
    std::array<std::vector<std::string>, kWorkers> results;
    {
      std::vector<std::jthread> threads;
      threads.reserve(kWorkers);
      for (std::size_t i = 0; i < kWorkers; ++i) {
        threads.emplace_back([&, i] {
          SocketClient own(server.port());
          results[i] = work(own, i);
        });
      }
      meanwhile();
    }
    std::multiset<std::string> all;
    for (const auto& result : results) all.insert(result.begin(), result.end());
    return all;
  }

  Server server;
  SocketClient client{server.port()};
};

std::multiset<std::string> numbered(const std::string& prefix, int count) {
  std::multiset<std::string> names;
  for (int i = 0; i < count; ++i) names.insert(prefix + std::to_string(i));
  return names;
}

bool take_lock(SocketClient& client, const std::string& token, int lease_ms = 60000) {
  return client.call({"SET", "lock", token, "NX", "PX", std::to_string(lease_ms)}) == "+OK\r\n";
}

bool release_lock(SocketClient& client, const std::string& token) {
  const std::string compare_and_delete =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end "
      "return 0";
  return client.call({"EVAL", compare_and_delete, "1", "lock", token}) == ":1\r\n";
}

TEST_F(FlowTest, ALockLetsNoUpdateBeLost) {
  constexpr int kUpdates = 50;
  client.ask("SET counter 0");
  on_workers([](SocketClient& own, std::size_t worker) {
    const std::string token = "worker-" + std::to_string(worker);
    for (int i = 0; i < kUpdates; ++i) {
      own.ask_until("SET lock " + token + " NX PX 60000", "OK");
      const int seen = std::stoi(own.ask("GET counter"));
      own.call({"SET", "counter", std::to_string(seen + 1)});
      EXPECT_TRUE(release_lock(own, token));
    }
    return std::vector<std::string>();
  });
  EXPECT_EQ(client.ask("GET counter"), std::to_string(kWorkers * kUpdates));
}

TEST_F(FlowTest, AStrangersTokenReleasesNothing) {
  ASSERT_TRUE(take_lock(client, "owner"));
  EXPECT_FALSE(release_lock(client, "stranger"));
  EXPECT_FALSE(take_lock(client, "stranger"));
  EXPECT_TRUE(release_lock(client, "owner"));
}

TEST_F(FlowTest, AnAbandonedLockExpiresUnprompted) {
  SocketClient watcher(server.port());
  client.ask("CONFIG SET notify-keyspace-events Ex");
  watcher.ask("SUBSCRIBE __keyevent@0__:expired");
  {
    SocketClient crashing(server.port());
    ASSERT_TRUE(take_lock(crashing, "gone", 5));
  }
  EXPECT_EQ(plain(watcher.read()), "[message, __keyevent@0__:expired, lock]");
  EXPECT_TRUE(take_lock(client, "next"));
  EXPECT_FALSE(release_lock(client, "gone"));
}

TEST_F(FlowTest, ADelayedTaskAppearsAtItsDueTime) {
  client.ask("ZADD orders 1650001800000 order_id:10086");
  EXPECT_EQ(client.ask("ZRANGEBYSCORE orders 0 1650000900000"), "[]");
  EXPECT_EQ(client.ask("ZRANGEBYSCORE orders 0 1650001799999"), "[]");
  EXPECT_EQ(client.ask("ZRANGEBYSCORE orders 0 1650001800000"), "[order_id:10086]");
}

TEST_F(FlowTest, EachDelayedTaskGoesToExactlyOnePoller) {
  const auto tasks = numbered("order_id:", 200);
  for (const std::string& task : tasks) client.call({"ZADD", "orders", "1650001800000", task});
  client.ask("ZADD orders 1650001800001 not_due");
  const auto claimed = on_workers([](SocketClient& own, std::size_t) {
    std::vector<std::string> won;
    const std::string poll = "ZRANGEBYSCORE orders 0 1650001800000 LIMIT 0 1";
    for (std::string due; (due = own.ask(poll)).starts_with("[order_id");) {
      const std::string task = due.substr(1, due.size() - 2);
      if (own.call({"ZREM", "orders", task}) == ":1\r\n") won.push_back(task);
    }
    return won;
  });
  EXPECT_EQ(claimed, tasks);
}

// SplitMix64's finalizer.
std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

TEST_F(FlowTest, ABloomFilterErrsOnlyOneWayAndAtTheExpectedRate) {
  constexpr std::uint32_t kBits = 8000;
  constexpr int kHashes = 4;
  constexpr int kMembers = 1500;
  constexpr int kStrangers = 4000;
  // Runs SETBIT or GETBIT on the bits of each item, and counts the items that had all of them set.
  const auto count_present = [&](int first, int count, bool add) {
    std::string requests;
    for (int i = 0; i < count * kHashes; ++i) {
      const std::string bit = std::to_string(mix(first * kHashes + i) % kBits);
      requests += add ? encode_command({"SETBIT", "filter", bit, "1"})
                      : encode_command({"GETBIT", "filter", bit});
    }
    client.send_bytes(requests);
    int present = 0;
    for (int item = 0; item < count; ++item) {
      int set = 0;
      for (int i = 0; i < kHashes; ++i) set += client.read() == ":1\r\n" ? 1 : 0;
      present += set == kHashes ? 1 : 0;
    }
    return present;
  };

  count_present(0, kMembers, true);
  EXPECT_EQ(count_present(0, kMembers, false), kMembers);
  const int false_positives = count_present(kMembers, kStrangers, false);
  const double expected = std::pow(1 - std::exp(-1.0 * kHashes * kMembers / kBits), kHashes);
  EXPECT_NEAR(1.0 * false_positives / kStrangers, expected, expected / 5);
}

TEST_F(FlowTest, EachJobInAWorkQueueGoesToExactlyOneWorker) {
  const auto jobs = numbered("job:", 300);
  const auto done = on_workers(
      [](SocketClient& own, std::size_t) {
        const std::string start = "[queue, ";
        std::vector<std::string> taken;
        for (std::string reply; (reply = own.ask("BRPOP queue 0")).starts_with(start + "job");) {
          taken.push_back(reply.substr(start.size(), reply.size() - start.size() - 1));
        }
        return taken;
      },
      [&] {
        for (const std::string& job : jobs) client.call({"LPUSH", "queue", job});
        for (std::size_t i = 0; i < kWorkers; ++i) client.ask("LPUSH queue stop");
      });
  EXPECT_EQ(done, jobs);
  EXPECT_EQ(client.ask("EXISTS queue"), "0");
}

TEST_F(FlowTest, EverySubscriberGetsEveryMessageInOrder) {
  std::vector<SocketClient> subscribers;
  for (int i = 0; i < 5; ++i) subscribers.emplace_back(server.port()).ask("SUBSCRIBE news");
  for (int n = 0; n < 100; ++n) ASSERT_EQ(client.ask("PUBLISH news " + std::to_string(n)), "5");
  for (SocketClient& subscriber : subscribers) {
    for (int n = 0; n < 100; ++n) {
      ASSERT_EQ(plain(subscriber.read()), "[message, news, " + std::to_string(n) + "]");
    }
  }
}

}  // namespace
}  // namespace inlay::test
