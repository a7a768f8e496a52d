// INFO, MONITOR, SLOWLOG, MEMORY and eviction.

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "server/features/eviction/eviction.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class AdminTest : public CommandTest {
 protected:
  std::string info(const std::string& name) {
    const std::string text(run("INFO", "ALL").string());
    const std::size_t line = text.find('\n' + name + ':');
    if (line == std::string::npos) return "absent";
    const std::size_t start = line + name.size() + 2;
    return text.substr(start, text.find('\r', start) - start);
  }
  std::int64_t figure(const std::string& name) { return std::stoll(info(name)); }
  std::string last_slow_command() {
    return run("SLOWLOG", "GET", 1).array().at(0).array().at(3).to_string();
  }
};

TEST_F(AdminTest, TimeFollowsTheClock) {
  advance(1500ms);
  check("TIME", R"(["1700000001", "500000"])");
  EXPECT_EQ(info("uptime_in_seconds"), "1");
}

TEST_F(AdminTest, ItIsALonePrimary) {
  check("ROLE", R"(["master", 0, []])");
  EXPECT_EQ(info("role"), "master");
  EXPECT_EQ(info("redis_version"), "8.8.0");
  EXPECT_EQ(info("loading"), "0");
}

TEST_F(AdminTest, InfoGivesTheSectionsAskedFor) {
  EXPECT_EQ(run("INFO", "keyspace", "CLUSTER", "nope").string(),
            "# Cluster\r\ncluster_enabled:0\r\n\r\n# Keyspace\r\n");
  EXPECT_EQ(run("INFO").string().find("# Commandstats"), std::string::npos);
  EXPECT_NE(run("INFO", "default", "commandstats").string().find("# Commandstats"),
            std::string::npos);
}

TEST_F(AdminTest, InfoCountsKeysAndDeadlines) {
  given("SET a 1 PX 1000");
  given("SET b 1 PX 3000");
  given("HSETEX c PX 9000 FIELDS 1 field 1");
  EXPECT_EQ(info("db0"), "keys=3,expires=2,avg_ttl=2000,subexpiry=1");
  EXPECT_EQ(info("db1"), "absent");
}

TEST_F(AdminTest, InfoCountsClientsByWhatTheyDo) {
  Peer waiter = peer();
  Peer subscriber = peer();
  waiter.send("BLPOP a b 5");
  subscriber.send("SUBSCRIBE news");
  given("WATCH key");
  EXPECT_EQ(info("connected_clients"), "3");
  EXPECT_EQ(info("blocked_clients"), "1");
  EXPECT_EQ(info("total_blocking_keys"), "2");
  EXPECT_EQ(info("pubsub_clients"), "1");
  EXPECT_EQ(info("watching_clients"), "1");
}

TEST_F(AdminTest, InfoCountsCallsAndErrorsUntilReset) {
  given("SET text x");
  check("INCR text", "-ERR...");
  check("INCR", "-ERR...");
  check("EVAL \"return redis.error_reply('A:#B text')\" 0", "-A:#B text");
  const std::string stats = info("cmdstat_incr");
  EXPECT_TRUE(stats.starts_with("calls=1,") && stats.ends_with(",rejected_calls=1,failed_calls=1"))
      << stats;
  EXPECT_EQ(info("errorstat_ERR"), "count=2");
  EXPECT_EQ(info("errorstat_A__B"), "count=1");
  given("CONFIG RESETSTAT");
  EXPECT_EQ(info("cmdstat_incr"), "absent");
}

TEST_F(AdminTest, TimedCallsHaveAHistogram) {
  given("ECHO 1");
  given("ECHO 2");
  given("CLIENT ID");
  check("LATENCY HISTOGRAM echo get nope", R"(["echo", ["calls", 2, "histogram_usec", [...)");
  check("LATENCY HISTOGRAM client", R"(["client|id", ["calls", 1, ...)");
  EXPECT_TRUE(info("latency_percentiles_usec_echo").starts_with("p50="));
}

TEST(HistogramTest, PercentilesAreWithinAnEighth) {
  detail::Histogram histogram;
  for (int micros = 1; micros <= 1000; ++micros) histogram.add(std::chrono::microseconds(micros));
  for (const auto& [percent, exact] :
       {std::pair{0, 1us}, {50, 500us}, {99, 990us}, {100, 1000us}}) {
    EXPECT_GE(histogram.percentile(percent), exact);
    EXPECT_LE(histogram.percentile(percent), exact * 1.125);
  }
  EXPECT_EQ(histogram.count_up_to(8192ns), 8U);
  histogram.add(1000h);
  EXPECT_EQ(histogram.count(), 1001U);
}

TEST(TrafficMeterTest, RatesAreMeansSinceAReadingASecondOld) {
  const detail::TrafficMeter::Time start;
  detail::TrafficMeter meter(start);
  EXPECT_EQ(meter.read(start + 2s, {.commands = 100}).commands, 50);
  EXPECT_EQ(meter.read(start + 2500ms, {.commands = 100}).commands, 40);
  EXPECT_EQ(meter.read(start + 3s, {.commands = 107}).commands, 7);
}

TEST_F(AdminTest, MemoryFiguresFollowTheData) {
  const std::int64_t empty = figure("used_memory");
  run("SET", "key", std::string(100'000, 'x'));
  const std::int64_t usage = run("MEMORY", "USAGE", "key", "SAMPLES", 0).integer();
  EXPECT_NEAR(usage, 105'000, 5000);
  EXPECT_NEAR(figure("used_memory") - empty, usage, 1000);
  const std::vector<Reply> stats = run("MEMORY", "STATS").array();
  EXPECT_EQ(stats.at(3).integer(), figure("used_memory"));
  EXPECT_EQ(stats.at(stats.size() - 2).string(), "peak.percentage");
  given("FLUSHALL SYNC");
  EXPECT_EQ(figure("used_memory"), empty);
  EXPECT_GT(figure("used_memory_peak"), 100'000);
  check("MEMORY USAGE key", "nil");
}

TEST_F(AdminTest, MonitorShowsCommandsAndWhatScriptsCall) {
  Peer monitor = peer();
  Peer client = peer();
  monitor.check("MONITOR", "OK");
  client.check(R"(SET key "a\r\n\xff")", "OK");
  client.check("SLOWLOG LEN", "0");
  client.check("EVAL \"redis.call('PING')\" 0", "nil");
  EXPECT_EQ(monitor.next(), R"(1700000000.000000 [0 peer:3] "SET" "key" "a\r\n\xff")");
  EXPECT_EQ(monitor.next(), R"-(1700000000.000000 [0 peer:3] "EVAL" "redis.call('PING')" "0")-");
  EXPECT_EQ(monitor.next(), R"(1700000000.000000 [0 lua] "PING")");
  monitor.check("RESET", "RESET");
  client.check("PING", "PONG");
  EXPECT_EQ(monitor.next(), "none");
}

TEST_F(AdminTest, MonitorShowsNoPasswords) {
  Peer monitor = peer();
  Peer client = peer();
  monitor.check("MONITOR", "OK");
  client.send("AUTH secret");
  client.send("HELLO 9 AUTH ann secret SETNAME app");
  EXPECT_EQ(monitor.next(), R"-(1700000000.000000 [0 peer:3] "AUTH" "(redacted)")-");
  EXPECT_EQ(monitor.next(), R"-(1700000000.000000 [0 peer:3] "HELLO" "9" "AUTH" "(redacted)" )-"
                            R"-("(redacted)" "SETNAME" "app")-");
}

TEST_F(AdminTest, SlowlogKeepsTheNewest) {
  given("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 2");
  given("ECHO 1");
  given("ECHO 2");
  check("SLOWLOG LEN", "2");
  check("SLOWLOG GET -1", "[[3, 1700000000, ...");
  check("SLOWLOG GET -2", "-ERR count should be greater than or equal to -1");
  given("CONFIG SET slowlog-log-slower-than -1");
  given("SLOWLOG RESET");
  check("SLOWLOG GET", "[]");
}

TEST_F(AdminTest, SlowlogShortensLongCommands) {
  given("CONFIG SET slowlog-log-slower-than 0");
  run("ECHO", std::string(130, 'x'));
  EXPECT_EQ(last_slow_command(), R"(["ECHO", ")" + std::string(128, 'x') + "... (2 more bytes)\"]");
  run(std::vector<std::string>(40, "DEL"));
  EXPECT_TRUE(last_slow_command().ends_with(R"-("DEL", "... (9 more arguments)"])-"));
}

TEST_F(AdminTest, SlowlogShowsNoPasswords) {
  given("CONFIG SET slowlog-log-slower-than 0");
  given("ACL SETUSER ann >secret");
  EXPECT_EQ(last_slow_command(), R"-(["ACL", "SETUSER", "(redacted)", "(redacted)"])-");
  given("CONFIG SET timeout 0 REQUIREPASS secret");
  EXPECT_EQ(last_slow_command(),
            R"-(["CONFIG", "SET", "timeout", "0", "REQUIREPASS", "(redacted)"])-");
}

class EvictionTest : public AdminTest {
 protected:
  static constexpr int kKeys = 200;

  void use_policy(const std::string& policy) { given("CONFIG SET maxmemory-policy " + policy); }
  void limit_to(std::int64_t bytes) { given("CONFIG SET maxmemory " + std::to_string(bytes)); }
  // Of about a kilobyte each.
  void fill(const std::string& prefix, int count, const std::string& options = "") {
    const std::string rest = ' ' + std::string(1000, 'x') + ' ' + options;
    for (int i = 0; i < count; ++i) given(("SET " + prefix + std::to_string(i)).append(rest));
  }
  void read_all(const std::string& prefix) {
    for (int i = 0; i < kKeys; ++i) run("STRLEN", prefix + std::to_string(i));
  }
  int count(const std::string& prefix) {
    return static_cast<int>(run("KEYS", prefix + '*').array().size());
  }
  void evict_about(int keys) {
    limit_to(figure("used_memory") - keys * 1024);
    given("PING");
  }
};

constexpr std::string_view kOom = "-OOM command not allowed when used memory > 'maxmemory'.";

TEST_F(EvictionTest, WithoutAPolicyOnlyGrowthIsRefused) {
  given("MSET a 1 b 2");
  limit_to(1);
  check("SET c 3", kOom);
  check("GET a", R"("1")");
  check("DEL a", "1");
  limit_to(0);
  check("MGET b c", R"(["2", nil])");
}

TEST_F(EvictionTest, EveryPolicyHoldsTheLimitAcrossDatabases) {
  for (const char* policy :
       {"allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-lru", "volatile-lfu",
        "volatile-random", "volatile-ttl", "allkeys-lrm", "volatile-lrm"}) {
    SCOPED_TRACE(policy);
    limit_to(0);
    given("FLUSHALL SYNC");
    given("CONFIG RESETSTAT");
    use_policy(policy);
    const std::int64_t limit = figure("used_memory") + 30'000;
    limit_to(limit);
    std::int64_t kept = 0;
    for (const int db : {3, 0}) {
      run("SELECT", db);
      fill("key", 50, "EX 100");
    }
    for (const int db : {3, 0}) {
      run("SELECT", db);
      kept += count("key");
    }
    EXPECT_LE(figure("used_memory"), limit);
    EXPECT_GT(kept, 15);
    EXPECT_EQ(figure("evicted_keys"), 100 - kept);
  }
}

TEST_F(EvictionTest, VolatilePoliciesSpareKeysWithoutADeadline) {
  use_policy("volatile-lru");
  fill("lasting", 10);
  fill("passing", 10, "EX 100");
  given("HSETEX hash EX 50 FIELDS 1 field 1");
  limit_to(1);
  check("SET key 1", kOom);
  EXPECT_EQ(count("passing"), 0);
  check("DBSIZE", "11");
}

// Victims are sampled, so these allow for misses. A blind choice would lose about 50 of each kind.
TEST_F(EvictionTest, LruKeepsWhatWasUsedLately) {
  use_policy("allkeys-lru");
  fill("hot", kKeys);
  fill("cold", kKeys);
  advance(100ms);
  read_all("hot");
  evict_about(100);
  EXPECT_GT(count("hot"), kKeys - 10);
  EXPECT_LT(count("cold"), kKeys - 80);
}

TEST_F(EvictionTest, LfuKeepsWhatWasUsedOften) {
  use_policy("allkeys-lfu");
  fill("hot", kKeys);
  read_all("hot");
  advance(5s);
  fill("cold", kKeys);
  evict_about(100);
  EXPECT_GT(count("hot"), kKeys - 10);
  EXPECT_LT(count("cold"), kKeys - 80);
}

TEST_F(EvictionTest, LrmCountsChangesButNotReads) {
  use_policy("allkeys-lrm");
  fill("changed", kKeys);
  advance(5s);
  fill("read", kKeys);
  advance(5s);
  fill("changed", kKeys);
  advance(5s);
  read_all("read");
  evict_about(100);
  EXPECT_GT(count("changed"), kKeys - 10);
  EXPECT_LT(count("read"), kKeys - 80);
}

TEST_F(EvictionTest, VolatileTtlTakesTheEarliestAndSaysSo) {
  use_policy("volatile-ttl");
  fill("late", 20, "EX 200");
  fill("early", 1, "EX 100");
  given("CONFIG SET notify-keyspace-events Ee");
  Peer subscriber = peer();
  subscriber.check("SUBSCRIBE __keyevent@0__:evicted", "[...");
  limit_to(figure("used_memory") - 1);
  check("DBSIZE", "20");
  EXPECT_EQ(subscriber.next(), R"(["message", "__keyevent@0__:evicted", "early0"])");
}

TEST_F(EvictionTest, ALargeDebtIsPaidInSlices) {
  use_policy("allkeys-random");
  fill("key", 1000);
  // Within one turn, so that the loop's own slices cannot come in between.
  const detail::CommandScope scope(engine());
  detail::Config config = engine().config();
  config.maxmemory = 1;
  engine().reconfigure(config);
  const detail::Database& database = engine().keyspace()[detail::DbIndex{0}];
  EXPECT_TRUE(engine().features().get<detail::Eviction>().make_room());
  EXPECT_NEAR(static_cast<double>(database.size()), 750, 100);
  for (int slice = 0; slice < 4; ++slice) engine().tick();
  EXPECT_EQ(database.size(), 0U);
}

TEST_F(EvictionTest, LargeWritesCannotOutrunIt) {
  constexpr std::int64_t kValueSize = 60'000;
  use_policy("allkeys-lru");
  given("EVAL \"for i = 1, 10000 do redis.call('SET', i, '') end\" 0");
  advance(1s);
  const std::int64_t limit = figure("used_memory");
  limit_to(limit);
  // Within one turn, so that the loop's own slices cannot help.
  const detail::CommandScope scope(engine());
  detail::Database& database = engine().keyspace()[detail::DbIndex{0}];
  for (const char* key : {"a", "b", "c"}) {
    detail::Slot slot = database.find(key);
    database.put(slot, std::string(kValueSize, 'x'), {});
    engine().key_usage().stamp_new(*slot.entry);
    EXPECT_TRUE(engine().features().get<detail::Eviction>().make_room());
  }
  EXPECT_LT(static_cast<std::int64_t>(engine().used_memory()), limit + kValueSize * 5 / 4);
}

TEST_F(EvictionTest, NoKeyGoesForMemoryThatIsBeingFreed) {
  use_policy("volatile-ttl");
  fill("small", 20, "EX 200");
  given("EVAL \"for i = 1, 3000 do redis.call('SADD', 'large', 'member' .. i) end\" 0");
  given("EXPIRE large 100");
  evict_about(1);
  advance(0ms);
  check("DBSIZE", "20");
}

TEST_F(EvictionTest, IdleTimeRunsFromTheLastUse) {
  given("SET key 1");
  advance(10s);
  given("CLIENT NO-TOUCH ON");
  given("GET key");
  check("OBJECT IDLETIME key", "10");
  given("CLIENT NO-TOUCH OFF");
  given("GET key");
  check("OBJECT IDLETIME key", "0");
}

TEST_F(EvictionTest, FrequencyRisesWithUseAndDecays) {
  given("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0");
  given("SET key 1");
  check("OBJECT FREQ key", "5");
  given("MGET key key key");
  check("OBJECT FREQ key", "8");
  advance(2min);
  check("OBJECT FREQ key", "6");
}

}  // namespace
}  // namespace inlay::test
