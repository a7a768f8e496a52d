#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using Kind = Fault::Kind;
using testing::HasSubstr;

constexpr const char* kSeen = "inlay:bloom:{seen}";

Strings items(std::string_view prefix, std::int64_t first, std::int64_t count) {
  Strings all;
  for (std::int64_t i = first; i < first + count; ++i)
    all.push_back(std::string(prefix) + std::to_string(i));
  return all;
}

using BloomFilterTest = BackendTest;
INLAY_ON_ALL_BACKENDS(BloomFilterTest);

TEST_P(BloomFilterTest, TellsNewItemsFromThoseItHasSeen) {
  inlay::BloomFilter seen(client(), "seen", {.capacity = 1'000'000, .error_rate = 0.01});
  const std::string id = "order:10086";
  EXPECT_FALSE(seen.may_contain(id));
  EXPECT_TRUE(seen.add(id));
  EXPECT_FALSE(seen.add("order:10086"));
  EXPECT_TRUE(seen.add(42));
  EXPECT_EQ(seen.add_all({"", "42", "", id}), (std::vector{true, false, false, false}));
  EXPECT_TRUE(seen.add_all({}).empty());

  BloomFilter reopened(other(), "seen", {.capacity = 1'000'000, .error_rate = 0.01});
  EXPECT_EQ(reopened.may_contain_each({id, "other"}), (std::vector{true, false}));
}

// The expected bits were worked out from the documented format, with xxHash's own library.
TEST_P(BloomFilterTest, KeepsItsStoredFormat) {
  BloomFilter seen(client(), "seen", {.capacity = 1000, .error_rate = 0.01});
  seen.add("order:10086");
  EXPECT_EQ(seen.bit_count(), 9593);
  EXPECT_EQ(seen.hash_count(), 7);

  using namespace std::string_literals;
  std::string expected =
      "inlaybf1\0\0\0\0\0\0\x03\xe8\x3f\x84\x7a\xe1\x47\xae\x14\x7b\0\0\x25\x79\0\0\0\x07"s;
  expected.resize(32 + 1200);
  for (const std::size_t bit : {7586, 8279, 2609, 2851, 3846, 6084, 2043}) {
    expected[bit / 8] = static_cast<char>(0x80 >> bit % 8);
  }
  EXPECT_THAT(keys(),
              testing::ElementsAre(kSeen, testing::StartsWith("inlay:bloom:{seen}:receipt:")));
  EXPECT_EQ(other().call("GET", kSeen).string(), expected);
}

TEST_P(BloomFilterTest, RefusesOtherParametersThanItWasMadeWith) {
  const BloomFilter seen(client(), "seen", {.capacity = 1000, .error_rate = 0.01});
  EXPECT_EQ(thrown<UsageError>([&] {
              const BloomFilter again(other(), "seen", {.capacity = 1000, .error_rate = 0.02});
            }),
            "inlay:bloom:{seen} was made with capacity 1000 and error_rate 0.01, not capacity 1000 "
            "and error_rate 0.02");
  EXPECT_THROW(BloomFilter(other(), "seen", {.capacity = 1001}), UsageError);
  other().call("SET", kSeen, "precious");
  EXPECT_THAT(thrown<Error>([&] { const BloomFilter again(other(), "seen", {.capacity = 1000}); }),
              HasSubstr("something else"));
  EXPECT_EQ(other().call("GET", kSeen).string(), "precious");
}

TEST_P(BloomFilterTest, GivesNoFalseNegativeAfterItIsDeleted) {
  BloomFilter seen(client(), "seen", {.capacity = 1000});
  seen.add("a");
  other().call("DEL", kSeen);
  EXPECT_THAT(thrown<Error>([&] { seen.may_contain("a"); }), HasSubstr("deleted or replaced"));
  EXPECT_THROW(seen.add("b"), Error);
  EXPECT_TRUE(BloomFilter(client(), "seen", {.capacity = 2000}).add("a"));
  EXPECT_THROW(seen.may_contain("a"), Error);
}

TEST_P(BloomFilterTest, MergesAFilterFromAnotherServer) {
  const Node elsewhere(Backend::in_process);
  Client far = elsewhere.connect();
  BloomFilter seen(client(), "seen", {.capacity = 1000});
  BloomFilter more(far, "more", {.capacity = 1000});
  seen.add("mine");
  more.add("theirs");
  seen.merge(more);
  EXPECT_EQ(seen.may_contain_each({"mine", "theirs", "neither"}), (std::vector{true, true, false}));
  EXPECT_FALSE(more.may_contain("mine"));
  EXPECT_THAT(keys("*merge*"), testing::IsEmpty());

  BloomFilter larger(far, "larger", {.capacity = 2000});
  EXPECT_THROW(seen.merge(larger), UsageError);
}

using BloomFilterFaultTest = BackendTest;
INLAY_ON_OWN_BACKENDS(BloomFilterFaultTest);

TEST_P(BloomFilterFaultTest, NamesTheCauseOfBadParameters) {
  const auto cause = [&](const BloomFilterOptions& options) {
    return thrown<UsageError>([&] { const BloomFilter seen(client(), "seen", options); });
  };
  EXPECT_EQ(cause({}), "capacity must be positive, not 0");
  EXPECT_EQ(cause({.capacity = 1, .error_rate = 1}),
            "error_rate must be above 0 and below 1, not 1");
  EXPECT_THAT(cause({.capacity = 1, .error_rate = 0}), HasSubstr("error_rate must be"));
  EXPECT_THAT(cause({.capacity = 1, .error_rate = std::nan("")}), HasSubstr("error_rate must be"));
  EXPECT_EQ(cause({.capacity = 448'000'000}),
            "capacity 448000000 at error_rate 0.01 needs 513 MB; the limit is 512 MB");
  EXPECT_THAT(cause({.capacity = INT64_MAX}), HasSubstr("the limit is 512 MB"));
  EXPECT_TRUE(keys().empty());
  EXPECT_TRUE(BloomFilter(client(), "strict", {.capacity = 1, .error_rate = 5e-324}).add("a"));
}

TEST_P(BloomFilterFaultTest, ADroppedReplyDoesNotMakeANewItemADuplicate) {
  BloomFilter seen(client(), "seen", {.capacity = 1000});
  seen.add("loads the script");
  controls().add_fault({.kind = Kind::drop_reply, .command = "evalsha", .times = 1});
  EXPECT_TRUE(seen.add("a"));
  EXPECT_TRUE(controls().faults().empty());
  controls().clear_command_log();
  EXPECT_FALSE(seen.add("a"));
  EXPECT_EQ(controls().command_log().size(), 1);
}

TEST(BloomFilterRateTest, HasNoFalseNegativeAndKeepsItsErrorRateWhenFull) {
#ifdef NDEBUG
  constexpr std::int64_t kItems = 1'000'000;
  constexpr std::int64_t kProbes = 200'000;
#else
  constexpr std::int64_t kItems = 10'000;
  constexpr std::int64_t kProbes = 20'000;
#endif
  constexpr std::int64_t kBatch = 1000;
  const Server server({.listen = false});
  Client client = server.connect();
  BloomFilter seen(client, "seen", {.capacity = kItems, .error_rate = 0.01});
  const auto count_present = [&](std::string_view prefix, std::int64_t total) {
    std::int64_t present = 0;
    for (std::int64_t i = 0; i < total; i += kBatch) {
      const std::vector<bool> answers = seen.may_contain_each(items(prefix, i, kBatch));
      present += std::count(answers.begin(), answers.end(), true);
    }
    return present;
  };
  for (std::int64_t i = 0; i < kItems; i += kBatch) seen.add_all(items("order:", i, kBatch));
  EXPECT_EQ(count_present("order:", kItems), kItems);
  const std::int64_t false_positives = count_present("absent:", kProbes);
  RecordProperty("false_positives", std::to_string(false_positives));
  EXPECT_LE(false_positives, kProbes * 12 / 1000);
}

class CacheTest : public BackendTest {
 protected:
  std::string read(Cache& cache) {
    return cache.get("7", [&] {
      ++loads_;
      return source_;
    });
  }
  void write(Cache& cache, const std::string& value) {
    cache.write("7", [&] { source_ = value; });
  }

  static constexpr const char* kEntry = "inlay:cache:{users}:entry:7";
  std::string source_ = "old";
  int loads_ = 0;
};
INLAY_ON_ALL_BACKENDS(CacheTest);

TEST_P(CacheTest, LoadsOnceUntilAWrite) {
  Cache cache(client(), "users", {.second_delete_delay = kLong});
  EXPECT_EQ(read(cache), "old");
  EXPECT_EQ(read(cache), "old");
  write(cache, "");
  EXPECT_EQ(read(cache), "");
  EXPECT_EQ(read(cache), "");
  EXPECT_EQ(loads_, 2);
}

TEST_P(CacheTest, LoadsAgainAfterTheTtl) {
  Cache cache(client(), "users", {.ttl = kShort});
  read(cache);
  source_ = "new";
  pass(kShort);
  EXPECT_EQ(read(cache), "new");
}

TEST_P(CacheTest, OthersWaitForTheOneWhoLoads) {
  Cache first(client(), "users", {.source_timeout = 1h});
  Cache second(other(), "users");
  std::future<std::string> waiter;
  first.get("7", [&] {
    waiter = std::async(std::launch::async, [&] { return read(second); });
    await_blocked();
    return "loaded once";
  });
  EXPECT_EQ(waiter.get(), "loaded once");
  EXPECT_EQ(loads_, 0);
}

TEST_P(CacheTest, ALoaderThatThrowsGivesUpItsTurn) {
  Cache cache(client(), "users", {.source_timeout = 1h});
  EXPECT_THROW(cache.get("7", []() -> std::string { throw std::out_of_range("7"); }),
               std::out_of_range);
  EXPECT_TRUE(keys().empty());
}

TEST_P(CacheTest, ALoaderThatStallsIsReplacedAndStoresNothing) {
  Cache stalled(client(), "users", {.source_timeout = kShort});
  Cache second(other(), "users");
  stalled.get("7", [&] {
    wait_through(kShort, [&] { read(second); });
    return "late";
  });
  EXPECT_EQ(read(stalled), "old");
  EXPECT_EQ(loads_, 1);
}

TEST_P(CacheTest, ALoadThatAWriteOvertakesIsNotStored) {
  Cache reader(client(), "users");
  Cache writer(other(), "users", {.second_delete_delay = kLong});
  reader.get("7", [&] {
    std::string value = source_;
    write(writer, "new");
    return value;
  });
  EXPECT_EQ(read(reader), "new");
}

TEST_P(CacheTest, TheSecondDeleteHealsAStaleReadAfterTheWriterIsGone) {
  Cache reader(client(), "users");
  {
    Client doomed = connect();
    Cache writer(doomed, "users", {.second_delete_delay = kShort});
    write(writer, "new");
  }
  other().call("SET", kEntry, "from a replica that lags");
  pass(kShort);
  EXPECT_EQ(read(reader), "new");
  EXPECT_EQ(other().call("ZCARD", "inlay:cache:{users}:deletes:due").integer(), 0);
}

TEST_P(CacheTest, ASweeperWaitsForTheSecondDelete) {
  Cache cache(client(), "users", {.second_delete_delay = kShort});
  write(cache, "new");
  other().call("SET", kEntry, "stale");
  wait_through(kShort, [&] { EXPECT_EQ(cache.sweep(kLong), 1); });
  EXPECT_TRUE(other().call("GET", kEntry).is_nil());
}

TEST_P(CacheTest, DeletesBeforeAWriteIfAskedAndAfterOneThatFails) {
  for (const bool before : {false, true}) {
    Cache cache(client(), "users", {.second_delete_delay = kLong, .delete_before_write = before});
    read(cache);
    const auto update = [&] {
      EXPECT_EQ(other().call("GET", kEntry).is_nil(), before);
      throw std::out_of_range("half done");
    };
    EXPECT_THROW(cache.write("7", update), std::out_of_range);
    EXPECT_TRUE(other().call("GET", kEntry).is_nil());
  }
}

TEST_P(CacheTest, KeepsItsStoredFormat) {
  Cache cache(client(), "users", {.ttl = 1h, .second_delete_delay = kLong});
  cache.get("7", [&] {
    EXPECT_EQ(keys(), Strings{"inlay:cache:{users}:loading:7"});
    return "value";
  });
  EXPECT_EQ(keys(), Strings{kEntry});
  EXPECT_EQ(other().call("GET", kEntry).string(), "value");
  EXPECT_GT(other().call("TTL", kEntry).integer(), 3500);
  write(cache, "new");
  EXPECT_EQ(other().call("HVALS", "inlay:cache:{users}:deletes:payloads").to_string(), R"(["7"])");
}

using CacheFaultTest = CacheTest;
INLAY_ON_OWN_BACKENDS(CacheFaultTest);

TEST_P(CacheFaultTest, NamesTheCauseOfBadParameters) {
  EXPECT_EQ(thrown<UsageError>([&] { const Cache cache(client(), "users", {.ttl = -1s}); }),
            "ttl must be positive, not -1000");
  EXPECT_THROW(Cache(client(), "users").get("7", nullptr), UsageError);
}

TEST_P(CacheFaultTest, AReadFromALaggingReplicaIsStaleUntilTheSecondDelete) {
  Cache writer(other(), "users", {.second_delete_delay = 2s});
  Cache reader(client(), "users");
  write(writer, "new");
  EXPECT_EQ(reader.get("7", [] { return "old"; }), "old");
  controls().advance(2s - 1ms);
  EXPECT_EQ(read(reader), "old");
  controls().advance(1ms);
  EXPECT_EQ(read(reader), "new");
}

TEST_P(CacheFaultTest, AWriterThatIsCutOffAfterItsUpdateStillHasItsDelete) {
  Cache cache(client(), "users", {.source_timeout = 10s, .second_delete_delay = 1s});
  read(cache);
  const auto update = [&] {
    source_ = "new";
    controls().begin_outage();
  };
  EXPECT_THROW(cache.write("7", update), ConnectionError);
  EXPECT_THROW(write(cache, "never written"), ConnectionError);
  controls().end_outage();
  controls().advance(11s);
  EXPECT_EQ(read(cache), "new");
}

TEST_P(CacheFaultTest, ADroppedReplyDoesNotMakeALoaderWaitForItself) {
  Cache cache(client(), "users");
  cache.get("loads the scripts", [] { return ""; });
  controls().add_fault({.kind = Kind::drop_reply, .command = "evalsha", .times = 1});
  EXPECT_EQ(read(cache), "old");
  EXPECT_TRUE(controls().faults().empty());
  EXPECT_EQ(other().call("GET", kEntry).string(), "old");
}

}  // namespace
}  // namespace inlay::test
