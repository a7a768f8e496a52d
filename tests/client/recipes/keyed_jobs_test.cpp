#include <gmock/gmock.h>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using KeyedJobsTest = BackendTest;
INLAY_ON_ALL_BACKENDS(KeyedJobsTest);

TEST_P(KeyedJobsTest, AKeyHasOneJobWhichCanBeMovedOrCancelled) {
  DelayQueue queue(client(), "orders");
  const std::string key("order 7\0!", 9);
  EXPECT_TRUE(queue.schedule_keyed(key, "first", 0s));
  EXPECT_FALSE(queue.schedule_keyed(key, "second", 1h));
  EXPECT_EQ(queue.size(), 1);
  EXPECT_FALSE(queue.take());
  wait_for([&] { EXPECT_TRUE(DelayQueue(other(), "orders").reschedule(key, 0s)); },
           [&] {
             const Job job = queue.take(kLong).value();
             EXPECT_EQ(job.id, key);
             EXPECT_EQ(job.payload, "second");
           });
  EXPECT_TRUE(queue.cancel(key));
  EXPECT_FALSE(queue.reschedule(key, 0s));
  EXPECT_THAT(keys("*:versions"), testing::IsEmpty());
  EXPECT_THROW(queue.schedule_keyed("", "job", 0s), UsageError);
}

TEST_P(KeyedJobsTest, TheConsumerOfAnEarlierJobCannotTouchItsSuccessor) {
  DelayQueue queue(client(), "orders");
  const std::vector<std::function<void()>> changes = {
      [&] { queue.schedule_keyed("7", "job", 0s); }, [&] { queue.reschedule("7", 0s); },
      [&] { queue.cancel("7"), queue.schedule_keyed("7", "job", 0s); }};
  for (const auto& change : changes) {
    queue.schedule_keyed("7", "job", 0s);
    const Job earlier = queue.take().value();
    change();
    const Job later = queue.take().value();
    EXPECT_EQ(later.attempt, 1);
    EXPECT_FALSE(queue.ack(earlier));
    EXPECT_FALSE(queue.postpone(earlier, 0s));
    EXPECT_TRUE(queue.postpone(later, 1h));
    EXPECT_TRUE(queue.ack(later));
  }
}

TEST_P(KeyedJobsTest, ReschedulingRevivesADeadLetter) {
  DelayQueue queue(client(), "orders", {.max_attempts = 1});
  const std::string id = queue.schedule("job", 0s);
  queue.postpone(queue.take().value(), 0s);
  EXPECT_FALSE(queue.take());
  EXPECT_TRUE(queue.reschedule(id, 0s));
  EXPECT_THAT(queue.dead_letters(), testing::IsEmpty());
  EXPECT_EQ(drain(queue), Strings{"job"});
}

TEST_P(KeyedJobsTest, ALostReplyStillSaysThatTheJobWasNew) {
  ClientFaults faults{.lost_replies = 2};
  Client faulty = faulty_client(client(), faults);
  EXPECT_TRUE(DelayQueue(faulty, "orders").schedule_keyed("7", "job", 0s));
}

}  // namespace
}  // namespace inlay::test
