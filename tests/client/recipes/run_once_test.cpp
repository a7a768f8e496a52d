#include <gmock/gmock.h>

#include <atomic>

#include "tests/client/recipes/backends.hpp"
#include "tests/client/recipes/faulty_client.hpp"

namespace inlay::test {
namespace {

using RunOnceTest = BackendTest;
INLAY_ON_ALL_BACKENDS(RunOnceTest);

TEST_P(RunOnceTest, ManyCallersGetTheResultOfOneRun) {
  RunOnce once(open_store(), "payments");
  std::atomic<int> runs = 0;
  in_threads(4, [&](int) {
    for (const std::string& key : numbers(10)) {
      EXPECT_EQ(once.run(key, [&] { return ++runs, "paid " + key; }), "paid " + key);
    }
  });
  EXPECT_EQ(runs, 10);
}

TEST_P(RunOnceTest, ASecondCallerWaitsForTheResult) {
  RunOnce once(open_store(), "payments", {.lease = 1h});
  auto claim = once.claim("7").value();
  EXPECT_FALSE(claim.result());
  EXPECT_FALSE(once.claim("7"));
  const std::string result("a\0 b", 4);
  wait_for([&] { claim.finish(result); },
           [&] { EXPECT_EQ(once.run("7", [] { return "second"; }), result); });
  EXPECT_THROW(claim.finish("again"), UsageError);
}

TEST_P(RunOnceTest, WorkThatThrowsIsRunByTheNextCaller) {
  RunOnce once(client(), "payments");
  EXPECT_THROW(once.run("7", []() -> std::string { throw std::range_error("no"); }),
               std::range_error);
  EXPECT_EQ(once.run("7", [] { return ""; }), "");
  EXPECT_EQ(once.run("7", [] { return "not run"; }), "");
}

TEST_P(RunOnceTest, ACallerThatStallsIsReplacedAndTheFirstResultStands) {
  auto stalled = RunOnce(client(), "payments", {.lease = kShort}).claim("7").value();
  wait_through(kShort, [&] {
    EXPECT_EQ(RunOnce(other(), "payments").run("7", [] { return "second"; }), "second");
  });
  EXPECT_EQ(stalled.finish("late"), "second");
}

TEST_P(RunOnceTest, AResultGoesAfterItsRetentionOrWhenForgotten) {
  RunOnce brief(client(), "payments", {.retention = kShort});
  RunOnce once(client(), "payments");
  brief.run("7", [] { return "first"; });
  pass(kShort);
  EXPECT_EQ(once.run("7", [] { return "second"; }), "second");
  once.forget("7");
  EXPECT_THAT(keys(), testing::IsEmpty());
}

TEST_P(RunOnceTest, LostRepliesAndAFullServerDoNotRunItTwice) {
  ClientFaults faults{.lost_replies = 2};
  Client faulty = faulty_client(client(), faults);
  RunOnce once(faulty, "payments", {.lease = 1h});
  const auto work = [&] {
    faults.lost_replies = 2;
    other().call("CONFIG", "SET", "maxmemory", 1);
    return "paid";
  };
  EXPECT_EQ(once.run("7", work), "paid");
  EXPECT_EQ(once.run("7", [] { return "not run"; }), "paid");
}

TEST_P(RunOnceTest, RefusesAnEmptyKeyAndAWaitForItself) {
  RunOnce once(client(), "payments");
  const auto nested = [&](const char* key) {
    return once.run("outer", [&] { return once.run(key, [] { return "inner"; }); });
  };
  EXPECT_THROW(nested(""), UsageError);
  EXPECT_THAT(thrown<UsageError>([&] { nested("outer"); }), testing::HasSubstr("itself"));
  EXPECT_EQ(nested("other"), "inner");
}

}  // namespace
}  // namespace inlay::test
