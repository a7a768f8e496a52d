#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <iterator>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using Kind = Fault::Kind;
using testing::MatchesRegex;

class QueueTest : public BackendTest {
 protected:
  // What four consumers get between them, sorted.
  template <class Queue>
  Strings drain_in_parallel() {
    std::vector<std::future<Strings>> threads(4);
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        Client own = connect();
        Queue queue(own, "orders");
        return drain(queue);
      });
    }
    Strings all;
    for (auto& thread : threads) std::ranges::copy(thread.get(), std::back_inserter(all));
    std::ranges::sort(all);
    return all;
  }

  // Checks that the last such fault has been used up.
  void drop_replies(std::uint64_t times = 1) {
    EXPECT_TRUE(controls().faults().empty());
    controls().add_fault({.kind = Kind::drop_reply, .command = "evalsha", .times = times});
  }
};

using DelayQueueTest = QueueTest;
INLAY_ON_ALL_BACKENDS(DelayQueueTest);

TEST_P(DelayQueueTest, DeliversAJobWhenItIsDue) {
  inlay::DelayQueue queue(client(), "orders");
  const auto start = server_time();
  queue.schedule("order:10086", 30min);
  const std::string id = queue.schedule(std::string("a\0b", 3), kShort);
  wait_through(kShort, [&] {
    const auto job = queue.take(5s);
    ASSERT_TRUE(job);
    EXPECT_EQ(job->id, id);
    EXPECT_EQ(job->payload, std::string("a\0b", 3));
    EXPECT_TRUE(queue.ack(*job));
    EXPECT_FALSE(queue.ack(*job));
  });
  EXPECT_GE(server_time() - start, kShort);
  wait_through(kShort, [&] { EXPECT_FALSE(queue.take(kShort)); });
  EXPECT_EQ(queue.size(), 1);
}

TEST_P(DelayQueueTest, KeepsEqualPayloadsApartAndEqualDelaysInOrder) {
  DelayQueue queue(client(), "orders");
  const Strings payloads = {"b", "a", "a", "", "z", "9", "8", "7", "6", "5", "4", "3"};
  for (const std::string& payload : payloads) queue.schedule(payload, 0s);
  EXPECT_EQ(drain(queue), payloads);
}

TEST_P(DelayQueueTest, WakesForAnEarlierJob) {
  DelayQueue producer(client(), "orders");
  DelayQueue consumer(other(), "orders");
  const auto take = [&] { EXPECT_EQ(shown(consumer.take(1h)), "sooner #1"); };
  wait_for([&] { producer.schedule("sooner", -1s); }, take);
  producer.schedule("later", 10min);
  wait_for([&] { producer.schedule("sooner", 0s); }, take);
}

TEST_P(DelayQueueTest, WakesAConsumerThatWaitedThroughAFlush) {
  DelayQueue producer(client(), "orders");
  DelayQueue consumer(other(), "orders");
  wait_for(
      [&] {
        client().call("FLUSHALL");
        producer.schedule("job", 0s);
      },
      [&] { EXPECT_EQ(shown(consumer.take(kLong)), "job #1"); });
}

TEST_P(DelayQueueTest, CancelsOneJob) {
  DelayQueue queue(client(), "orders");
  const std::string id = queue.schedule("same", 0s);
  queue.schedule("same", 0s);
  EXPECT_TRUE(queue.cancel(id));
  EXPECT_FALSE(queue.cancel(id));
  EXPECT_EQ(drain(queue), Strings{"same"});
}

TEST_P(DelayQueueTest, AConsumerThatDiesMidJobLosesNothing) {
  DelayQueue queue(client(), "orders");
  queue.schedule("job", 0s);
  std::optional<Job> abandoned;
  {
    Client doomed = connect();
    abandoned = DelayQueue(doomed, "orders", {.visibility_timeout = kShort}).take();
  }
  std::optional<Job> again;
  wait_through(kShort, [&] { again = queue.take(kLong); });
  ASSERT_EQ(shown(again), "job #2");
  EXPECT_FALSE(queue.ack(*abandoned));
  EXPECT_FALSE(queue.postpone(*abandoned, 0s));
  EXPECT_FALSE(queue.take());
  EXPECT_TRUE(queue.ack(*again));
}

TEST_P(DelayQueueTest, MakesADeadLetterOfAJobThatKeepsFailing) {
  DelayQueue queue(client(), "orders", {.max_attempts = 2});
  queue.schedule("poison", 0s);
  EXPECT_TRUE(queue.postpone(*queue.take(), 0s));
  EXPECT_TRUE(queue.postpone(*queue.take(), 0s));
  EXPECT_FALSE(queue.take());
  EXPECT_EQ(queue.size(), 0);
  EXPECT_TRUE(queue.dead_letters(0).empty());

  const std::vector<Job> dead = queue.dead_letters();
  ASSERT_EQ(dead.size(), 1);
  EXPECT_EQ(shown(dead[0]), "poison #2");
  EXPECT_TRUE(queue.cancel(dead[0].id));
  EXPECT_TRUE(queue.dead_letters().empty());
}

TEST_P(DelayQueueTest, FindsAJobBehindManyDeadLetters) {
  DelayQueue queue(client(), "orders", {.max_attempts = 1});
  std::vector<Job> taken;
  for (const std::string& payload : numbers(105)) {
    queue.schedule(payload, 0s);
    taken.push_back(*queue.take());
  }
  for (const Job& job : taken) queue.postpone(job, 0s);
  queue.schedule("sound", 0s);
  EXPECT_EQ(shown(queue.take()), "sound #1");
  EXPECT_EQ(queue.dead_letters(SIZE_MAX).size(), 105);
}

TEST_P(DelayQueueTest, GivesEachJobToOneConsumer) {
  DelayQueue queue(client(), "orders");
  for (const std::string& payload : numbers(60)) queue.schedule(payload, 0s);
  EXPECT_EQ(drain_in_parallel<DelayQueue>(), numbers(60));
}

TEST_P(DelayQueueTest, CanBeDrainedWhenTheServerIsFull) {
  DelayQueue queue(client(), "orders");
  queue.schedule("job", 0s);
  other().call("CONFIG", "SET", "maxmemory", 1);
  EXPECT_THAT(thrown<Error>([&] { queue.schedule("more", 0s); }), testing::HasSubstr("OOM"));
  EXPECT_EQ(drain(queue), Strings{"job"});
}

TEST_P(DelayQueueTest, KeepsItsStoredFormat) {
  const std::string prefix = "inlay:delay:{orders}:";
  other().call("ZADD", prefix + "due", 1, "0000000000000001", 2, "0000000000000002");
  other().call("HSET", prefix + "payloads", "0000000000000001", "tired", "0000000000000002", "old");
  other().call("HSET", prefix + "attempts", "0000000000000001", 5, "0000000000000002", 1);
  DelayQueue queue(client(), "orders");
  EXPECT_EQ(shown(queue.take()), "old #2");

  const auto start = server_time();
  const std::string id = queue.schedule("new", 1h);
  EXPECT_THAT(id, MatchesRegex("[0-9]{16}"));
  EXPECT_EQ(other().call("GET", prefix + "last-id").string(), id);
  EXPECT_EQ(other().call("HGET", prefix + "payloads", id).string(), "new");
  EXPECT_NEAR(other().call("ZSCORE", prefix + "due", id).real(),
              static_cast<double>((start + 1h).count()), 20'000);
  EXPECT_EQ(other().call("ZRANGE", prefix + "dead", 0, -1).to_string(), "[\"0000000000000001\"]");
  queue.schedule("goes ahead of the others", 0s);
  EXPECT_THAT(keys(),
              testing::ElementsAre(prefix + "attempts", prefix + "dead", prefix + "due",
                                   prefix + "last-id", prefix + "payloads",
                                   testing::StartsWith(prefix + "receipt:"), prefix + "wake"));
}

using WorkQueueTest = QueueTest;
INLAY_ON_ALL_BACKENDS(WorkQueueTest);

constexpr const char* kStream = "inlay:work:{orders}:stream";

TEST_P(WorkQueueTest, DeliversInOrderAndWithoutRetentionKeepsNothingThatIsDone) {
  WorkQueue queue(client(), "orders", {.retention = 0s});
  for (const char* payload : {"b", "a", "a", ""}) queue.push(payload);
  EXPECT_EQ(drain(queue), (Strings{"b", "a", "a", ""}));
  EXPECT_EQ(other().call("XLEN", kStream).integer(), 0);
  wait_through(kShort, [&] { EXPECT_FALSE(queue.take(kShort)); });
}

TEST_P(WorkQueueTest, WakesAConsumerForANewJob) {
  WorkQueue producer(client(), "orders");
  other().call("HELLO", 3);
  WorkQueue consumer(other(), "orders");
  wait_for([&] { producer.push("job"); }, [&] { EXPECT_EQ(shown(consumer.take(1h)), "job #1"); });
}

TEST_P(WorkQueueTest, KeepsAJobUntilEveryGroupIsDoneWithIt) {
  WorkQueue billing(client(), "orders", {.group = "billing", .retention = 0s});
  WorkQueue mail(other(), "orders", {.group = "mail", .retention = 0s});
  WorkQueue retired(other(), "orders", {.group = "retired"});
  WorkQueue producer(client(), "orders");
  for (const char* payload : {"a", "b", "c"}) producer.push(payload);
  EXPECT_EQ(drain(billing), (Strings{"a", "b", "c"}));
  retired.remove_group();

  const std::optional<Job> slow = mail.take();
  ASSERT_EQ(shown(slow), "a #1");
  EXPECT_EQ(drain(mail), (Strings{"b", "c"}));
  EXPECT_EQ(other().call("XLEN", kStream).integer(), 3);
  EXPECT_TRUE(mail.ack(*slow));
  EXPECT_EQ(other().call("XLEN", kStream).integer(), 0);
}

TEST_P(WorkQueueTest, AConsumerThatDiesMidJobLosesNothing) {
  WorkQueue queue(client(), "orders", {.visibility_timeout = kShort});
  queue.push("job");
  std::optional<Job> abandoned;
  {
    Client doomed = connect();
    abandoned = WorkQueue(doomed, "orders").take();
  }
  std::optional<Job> again;
  wait_through(kShort, [&] { again = queue.take(kLong); });
  ASSERT_EQ(shown(again), "job #2");
  EXPECT_FALSE(queue.ack(*abandoned));
  EXPECT_FALSE(queue.extend(*abandoned));
  EXPECT_TRUE(queue.extend(*again));
  EXPECT_TRUE(queue.ack(*again));
}

TEST_P(WorkQueueTest, MakesADeadLetterOfAJobThatKeepsFailing) {
  WorkQueue queue(client(), "orders", {.visibility_timeout = 1ms, .max_attempts = 2});
  EXPECT_TRUE(queue.dead_letters().empty());
  const std::string id = queue.push("poison");
  for (const char* expected : {"poison #1", "poison #2", "none"}) {
    EXPECT_EQ(shown(queue.take()), expected);
    pass(1ms);
  }
  EXPECT_TRUE(queue.dead_letters(0).empty());
  const std::vector<Job> dead = queue.dead_letters();
  ASSERT_EQ(dead.size(), 1);
  EXPECT_EQ(shown(dead[0]), "poison #2");
  EXPECT_EQ(
      other().call("XRANGE", "inlay:work:{orders}:dead:default", "-", "+").to_string(),
      "[[\"" + dead[0].id + R"(", ["payload", "poison", "attempts", "2", "id", ")" + id + "\"]]]");
  EXPECT_TRUE(queue.remove_dead_letter(dead[0].id));
  EXPECT_FALSE(queue.remove_dead_letter(dead[0].id));
}

TEST_P(WorkQueueTest, GivesEachJobToOneConsumerOfAGroup) {
  WorkQueue queue(client(), "orders");
  for (const std::string& payload : numbers(60)) queue.push(payload);
  EXPECT_EQ(drain_in_parallel<WorkQueue>(), numbers(60));
}

TEST_P(WorkQueueTest, GoesOnAfterTheDataIsLost) {
  WorkQueue queue(client(), "orders", {.group = "billing"});
  queue.push("lost");
  const std::optional<Job> job = queue.take();
  other().call("FLUSHALL");
  EXPECT_FALSE(queue.ack(*job));
  queue.push("new");
  EXPECT_EQ(drain(queue), Strings{"new"});
}

TEST_P(WorkQueueTest, KeepsItsStoredFormat) {
  other().call("XADD", kStream, "1-1", "payload", "old");
  WorkQueue queue(client(), "orders");
  const std::string id = queue.push("new");
  EXPECT_EQ(shown(queue.take()), "old #1");
  EXPECT_EQ(other().call("XRANGE", kStream, id, id).to_string(),
            "[[\"" + id + R"(", ["payload", "new"]]])");
  EXPECT_EQ(other().call("XPENDING", kStream, "default").to_string(),
            R"([1, "1-1", "1-1", [["inlay", "1"]]])");
  EXPECT_THAT(keys(), testing::ElementsAre(testing::StartsWith("inlay:work:{orders}:receipt:"),
                                           kStream, "inlay:work:{orders}:taken:default",
                                           "inlay:work:{orders}:wake"));
}

using QueueFaultTest = QueueTest;
INLAY_ON_OWN_BACKENDS(QueueFaultTest);

TEST_P(QueueFaultTest, NamesTheCauseOfBadParameters) {
  EXPECT_EQ(thrown<UsageError>(
                [&] { const DelayQueue queue(client(), "q", {.visibility_timeout = 0s}); }),
            "visibility_timeout must be positive, not 0");
  EXPECT_EQ(thrown<UsageError>([&] { const WorkQueue queue(client(), "q", {.max_attempts = -1}); }),
            "max_attempts must be positive, not -1");
  client().call("MULTI");
  EXPECT_THAT(thrown<UsageError>([&] { DelayQueue(client(), "q").size(); }),
              testing::HasSubstr("transaction"));
}

TEST_P(QueueFaultTest, ADelayedJobFollowsTheClockWithoutPolling) {
  DelayQueue queue(client(), "orders");
  queue.schedule("order:10086", 30min);
  wait_for(
      [&] {
        controls().clear_command_log();
        controls().advance(30min - 1ms);
        EXPECT_TRUE(controls().wait_for_blocked(1));
        EXPECT_TRUE(controls().command_log().empty());
        controls().advance(1ms);
      },
      [&] { EXPECT_EQ(shown(queue.take(std::chrono::milliseconds::max())), "order:10086 #1"); });
}

TEST_P(QueueFaultTest, ExtendingKeepsAJobFromOthers) {
  WorkQueue queue(client(), "orders", {.visibility_timeout = 10s});
  queue.push("job");
  const std::optional<Job> job = queue.take();
  controls().advance(9s);
  EXPECT_TRUE(queue.extend(*job));
  controls().advance(9s);
  EXPECT_FALSE(queue.take());
  controls().advance(1s);
  EXPECT_EQ(shown(queue.take()), "job #2");
}

TEST_P(QueueFaultTest, ADroppedReplyNeitherLosesNorDoublesADelayedJob) {
  DelayQueue queue(client(), "orders");
  queue.schedule("loads the scripts", 0s);
  drain(queue);
  for (const char* payload : {"first", "second"}) {
    drop_replies(2);
    queue.schedule(payload, 0s);
  }
  drop_replies();
  const std::optional<Job> job = queue.take();
  ASSERT_EQ(shown(job), "first #1");
  drop_replies();
  EXPECT_TRUE(queue.ack(*job));
  EXPECT_EQ(drain(queue), Strings{"second"});
  EXPECT_EQ(queue.size(), 0);
}

TEST_P(QueueFaultTest, ADroppedReplyNeitherLosesNorDoublesAStreamedJob) {
  WorkQueue queue(client(), "orders");
  queue.push("loads the scripts");
  drain(queue);
  for (const char* payload : {"first", "second"}) {
    drop_replies(2);
    queue.push(payload);
  }
  drop_replies();
  const std::optional<Job> job = queue.take();
  ASSERT_EQ(shown(job), "first #1");
  drop_replies();
  EXPECT_TRUE(queue.ack(*job));
  EXPECT_EQ(drain(queue), Strings{"second"});
}

TEST_P(QueueFaultTest, ARepeatDoesNotBringBackAJobThatIsAlreadyDone) {
  DelayQueue producer(client(), "orders");
  DelayQueue consumer(other(), "orders");
  controls().clear_command_log();
  producer.schedule("job", 0s);
  const Strings repeat = controls().command_log().front().words;
  EXPECT_EQ(drain(consumer), Strings{"job"});
  EXPECT_THAT(client().call(repeat).string(), MatchesRegex("[0-9]{16}"));
  producer.schedule("next", 0s);
  EXPECT_TRUE(client().call(repeat).is_nil());
  EXPECT_EQ(drain(consumer), Strings{"next"});
}

TEST_P(QueueFaultTest, AJobWhoseTakerNeverHeardOfItComesBack) {
  DelayQueue queue(client(), "orders", {.visibility_timeout = 10s});
  EXPECT_FALSE(queue.take());
  queue.schedule("job", 0s);
  drop_replies(3);
  EXPECT_THROW(queue.take(), OutcomeUnknown);
  controls().advance(10s);
  EXPECT_EQ(shown(queue.take()), "job #2");
}

TEST(QueueCrashTest, JobsOutliveAServerThatIsKilled) {
  const ScratchFolder folder;
  const Strings flags = {"--dir", folder.path(), "--appendonly", "yes"};
  {
    ServerProcess server(flags);
    Client client = Client::connect(url_of(server.port()));
    DelayQueue delayed(client, "orders", {.visibility_timeout = 1ms});
    WorkQueue streamed(client, "orders");
    delayed.schedule("delayed", 0s);
    streamed.push("streamed");
    EXPECT_TRUE(delayed.take() && streamed.take());
    server.stop(SIGKILL);
  }
  const ServerProcess server(flags);
  Client client = Client::connect(url_of(server.port()));
  EXPECT_EQ(shown(DelayQueue(client, "orders").take(kLong)), "delayed #2");
  EXPECT_EQ(shown(WorkQueue(client, "orders", {.visibility_timeout = 1ms}).take(kLong)),
            "streamed #2");
}

}  // namespace
}  // namespace inlay::test
