// The two families that give a string's bits a meaning: bitmaps and HyperLogLog.

#include <random>
#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using namespace std::string_literals;

constexpr std::string_view kBadOffset = "-ERR bit offset is not an integer or out of range";

class BitmapTest : public CommandTest {
 protected:
  std::string combined(std::string_view operation) {
    run("MSET", "a", "\xf0\xff", "b", "\xcc", "c", "\xaa");
    EXPECT_EQ(run("BITOP", operation, "out", "a", "b", "c").integer(), 2);
    return run("GET", "out").string();
  }
};

TEST_F(BitmapTest, SettingABitGrowsTheStringAndKeepsItsDeadline) {
  given("SET k @ PX 100");
  check("SETBIT k 1 1", "1");
  check("SETBIT k 23 0", "0");
  EXPECT_EQ(run("GET", "k").string(), "@\0\0"s);
  check("PTTL k", "100");
  check("GETBIT k 4294967295", "0");
}

TEST_F(BitmapTest, SettingABitToWhatItIsDoesNotTripAWatch) {
  given("SETBIT k 3 1");
  Peer watcher = peer();
  watcher.check("WATCH k", "OK");
  given("SETBIT k 3 1");
  given("BITFIELD k INCRBY u8 0 0");
  watcher.check("MULTI", "OK");
  watcher.check("EXEC", "[]");
}

TEST_F(BitmapTest, OffsetsEndAtTheLongestString) {
  given("CONFIG SET proto-max-bulk-len 1mb");
  check("SETBIT k 8388608 1", kBadOffset);
  check("SETBIT k -1 1", kBadOffset);
  check("BITFIELD k SET i64 #288230376151711744 1", kBadOffset);
  check("EXISTS k", "0");
  check("SETBIT k 8388607 1", "0");
}

TEST_F(BitmapTest, CountsInBytesOrBitsFromEitherEnd) {
  run("SET", "k", "\x0f\xff\x01");
  check("BITCOUNT k", "13");
  check("BITCOUNT k -2 -1", "9");
  check("BITCOUNT k 5 9 BIT", "5");
  check("BITCOUNT k -9223372036854775808 9223372036854775807", "13");
  check("BITCOUNT k -8 -9", "0");
  check("BITCOUNT k -9 -8", "4");
  check("BITCOUNT missing 0", "-ERR syntax error");
}

TEST_F(BitmapTest, AClearBitIsFoundPastTheStringOnlyWithoutAnEnd) {
  run("SET", "k", "\xff\xff");
  check("BITPOS k 0", "16");
  check("BITPOS k 0 1", "16");
  check("BITPOS k 0 0 -1", "-1");
  check("BITPOS k 0 2", "-1");
  check("BITPOS k 1 9 12 BIT", "9");
  check("BITPOS missing 0", "0");
  check("BITPOS missing 1", "-1");
}

TEST_F(BitmapTest, OperatorsPadShortSourcesWithZeros) {
  EXPECT_EQ(combined("AND"), "\x80\x00"s);
  EXPECT_EQ(combined("OR"), "\xfe\xff");
  EXPECT_EQ(combined("XOR"), "\x96\xff");
  EXPECT_EQ(combined("DIFF"), "\x10\xff");
  EXPECT_EQ(combined("DIFF1"), "\x0e\x00"s);
  EXPECT_EQ(combined("ANDOR"), "\xe0\x00"s);
  EXPECT_EQ(combined("ONE"), "\x16\xff");
}

TEST_F(BitmapTest, TheTargetMayBeASourceOfAnySize) {
  run("MSET", "k", "\x01", "longer", std::string(300, '\x02'));
  check("BITOP OR k k longer", "300");
  check("BITOP NOT k k", "300");
  EXPECT_EQ(run("GET", "k").string(), "\xfc" + std::string(299, '\xfd'));
  given("PEXPIRE k 100");
  given("BITOP NOT k k");
  check("PTTL k", "-1");
}

TEST_F(BitmapTest, AnEmptyResultRemovesTheTarget) {
  given("XADD out 1 a b");
  check("BITOP OR k out", "-WRONGTYPE...");
  check("BITOP DIFF out a", "-ERR BITOP DIFF must be called with at least two source keys.");
  check("BITOP OR out missing", "0");
  check("EXISTS out", "0");
}

TEST_F(BitmapTest, FieldsWrapSaturateOrRefuse) {
  check("BITFIELD k SET i8 3 127 INCRBY i8 3 1 GET u8 3", "[0, -128, 128]");
  check("BITFIELD k OVERFLOW SAT INCRBY i8 3 -1 SET u4 #3 -1 GET u4 12", "[-128, 0, 15]");
  check("BITFIELD k OVERFLOW FAIL INCRBY u4 12 1 INCRBY u4 12 -15", "[nil, 0]");
}

TEST_F(BitmapTest, TheWidestFieldsOverflowLikeTheOthers) {
  given("BITFIELD k SET i64 1 9223372036854775807");
  check("BITFIELD k OVERFLOW SAT INCRBY i64 1 9223372036854775807", "[9223372036854775807]");
  check("BITFIELD k INCRBY i64 1 1", "[-9223372036854775808]");
  check("BITFIELD k OVERFLOW SAT INCRBY u63 1 -9223372036854775808", "[0]");
}

TEST_F(BitmapTest, ReadingOrMisspellingFieldsCreatesNoKey) {
  check("BITFIELD k GET u8 100", "[0]");
  check("BITFIELD k SET u8 0 1 GET u64 0", "-ERR Invalid bitfield type...");
  check("BITFIELD_RO k SET u8 0 1", "-ERR BITFIELD_RO only supports the GET subcommand");
  check("EXISTS k", "0");
}

class HyperLogLogTest : public CommandTest {
 protected:
  void add_numbers(std::string_view key, int from, int to) {
    for (int n = from; n < to; n += 4) run("PFADD", key, n, n + 1, n + 2, n + 3);
  }

  // A sparse sketch with no cached estimate.
  static std::string with_runs(const std::string& runs) {
    return "HYLL\1" + std::string(10, '\0') + "\x80" + runs;
  }
};

// The bytes, digests and estimates in these tests are those of Redis 8.8.
TEST_F(HyperLogLogTest, ASmallSketchHasTheBytesOfRedis) {
  check("PFADD k 0 1 2", "1");
  check("PFADD k 2 1", "0");
  EXPECT_EQ(run("GET", "k").string(), with_runs("]f\x80V@\x8cH`\x8c"
                                                "C\xf3"));
  check("PFCOUNT k", "3");
  EXPECT_EQ(run("GETRANGE", "k", 8, 15).string(), "\3\0\0\0\0\0\0\0"s);
}

TEST_F(HyperLogLogTest, LargerSketchesHaveTheBytesAndEstimatesOfRedis) {
  add_numbers("sparse", 0, 1000);
  check("DIGEST sparse", R"("2f85153762c524e9")");
  check("PFCOUNT sparse", "1001");
  add_numbers("dense", 0, 5000);
  check("DIGEST dense", R"("b67f31e7dde4daae")");
  check("PFCOUNT dense", "4985");
}

TEST_F(HyperLogLogTest, MergingCountsSharedElementsOnce) {
  add_numbers("a", 0, 600);
  given("CONFIG SET hll-sparse-max-bytes 0");
  add_numbers("b", 400, 1000);
  check("STRLEN b", "12304");
  check("PFCOUNT a b missing", "1001");
  given("PEXPIRE a 100");
  check("PFMERGE a b", "OK");
  check("PFCOUNT a", "1001");
  check("PTTL a", "100");
}

TEST_F(HyperLogLogTest, AddingNothingCreatesAnEmptySketch) {
  check("PFADD k", "1");
  check("PFADD k", "0");
  check("PFCOUNT k", "0");
}

TEST_F(HyperLogLogTest, OtherStringsAreRefused) {
  for (const std::string& bytes : {""s, "HYLL"s, "HYLL" + std::string(100, '\0')}) {
    run("SET", "k", bytes);
    check("PFADD k a", "-WRONGTYPE Key is not a valid HyperLogLog string value.");
  }
}

TEST_F(HyperLogLogTest, RunsMustCoverEveryRegisterExactly) {
  for (const char* runs : {"", "\x7f", "\x7f\xfe", "\x7f\xff\x80", "\x7f\xfe\x83"}) {
    run("SET", "k", with_runs(runs));
    check("PFCOUNT k", "-INVALIDOBJ Corrupted HLL object detected");
    check("PFMERGE out k", "-INVALIDOBJ Corrupted HLL object detected");
  }
  check("EXISTS out", "0");
}

TEST_F(HyperLogLogTest, AddingToADamagedSketchWorksOrChangesNothing) {
  std::mt19937 random(1);
  add_numbers("whole", 0, 40);
  int refusals = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = run("GET", "whole").string();
    bytes.resize(17 + random() % (bytes.size() - 16));
    bytes[16 + random() % (bytes.size() - 16)] = static_cast<char>(random());
    run("SET", "k", bytes);
    if (!run("PFADD", "k", round, -round).is_error()) continue;
    ++refusals;
    ASSERT_EQ(run("GET", "k").string(), bytes);
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace inlay::test
