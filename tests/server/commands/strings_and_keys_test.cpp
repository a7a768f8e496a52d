#include <set>
#include <string>

#include "server/core/engine.hpp"
#include "server/core/glob.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using StringTest = CommandTest;
using KeyTest = CommandTest;
using ExpiryTest = CommandTest;

TEST_F(StringTest, SetHonoursItsConditions) {
  check("SET k a XX", "nil");
  check("SET k a NX", "OK");
  check("SET k b NX GET", R"("a")");
  check("SET k b IFEQ x", "nil");
  check("SET k b IFEQ a", "OK");
  check("SET k hello IFNE a", "OK");
  check("DIGEST k", R"("9555e8555c62dcfd")");
  check("SET k c IFDNE 9555E8555C62DCFD", "nil");
  check("SET k c IFDEQ 9555e8555c62dcfd GET", R"("hello")");
  check("SET k d IFDEQ 12", "-ERR must be exactly 16 hexadecimal characters");
  check("GET k", R"("c")");
}

TEST_F(StringTest, SetRefusesRivalOptionsAndBadTimes) {
  for (const char* options : {"NX XX", "EX 1 PX 1", "EX 1 KEEPTTL", "NX IFEQ a", "EX", "PERSIST"}) {
    check(std::string("SET k v ") + options, "-ERR syntax error");
  }
  check("SET k v EX 0", "-ERR invalid expire time in 'set' command");
  check("SET k v PX 9223372036854775807", "-ERR invalid expire time in 'set' command");
  check("SET k v EX 1.5", "-ERR value is not an integer or out of range");
  check("EXISTS k", "0");
}

TEST_F(StringTest, KeysAndValuesAreBinarySafe) {
  const std::string bytes("\0\r\n\xff", 4);
  const std::string long_key(70000, 'k');
  run("MSET", bytes, bytes, long_key, "", "", long_key);
  EXPECT_EQ(run("GET", bytes).string(), bytes);
  EXPECT_EQ(run("GET", long_key).string(), "");
  EXPECT_EQ(run("GET", "").string(), long_key);
}

TEST_F(StringTest, DelexDeletesOnlyOnAMatch) {
  given("SET lock mine");
  check("DELEX lock IFEQ theirs", "0");
  check("DELEX lock IFEQ mine", "1");
  check("DELEX lock", "0");
}

TEST_F(StringTest, SeveralKeysAreSetAllOrNone) {
  given("SET b old");
  check("MSETNX a 1 b 2", "0");
  check("MSETEX 2 a 1 b 2 XX", "0");
  check("MGET a b", R"([nil, "old"])");
  check("MSETEX 2 a 1 b 2 EX 5", "1");
  check("TTL b", "5");
  check("MSET a 1 b", "-ERR wrong number of arguments for 'mset' command");
}

TEST_F(StringTest, CountersStopAtTheEndsOfInt64) {
  check("INCRBY n 9223372036854775807", "9223372036854775807");
  check("INCR n", "-ERR increment or decrement would overflow");
  check("DECRBY n -9223372036854775808", "-ERR decrement would overflow");
  given("SET n 01");
  check("INCR n", "-ERR value is not an integer or out of range");
}

TEST_F(StringTest, FloatCountersPrintWithoutAnExponent) {
  check("INCRBYFLOAT n 10.5", R"("10.5")");
  check("INCRBYFLOAT n 0.1", R"("10.6")");
  check("INCRBYFLOAT m 5.0e3", R"("5000")");
  check("INCRBYFLOAT n inf", "-ERR increment would produce NaN or Infinity");
}

TEST_F(StringTest, RangesPadAndClamp) {
  check("SETRANGE k 2 ab", "4");
  check("APPEND k cd", "6");
  check("GET k", R"("\x00\x00abcd")");
  check("GETRANGE k -3 100", R"("bcd")");
  check("GETRANGE k 0 -100", R"("\x00")");
  check("GETRANGE k -1 -2", R"("")");
  check("SETRANGE other 5 ''", "0");
  check("SETRANGE k 536870912 x", "-ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

TEST_F(StringTest, LcsGivesTheTextOrItsPlaces) {
  given("MSET a inlaid-wood b unpaid-food");
  check("LCS a b", R"("naid-ood")");
  check("LCS a b LEN", "8");
  check("LCS a b IDX MINMATCHLEN 4 WITHMATCHLEN",
        R"(["matches", [[[3, 6], [3, 6], 4]], "len", 8])");
}

TEST_F(ExpiryTest, KeysGoUnpromptedWhenDue) {
  given("SET soon v PX 100");
  given("SET later v PX 200");
  advance(99ms);
  check("DBSIZE", "2");
  check("PTTL soon", "1");
  advance(1ms);
  check("DBSIZE", "1");
}

TEST_F(ExpiryTest, ABurstLargerThanOneSliceExpiresWhole) {
  for (int i = 0; i < 2000; ++i) run("SET", i, "v", "PX", 1 + i % 7);
  advance(10ms);
  check("DBSIZE", "0");
}

TEST_F(ExpiryTest, ChangesInPlaceAndMovesKeepTheDeadline) {
  given("SET k 1 EX 100");
  for (const char* change :
       {"INCR k", "INCRBYFLOAT k 1.5", "APPEND k x", "SETRANGE k 300 x", "GETEX k",
        "SET k v KEEPTTL", "RENAME k j", "COPY j k", "MOVE k 1", "SELECT 1"}) {
    given(change);
  }
  check("TTL k", "100");
  given("SET k v");
  check("TTL k", "-1");
}

TEST_F(ExpiryTest, ConditionsTreatNoDeadlineAsInfinite) {
  given("SET k v");
  check("EXPIRE k 10 GT", "0");
  check("EXPIRE k 10 XX", "0");
  check("EXPIRE k 10 LT", "1");
  check("EXPIRE k 20 NX", "0");
  check("EXPIRE k 20 XX GT", "1");
  check("PEXPIRETIME k", std::to_string(kStart + 20000));
  check("PERSIST k", "1");
  check("EXPIRE k 1 NX LT", "-ERR NX and XX, GT or LT options at the same time are not compatible");
}

TEST_F(ExpiryTest, TimesAtTheEndsOfInt64DoNotOverflow) {
  given("SET k v");
  check("EXPIRE k 9223372036854775807", "-ERR invalid expire time in 'expire' command");
  check("PEXPIREAT k 9223372036854775807", "1");
  check("EXPIRETIME k", "9223372036854776");
  check("PEXPIREAT k -9223372036854775808", "1");
  check("EXISTS k", "0");
}

TEST_F(KeyTest, RenameAndCopyRespectAnExistingTarget) {
  given("MSET a 1 b 2");
  check("RENAMENX a b", "0");
  check("COPY a b", "0");
  check("RENAME a a", "OK");
  check("RENAME missing b", "-ERR no such key");
  check("COPY a b REPLACE", "1");
  check("MGET a b", R"(["1", "1"])");
}

TEST_F(KeyTest, DatabasesAreSeparateUntilSwapped) {
  given("SET k zero");
  given("SELECT 1");
  check("GET k", "nil");
  given("SWAPDB 0 1");
  check("GET k", R"("zero")");
  given("FLUSHDB ASYNC");
  check("RANDOMKEY", "nil");
  check("SWAPDB 0 16", "-ERR DB index is out of range");
}

TEST_F(KeyTest, ScanReachesEveryMatchingKey) {
  for (int i = 0; i < 500; ++i) run("SET", "key:" + std::to_string(i), "v");
  std::set<std::string> seen;
  std::string cursor = "0";
  do {
    const Reply page = run("SCAN", cursor, "MATCH", "key:1?", "TYPE", "string");
    cursor = page.array()[0].string();
    for (const Reply& key : page.array()[1].array()) seen.insert(key.string());
  } while (cursor != "0");
  EXPECT_EQ(seen.size(), 10U);
  check("SCAN x", "-ERR invalid cursor");
}

TEST_F(KeyTest, ScanLeavesOutKeysThatAreDueOrOfAnotherType) {
  if (const detail::CommandScope scope(engine()); true) engine().admission().active_expiry = false;
  given("SET due v PX 1");
  given("SET \"\" v PX 100");
  given("HSETEX timed PX 100 FIELDS 1 f v");
  given("SADD plain a");
  advance(2ms);
  check("SCAN 0 TYPE string", R"(["0", [""]])");
  check("SCAN 0 TYPE set", R"(["0", ["plain"]])");
}

TEST_F(KeyTest, ObjectNamesAStringsEncoding) {
  given("MSET number 12 text twelve");
  check("OBJECT ENCODING number", R"("int")");
  check("OBJECT ENCODING text", R"("embstr")");
  advance(5s);
  check("OBJECT IDLETIME text", "5");
  check("OBJECT NOPE", "-ERR unknown subcommand 'NOPE'. Try OBJECT HELP.");
}

TEST(GlobTest, FollowsRedisRatherThanFileNames) {
  using detail::glob_matches;
  EXPECT_TRUE(glob_matches("a*c", "a/b/c"));
  EXPECT_TRUE(glob_matches("*", ".hidden"));
  EXPECT_TRUE(glob_matches("[^a-c]?", "dx"));
  EXPECT_TRUE(glob_matches("[z-a]", "m"));
  EXPECT_TRUE(glob_matches("\\*[\\]]", "*]"));
  EXPECT_TRUE(glob_matches("[ab", "b"));
  EXPECT_FALSE(glob_matches("[!a]", "b"));
  EXPECT_FALSE(glob_matches("{a,b}", "a"));
  EXPECT_TRUE(glob_matches("MAX*", "maxmemory", detail::LetterCase::ignore));
}

TEST(GlobTest, ManyStarsNeitherRecurseNorExplode) {
  std::string pattern;
  for (int i = 0; i < 50000; ++i) pattern += "a*";
  EXPECT_FALSE(detail::glob_matches(pattern + "b", std::string(100000, 'a')));
}

}  // namespace
}  // namespace inlay::test
