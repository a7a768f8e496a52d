#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

constexpr const char* kOrdersStream = "inlay:work:{orders}:stream";

class RetentionTest : public BackendTest {
 protected:
  void work_through(const WorkQueueOptions& options, const Strings& payloads) {
    WorkQueue queue(client(), "orders", options);
    for (const std::string& payload : payloads) queue.push(payload);
    EXPECT_EQ(drain(queue), payloads);
  }
  Strings seen_by_a_late_group() {
    WorkQueue late(other(), "orders", {.group = "late"});
    return drain(late);
  }
  std::int64_t length() { return other().call("XLEN", kOrdersStream).integer(); }
};
INLAY_ON_ALL_BACKENDS(RetentionTest);

TEST_P(RetentionTest, AGroupThatJoinsLateGetsWhatAnotherHasAcknowledged) {
  work_through({}, numbers(100));
  if (has_controls()) controls().advance(10min - 1ms);
  EXPECT_EQ(seen_by_a_late_group(), numbers(100));
  if (!has_controls()) return;
  controls().advance(10min);
  EXPECT_FALSE(WorkQueue(client(), "orders").take());
  EXPECT_EQ(keys("*:{orders}:[rst]*"), Strings{kOrdersStream});
  EXPECT_EQ(length(), 0);
}

TEST_P(RetentionTest, RunsFromTheAcknowledgement) {
  work_through({.retention = kShort}, {"early"});
  WorkQueue queue(client(), "orders");
  queue.push("late");
  const std::optional<Job> job = queue.take();
  pass(kShort);
  queue.ack(*job);
  EXPECT_EQ(seen_by_a_late_group(), Strings{"late"});
}

TEST_P(RetentionTest, KeepsTheNewestWithinItsLimits) {
  work_through({.max_retained_jobs = 15}, numbers(30));
  EXPECT_EQ(length(), 15);
  work_through({.max_retained_bytes = 9}, {"aaaa", "bbbb", "cccc"});
  EXPECT_EQ(seen_by_a_late_group(), (Strings{"bbbb", "cccc"}));
  EXPECT_EQ(thrown<UsageError>([&] { work_through({.retention = -1s}, {}); }),
            "retention must not be negative, but is -1000");
}

TEST_P(RetentionTest, AWaitingConsumerDeletesWhatHasHadItsTime) {
  work_through({.retention = kShort}, {"job"});
  WorkQueue consumer(client(), "orders");
  wait_for(
      [&] {
        pass(kShort);
        const auto end = std::chrono::steady_clock::now() + kLong / 2;
        while (length() > 0 && std::chrono::steady_clock::now() < end) std::this_thread::yield();
        EXPECT_EQ(length(), 0);
        WorkQueue(other(), "orders").push("ends the wait");
      },
      [&] { consumer.take(1h); });
}

TEST_P(RetentionTest, JobsThatAreDoneGiveWayOnAFullServer) {
  work_through({}, Strings(8, std::string(1 << 20, 'x')));
  const std::string info = other().call("INFO", "memory").string();
  const std::int64_t used = std::stoll(info.substr(info.find("used_memory:") + 12));
  other().call("CONFIG", "SET", "maxmemory", used - (3 << 20));
  WorkQueue(client(), "orders").push("new");
  EXPECT_EQ(seen_by_a_late_group(), Strings{"new"});
}

TEST_P(RetentionTest, NoLimitTakesAJobThatAGroupStillNeeds) {
  WorkQueue groups[] = {
      {client(), "orders", {.group = "a", .visibility_timeout = 1h, .max_retained_jobs = 3}},
      {client(), "orders", {.group = "b", .visibility_timeout = 1h, .max_retained_jobs = 3}}};
  std::vector<Job> taken[2];
  Strings delivered[2];
  std::mt19937 random(17);
  for (const std::string& payload : numbers(60)) groups[0].push(payload);
  for (int done = 0; done < 120;) {
    const std::size_t group = random() % 2;
    std::vector<Job>& jobs = taken[group];
    if (const auto job = random() % 2 == 0 ? groups[group].take() : std::nullopt) {
      jobs.push_back(*job);
      delivered[group].push_back(job->payload);
    } else if (!jobs.empty()) {
      std::swap(jobs[random() % jobs.size()], jobs.back());
      const std::string& id = jobs.back().id;
      ASSERT_EQ(other().call("XRANGE", kOrdersStream, id, id).array().size(), 1);
      ASSERT_TRUE(groups[group].ack(jobs.back()));
      jobs.pop_back();
      ++done;
    }
    ASSERT_FALSE(delivered[group].size() < 60 && length() == 0);
  }
  EXPECT_EQ(delivered[0], numbers(60));
  EXPECT_EQ(delivered[1], numbers(60));
  EXPECT_LE(length(), 3);
}

TEST_P(RetentionTest, AbandonedJobsComeBackInOrderEvenIfTheirIndexIsLost) {
  WorkQueue queue(client(), "orders");
  for (const std::string& payload : numbers(12)) {
    queue.push(payload);
    queue.take();
  }
  EXPECT_EQ(other().call("DEL", "inlay:work:{orders}:taken:default").integer(), 1);
  EXPECT_FALSE(queue.take());
  pass(kShort);
  WorkQueue hasty(client(), "orders", {.visibility_timeout = kShort});
  if (has_controls()) {
    EXPECT_EQ(drain(hasty), numbers(12));
  } else {
    // A rebuilt time of delivery can be a millisecond out.
    EXPECT_THAT(drain(hasty), testing::UnorderedElementsAreArray(numbers(12)));
  }
}

}  // namespace
}  // namespace inlay::test
