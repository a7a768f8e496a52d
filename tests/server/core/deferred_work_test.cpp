// Work that is put off keeps pace with the commands that make it, even if no tick comes between.

#include <algorithm>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "client/reply_builder.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/core/engine.hpp"
#include "server/features/tracking/tracking.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/test_connection.hpp"

namespace inlay::test {
namespace {

using detail::Engine;

// A client that holds the command lock for as long as it exists, so that the loop cannot tick.
class ClientWithoutTicks final : private TestConnection<detail::ReplyBuilder> {
 public:
  explicit ClientWithoutTicks(Engine& engine) : TestConnection(engine, 64 << 20), scope_(engine) {
    attach();
  }
  ~ClientWithoutTicks() override { detach(); }

  void given(const std::string& command) {
    const std::vector<std::string> args = detail::split_args(command).value();
    execute(std::vector<std::string_view>(args.begin(), args.end()));
    ASSERT_FALSE(output.replies().at(0).is_error()) << command << ": " << output.replies()[0];
    output.clear();
  }
  void pass(std::chrono::milliseconds time) {
    engine_.clock().set(engine_.clock().precise() + time);
  }

 private:
  detail::CommandScope scope_;
};

// A script that runs `body` for each `i` up to `count`.
std::string loop(int count, const std::string& body) {
  return "EVAL \"for i = 1, " + std::to_string(count) + " do " + body + " end\" 0";
}

class DeferredWorkTest : public CommandTest {
 protected:
  // Too many to be freed at once.
  static constexpr int kLarge = 2500;

  void make_large_set() { given(loop(kLarge, "redis.call('SADD', 'a', 'member' .. i)")); }
  std::size_t used() {
    const detail::CommandScope scope(engine());
    return engine().heap().used();
  }
  std::size_t peak() {
    const detail::CommandScope scope(engine());
    return engine().heap().peak();
  }
  // Under the command lock.
  const detail::Database& database() { return engine().keyspace()[detail::DbIndex{0}]; }
};

TEST_F(DeferredWorkTest, OverwritingALargeValueFreesTheOnesBefore) {
  make_large_set();
  const std::size_t one = used();
  ClientWithoutTicks client(engine());
  for (int i = 0; i < 20; ++i) client.given("SUNIONSTORE d a");
  EXPECT_LE(engine().keyspace().pending_reclaims(), 2U);
  EXPECT_LT(engine().heap().peak(), 5 * one);
}

class DeferredFreeingTest : public DeferredWorkTest,
                            public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, DeferredFreeingTest,
                         testing::Values("redis.call('SADD', 'a', 'member' .. i)",
                                         "redis.call('HSET', 'a', i, i)",
                                         "redis.call('ZADD', 'a', i, i)",
                                         "redis.call('RPUSH', 'a', 'item' .. i)",
                                         "redis.call('XADD', 'a', '*', 'field', i)"));

TEST_P(DeferredFreeingTest, AScriptFreesWhatItDeletesAsItGoes) {
  given(loop(kLarge, GetParam()));
  const std::size_t one = used();
  given(loop(20, "redis.call('COPY', 'a', 'd') redis.call('UNLINK', 'd')"));
  EXPECT_LT(peak(), 5 * one);
}

TEST_F(DeferredWorkTest, RefillingAFlushedDatabaseFreesTheOldOne) {
  const std::string fill = "for j = 1, 200 do redis.call('SET', j, 'value') end";
  given(loop(1, fill));
  const std::size_t one = used();
  given(loop(20, "redis.call('FLUSHALL', 'ASYNC') " + fill));
  EXPECT_LT(peak(), 3 * one);
}

TEST_F(DeferredWorkTest, DeletingLargeValuesStillLeavesTheFreeingForLater) {
  make_large_set();
  given("COPY a b");
  ClientWithoutTicks client(engine());
  client.given("DEL a b");
  client.given("SET small 1");
  EXPECT_EQ(engine().keyspace().pending_reclaims(), 2U);
}

TEST_F(DeferredWorkTest, WritersOfShortLivedKeysExpireThoseThatAreDue) {
  ClientWithoutTicks client(engine());
  for (int i = 0; i < 2000; ++i) {
    client.given("SET " + std::to_string(i) + " v PX 10");
    if (i % 10 == 9) client.pass(1ms);
  }
  EXPECT_EQ(database().size(), 100U);
}

TEST_F(DeferredWorkTest, AScriptExpiresAsManyKeysAsItMakesHoweverLargeTheyAre) {
  given(loop(100, "redis.call('SADD', 'a', 'member' .. i)"));
  ClientWithoutTicks client(engine());
  for (int round = 0; round < 10; ++round) {
    client.given(loop(100, "local k = i .. ':" + std::to_string(round) +
                               "' redis.call('COPY', 'a', k) redis.call('PEXPIRE', k, 1)"));
    EXPECT_EQ(database().size(), 101U);
    client.pass(1ms);
  }
}

TEST_F(DeferredWorkTest, WritersOfShortLivedFieldsExpireThoseThatAreDue) {
  std::string fields = " PX 1 FIELDS 100";
  for (int i = 0; i < 100; ++i) fields += " " + std::to_string(i) + " v";
  ClientWithoutTicks client(engine());
  for (int i = 0; i < 20; ++i) {
    client.given("HSETEX " + std::to_string(i) + fields);
    client.given("COPY " + std::to_string(i) + " copy" + std::to_string(i));
    EXPECT_EQ(database().size(), 2U);
    client.pass(1ms);
  }
}

TEST_F(DeferredWorkTest, AWriterExpiresOnlyItsShareOfABurst) {
  ClientWithoutTicks client(engine());
  client.given(loop(1000, "redis.call('SET', i, 'v', 'PX', 1)"));
  client.pass(1ms);
  client.given("SET one more PX 1");
  EXPECT_LT(database().size(), 1000U);
  EXPECT_GT(database().size(), 950U);
}

TEST_F(DeferredWorkTest, ReadersCannotOutrunTheTrackingTablesLimit) {
  given("CONFIG SET tracking-table-max-keys 100");
  ClientWithoutTicks client(engine());
  client.given("CLIENT TRACKING ON");
  client.given(loop(2000, "redis.call('GET', i)"));
  EXPECT_EQ(engine().features().get<detail::Tracking>().key_count(), 100U);
}

TEST_F(DeferredWorkTest, VolatileEvictionDrawsOnlyFromKeysWithADeadline) {
  given(loop(500, "redis.call('HSETEX', i, 'EX', 100, 'FIELDS', 1, 'f', 'v')"));
  given("EXPIRE 1 500");
  given("EXPIRE 2 500");
  given("PERSIST 2");
  given("SET 3 string EX 500");
  {
    const detail::CommandScope scope(engine());
    EXPECT_EQ(database().timers().size(), 2U);
    EXPECT_EQ(database().element_timers().size(), 498U);
  }
  given("CONFIG SET maxmemory-policy volatile-ttl maxmemory 1");
  check("EXISTS 1 3", "0");
  check("DBSIZE", "498");
  advance(100s);
  check("DBSIZE", "0");
}

TEST(LogQueueTest, LinesThatASlowCallbackCannotTakeAreCountedAndDropped) {
  std::vector<std::string> lines;
  std::unique_ptr<Engine> engine;
  std::promise<void> reported;
  const auto log = [&](detail::Verbosity, std::string_view line) {
    lines.emplace_back(line);
    if (line.ends_with("the log fell behind")) reported.set_value();
    if (line != "first") return;
    for (int i = 0; i < 10'500; ++i) engine->log(detail::Verbosity::warning, "more");
  };
  engine = std::make_unique<Engine>(detail::standard_registry(), detail::Config{.listen = false},
                                    detail::Services{.log = log});
  engine->log(detail::Verbosity::warning, "first");
  ASSERT_EQ(reported.get_future().wait_for(60s), std::future_status::ready);
  engine.reset();
  // The line that is being written may or may not still count as waiting.
  const auto written = std::ranges::count(lines, "more");
  EXPECT_NEAR(static_cast<double>(written), 10'000, 1);
  EXPECT_EQ(std::ranges::count(lines, std::to_string(10'500 - written) +
                                          " lines were dropped, because the log fell behind"),
            1);
}

}  // namespace
}  // namespace inlay::test
