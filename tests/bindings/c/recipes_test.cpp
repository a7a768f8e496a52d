// The recipes, through the C API.

#include "tests/bindings/c/c_fixture.hpp"

namespace inlay::test {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class CRecipeTest : public CFixture {
 protected:
  CRecipeTest() { EXPECT_EQ(ask(store_, {"call", "INLAY", "CLOCK", "FREEZE"}), kOk); }

  void advance(int span) const {
    ask(store_, {"call", "INLAY", "CLOCK", "ADVANCE", std::to_string(span)});
  }

  // A method's name, and the id, attempt and version of the queue's next job.
  static Strings on_next_job(inlay_handle queue, const std::string& method) {
    const char* take = "take";
    inlay_reply* const job = inlay_invoke(queue, 1, &take, nullptr, 0, nullptr);
    const auto number = [&](std::size_t index) {
      return std::to_string(inlay_reply_integer(inlay_reply_element(job, index)));
    };
    Strings args = {method, inlay_reply_string(inlay_reply_element(job, 0), nullptr), number(2),
                    number(3)};
    inlay_reply_free(job);
    return args;
  }
};

TEST_F(CRecipeTest, ALockExcludesAndReportsItsLoss) {
  const inlay_handle queue = make_queue();
  const inlay_handle first = make(store_, {"lock", "a", "owner", "object", "lease", "60000"});
  const inlay_handle second =
      make(store_, {"lock", "a", "owner", "object", "on_lost", std::to_string(queue), "tag", "5"});
  submit(queue, first, {"acquire", "-1"}, 1);
  EXPECT_EQ(next(queue).shown(), kTrue);
  submit(queue, second, {"acquire", "-1"}, 2);
  await_blocked();
  EXPECT_THAT(ask(first, {"fencing_token"}), StartsWith(":"));
  EXPECT_EQ(ask(first, {"extend", "90000"}), kTrue);
  EXPECT_EQ(ask(first, {"release"}), kTrue);
  EXPECT_EQ(next(queue).shown(), kTrue);
  EXPECT_EQ(ask(second, {"held"}), kTrue);

  await_blocked();
  ask(store_, {"call", "DEL", "inlay:lock:{a}"});
  advance(15'000);
  const Result lost = next(queue);
  EXPECT_EQ(lost.code, INLAY_RESULT_LOCK_LOST);
  EXPECT_EQ(lost.tag, 5U);
  EXPECT_EQ(request(second, {"acquire", "-1"}).code, INLAY_ERROR_LEASE_LOST);

  submit(queue, make(store_, {"lock", "b"}), {"acquire"}, 3);
  EXPECT_EQ(next(queue).code, INLAY_ERROR_USAGE);
}

TEST_F(CRecipeTest, ARedlockSpansStores) {
  const Strings args = {"redlock",
                        "a",
                        "2",
                        std::to_string(store_),
                        std::to_string(make(0, {"open", "memory:"})),
                        "server_timeout",
                        "20000"};
  const inlay_handle lock = make(0, args);
  EXPECT_EQ(ask(lock, {"acquire"}), kTrue);
  EXPECT_EQ(ask(make(0, args), {"acquire"}), kFalse);
  EXPECT_EQ(ask(lock, {"extend"}), kTrue);
  EXPECT_EQ(ask(lock, {"release"}), kTrue);
  EXPECT_EQ(ask(lock, {"validity"}), ":0\r\n");
}

TEST_F(CRecipeTest, APermitThatIsFreedOrNeverFetchedIsReleased) {
  const inlay_handle semaphore = make(store_, {"semaphore", "s", "permits", "1"});
  const inlay_handle permit = make(semaphore, {"acquire"});
  EXPECT_EQ(ask(permit, {"extend"}), kTrue);
  EXPECT_EQ(ask(semaphore, {"acquire"}), kNil);
  inlay_free(permit);

  const inlay_handle queue = make_queue();
  submit(queue, semaphore, {"acquire"}, 1);
  submit(queue, store_, {"call", "RPUSH", "done", "1"}, 2);
  ask(store_, {"call", "BLPOP", "done", "0"});
  EXPECT_EQ(ask(semaphore, {"available"}), ":0\r\n");
  inlay_free(queue);
  EXPECT_EQ(ask(make(semaphore, {"acquire"}), {"release"}), kTrue);
}

TEST_F(CRecipeTest, ARateLimiterSaysWhenToRetry) {
  const inlay_handle limiter = make(store_, {"rate_limiter", "r", "limit", "3", "window", "500"});
  EXPECT_EQ(ask(limiter, {"acquire", "k", "2"}), "*3\r\n#t\r\n:1\r\n:0\r\n");
  EXPECT_EQ(ask(limiter, {"acquire", "k", "2", "0"}), "*3\r\n#f\r\n:1\r\n:500\r\n");
}

TEST_F(CRecipeTest, AClaimIsFinishedOnceAndOutlivesItsRecipe) {
  const inlay_handle once = make(store_, {"run_once", "o"});
  const inlay_handle rival = make(store_, {"run_once", "o"});
  const inlay_handle claim = make(once, {"claim", "k"});
  inlay_free(once);
  EXPECT_EQ(ask(rival, {"claim", "k"}), kNil);
  EXPECT_EQ(ask(claim, {"finish", "paid"}), bulk("paid"));
  EXPECT_EQ(request(claim, {"finish", "again"}).code, INLAY_ERROR_USAGE);
  EXPECT_EQ(ask(rival, {"claim", "k"}), bulk("paid"));
  EXPECT_EQ(ask(rival, {"forget", "k"}), kOk);
  make(rival, {"claim", "k"});
}

TEST_F(CRecipeTest, DelayedJobsAreMovedTakenAndAcknowledged) {
  const inlay_handle queue = make(store_, {"delay_queue", "d"});
  EXPECT_EQ(ask(queue, {"schedule_keyed", "k", "mail", "1000"}), kTrue);
  EXPECT_EQ(ask(queue, {"take"}), kNil);
  EXPECT_EQ(ask(queue, {"reschedule", "k", "0"}), kTrue);
  Strings postpone = on_next_job(queue, "postpone");
  postpone.emplace_back("0");
  EXPECT_EQ(ask(queue, postpone), kTrue);
  EXPECT_EQ(ask(queue, on_next_job(queue, "ack")), kTrue);
  EXPECT_EQ(ask(queue, {"cancel", "k"}), kFalse);
  ask(queue, {"schedule", "later", "1000"});
  EXPECT_EQ(ask(queue, {"size"}), ":1\r\n");
}

TEST_F(CRecipeTest, AWorkQueueKeepsItsDeadLetters) {
  const inlay_handle queue =
      make(store_, {"work_queue", "w", "max_attempts", "1", "visibility_timeout", "100"});
  ask(queue, {"push", "good"});
  ask(queue, {"push", "poison"});
  EXPECT_EQ(ask(queue, on_next_job(queue, "ack")), kTrue);
  EXPECT_EQ(ask(queue, on_next_job(queue, "extend")), kTrue);
  advance(200);
  EXPECT_EQ(ask(queue, {"take"}), kNil);
  EXPECT_THAT(ask(queue, {"dead_letters", "5"}), EndsWith(bulk("poison") + ":1\r\n:0\r\n"));
  EXPECT_EQ(ask(queue, {"remove_group"}), kOk);
  EXPECT_EQ(ask(queue, {"dead_letters"}), "*0\r\n");
}

TEST_F(CRecipeTest, ACacheIsLoadedAndWrittenInTwoSteps) {
  const inlay_handle cache = make(store_, {"cache", "c"});
  inlay_free(make(cache, {"get", "k"}));
  EXPECT_EQ(ask(make(cache, {"get", "k"}), {"finish", "old"}), kOk);
  EXPECT_EQ(ask(cache, {"get", "k"}), bulk("old"));
  EXPECT_EQ(ask(make(cache, {"write", "k"}), {"finish"}), kOk);
  EXPECT_EQ(ask(make(cache, {"get", "k"}), {"finish", "new"}), kOk);
  inlay_free(make(cache, {"write", "k"}));
  EXPECT_EQ(ask(store_, {"call", "EXISTS", "inlay:cache:{c}:entry:k"}), ":0\r\n");
  advance(2000);
  EXPECT_EQ(ask(cache, {"sweep"}), ":2\r\n");
}

TEST_F(CRecipeTest, BloomFiltersAreMerged) {
  const inlay_handle one = make(store_, {"bloom_filter", "a", "capacity", "100"});
  const inlay_handle other = make(store_, {"bloom_filter", "b", "capacity", "100"});
  EXPECT_EQ(ask(one, {"add", "x"}), "*1\r\n#t\r\n");
  EXPECT_EQ(ask(other, {"add", "y", "y"}), "*2\r\n#t\r\n#f\r\n");
  EXPECT_EQ(ask(one, {"merge", std::to_string(other)}), kOk);
  EXPECT_EQ(ask(one, {"may_contain", "y", "z"}), "*2\r\n#t\r\n#f\r\n");
  EXPECT_EQ(ask(one, {"hash_count"}), ":7\r\n");
  EXPECT_THAT(request(one, {"merge", std::to_string(store_)}).data, HasSubstr("the filter"));
}

}  // namespace
}  // namespace inlay::test
