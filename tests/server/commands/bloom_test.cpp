#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "storage/types/bloom/bloom_chain.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using BloomTest = CommandTest;

// The chunks that Redis documents for BF.RESERVE bf 0.1 10 and BF.ADD bf item1.
constexpr char kHeaderBytes[] =
    "\x01\0\0\0\0\0\0\0\x01\0\0\0\x05\0\0\0\x02\0\0\0"
    "\x08\0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0"
    "\x9a\x99\x99\x99\x99\x99\xa9\x3f\x4a\xf7\xd4\x9e\xde\xf0\x18\x40"
    "\x05\0\0\0\x0a\0\0\0\0\0\0\0\0";
constexpr std::string_view kRedisHeader(kHeaderBytes, sizeof kHeaderBytes - 1);
constexpr std::string_view kRedisBits("\x01\x08\0\x80\0\x04\x20\0", 8);

TEST_F(BloomTest, AddsAndFindsItems) {
  check("BF.EXISTS f a", "0");
  check("BF.CARD f", "0");
  check("BF.ADD f a", "1");
  check("BF.ADD f a", "0");
  check("BF.MADD f a b b ''", "[0, 1, 0, 1]");
  check("BF.MEXISTS f a c ''", "[1, 0, 1]");
  check("BF.CARD f", "3");
  check("TYPE f", "MBbloom--");
  given("HELLO 3");
  check("BF.ADD f c", "true");
  check("BF.MEXISTS f c d", "[true, false]");
}

TEST_F(BloomTest, AKeyOfAnotherTypeHoldsNoItemAndTakesNone) {
  given("SET s v");
  check("BF.EXISTS s a", "0");
  check("BF.MEXISTS s a b", "[0, 0]");
  for (const char* command : {"BF.ADD s a", "BF.CARD s", "BF.INFO s", "BF.RESERVE s 0.1 1",
                              "BF.SCANDUMP s 0", "BF.LOADCHUNK s 1 x"}) {
    check(command, "-WRONGTYPE...");
  }
}

TEST_F(BloomTest, InfoDescribesIt) {
  check("BF.INFO f", "-ERR not found");
  given("BF.ADD f a");
  check("BF.INFO f",
        "[Capacity, 100, Size, 240, Number of filters, 1, Number of items inserted, 1, "
        "Expansion rate, 2]");
  check("BF.INFO f capacity", "[100]");
  check("BF.DEBUG f", R"(["size:1", "bytes:144 bits:1152 hashes:8 hashwidth:64 capacity:100 )"
                      R"(size:1 ratio:0.005"])");
  check("BF.INFO f colour", "-Invalid information value");
  given("BF.RESERVE fixed 0.1 5 NONSCALING");
  given("HELLO 3");
  check("BF.INFO fixed EXPANSION", "{Expansion rate: nil}");
}

TEST_F(BloomTest, GrowsByItsExpansion) {
  given("BF.RESERVE f 0.0001 2 EXPANSION 3");
  given("BF.MADD f a b");
  check("BF.INFO f FILTERS", "[1]");
  given("BF.MADD f c d e f g h i");
  check("BF.INFO f FILTERS", "[3]");
  check("BF.INFO f CAPACITY", "[26]");
  check("BF.MEXISTS f a c i", "[1, 1, 1]");
}

TEST_F(BloomTest, OneThatDoesNotScaleFillsUp) {
  check("BF.INSERT f CAPACITY 2 ERROR 0.0001 NONSCALING ITEMS a b a c d",
        "[1, 1, 0, -ERR non scaling filter is full]");
  check("BF.ADD f c", "-ERR non scaling filter is full");
  check("BF.ADD f a", "0");
}

TEST_F(BloomTest, BadSettingsMakeNoKey) {
  check("BF.RESERVE f x 1", "-ERR bad error rate");
  check("BF.RESERVE f 1 1", "-ERR error rate must be in the range...");
  check("BF.RESERVE f 0.1 x", "-ERR bad capacity");
  check("BF.RESERVE f 0.1 0", "-ERR capacity must be in the range [1, 1073741824]");
  check("BF.RESERVE f 0.1 1 EXPANSION", "-ERR no expansion");
  check("BF.RESERVE f 0.1 1 EXPANSION -1", "-ERR expansion must be in the range [0, 32768]");
  check("BF.RESERVE f 0.1 1 EXPANSION 2 NONSCALING", "-Nonscaling filters cannot expand");
  check("BF.INSERT f NOCREATE ITEMS a", "-ERR not found");
  check("BF.INSERT f NOCREATE CAPACITY 1 ITEMS a", "-ERR NOCREATE cannot be used...");
  check("BF.INSERT f ERROR 0 ITEMS a", "-Bad error rate");
  check("BF.INSERT f NOCREATE ITEMS", "-ERR wrong number of arguments...");
  check("BF.INSERT f SIZE 1 ITEMS a", "-Unknown argument received");
  check("EXISTS f", "0");
  given("BF.RESERVE f 5e-324 1");
  check("BF.RESERVE f 0.1 1", "-ERR item exists");
}

TEST_F(BloomTest, TheDefaultsAreSettings) {
  given("CONFIG SET bf-initial-size 7 bf-expansion-factor 0 bf-error-rate 0.5");
  check("CONFIG GET bf-error-rate", R"(["bf-error-rate", "0.25"])");
  check("CONFIG SET bf-error-rate 1", "-ERR CONFIG SET failed...");
  given("BF.ADD f a");
  check("BF.INFO f CAPACITY", "[7]");
  check("BF.INFO f EXPANSION", "[nil]");
}

TEST_F(BloomTest, ItsSizeIsLimited) {
  given("CONFIG SET proto-max-bulk-len 1mb");
  check("BF.RESERVE f 0.01 1000000", "-ERR filter exceeds maximum allowed size...");
  check("EXISTS f", "0");
  given("BF.RESERVE f 0.01 30 EXPANSION 32768");
  for (int i = 0; i < 30; ++i) given(fmt::format("BF.ADD f {}", i));
  check("BF.ADD f more", "-ERR filter exceeds maximum allowed size...");
  check("BF.CARD f", "30");
}

TEST_F(BloomTest, ItsChunksAreThoseOfRedis) {
  given("BF.RESERVE f 0.1 10");
  given("BF.ADD f item1");
  const auto chunk = [&](int iterator) {
    const Reply reply = run("BF.SCANDUMP", "f", iterator);
    return std::pair(reply.array().at(0).integer(), std::string(reply.array().at(1).string()));
  };
  EXPECT_EQ(chunk(0), std::pair(std::int64_t{1}, std::string(kRedisHeader)));
  EXPECT_EQ(chunk(1), std::pair(std::int64_t{9}, std::string(kRedisBits)));
  check("BF.SCANDUMP f 9", R"([0, ""])");
  check("BF.SCANDUMP f -9223372036854775808", R"([0, ""])");
}

TEST_F(BloomTest, MovesInChunks) {
  given("BF.RESERVE f 0.01 40 EXPANSION 20000");
  for (int i = 0; i < 50; ++i) given(fmt::format("BF.ADD f {}", i));
  int chunks = 0;
  for (std::int64_t iterator = 0;; ++chunks) {
    const Reply chunk = run("BF.SCANDUMP", "f", iterator);
    iterator = chunk.array().at(0).integer();
    if (iterator == 0) break;
    EXPECT_EQ(run("BF.LOADCHUNK", "copy", iterator, chunk.array().at(1).string()).string(), "OK");
  }
  EXPECT_EQ(chunks, 4);
  EXPECT_TRUE(run("DUMP", "copy").string() == run("DUMP", "f").string());
}

TEST_F(BloomTest, ABadChunkIsRefused) {
  const auto load = [&](std::int64_t iterator, std::string_view chunk) {
    return run("BF.LOADCHUNK", "f", iterator, chunk).to_string();
  };
  EXPECT_EQ(load(9, kRedisBits), "-ERR not found");
  EXPECT_EQ(load(1, kRedisHeader.substr(0, 72)), "-ERR received bad data");
  // The count of sub-filters, the flags, the bytes, the bits, the hashes and the capacity.
  for (const std::size_t field : {8, 12, 20, 28, 60, 64}) {
    std::string header(kRedisHeader);
    header[field] = 0;
    EXPECT_EQ(load(1, header), "-ERR received bad data") << field;
  }
  EXPECT_EQ(load(1, kRedisHeader), "OK");
  EXPECT_EQ(load(8, kRedisBits), "-ERR received bad data");
  EXPECT_EQ(load(10, kRedisBits), "-ERR invalid chunk - Too big for current filter");
  EXPECT_EQ(load(17, kRedisBits), "-ERR invalid offset - no link found");
  EXPECT_EQ(load(9, kRedisBits), "OK");
  check("BF.EXISTS f item1", "1");
}

TEST_F(BloomTest, AChangeIsSeenByWatchButHasNoEvent) {
  given("BF.ADD f a");
  given("CONFIG SET notify-keyspace-events KEA");
  Peer listener = peer();
  listener.check("PSUBSCRIBE *", "[...");
  for (const auto& [item, outcome] : {std::pair("a", "[]"), std::pair("b", "nil")}) {
    Peer watcher = peer();
    watcher.check("WATCH f", "OK");
    run("BF.ADD", "f", item);
    watcher.check("MULTI", "OK");
    watcher.check("EXEC", outcome);
  }
  EXPECT_EQ(listener.next(), "none");
}

TEST(BloomRate, NothingIsMissedAndFalsePositivesStayUnderTheRateAskedFor) {
  using detail::BloomChain;
  struct Case {
    double rate;
    std::uint64_t capacity;
    std::uint32_t expansion;
    int items;
  };
  for (const Case& test :
       {Case{0.01, 100, 2, 12'700}, Case{0.01, 100, 1, 1000}, Case{0.01, 10, 2, 1270},
        Case{0.01, 5000, 0, 5000}, Case{0.25, 5000, 0, 5000}, Case{0.001, 10, 2, 150}}) {
    detail::Heap heap;
    const auto chain = detail::make_collection<BloomChain>(heap);
    chain->set_expansion(test.expansion);
    chain->append(chain->first_shape(test.capacity, test.rate));
    const auto item = [](int number) { return BloomChain::Item(std::to_string(number)); };
    for (int i = 0; i < test.items; ++i) {
      if (chain->contains(item(i))) continue;
      if (chain->is_full()) chain->append(chain->next_shape().value());
      chain->insert(item(i));
    }
    const int probes = static_cast<int>(300 / test.rate);
    int missed = 0;
    int invented = 0;
    for (int i = 0; i < test.items; ++i) missed += chain->contains(item(i)) ? 0 : 1;
    for (int i = 1; i <= probes; ++i) invented += chain->contains(item(-i)) ? 1 : 0;
    EXPECT_EQ(missed, 0);
    EXPECT_LE(invented, probes * test.rate) << test.rate << " at a capacity of " << test.capacity;
  }
}

}  // namespace
}  // namespace inlay::test
