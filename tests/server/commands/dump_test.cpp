#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class DumpTest : public CommandTest {
 protected:
  // RESTORE with the payload of the string "v".
  void restore(const std::string& key_and_ttl, const std::string& options, std::string_view reply,
               const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    check("RESTORE " + key_and_ttl + " " + payload(R"(\x00\x01v)") + " " + options, reply, file,
          line);
  }

  // Version 14, and a checksum of zero, which stands for none.
  static std::string payload(const std::string& body) {
    return '"' + body + R"(\x0e\x00\x00\x00\x00\x00\x00\x00\x00\x00")";
  }
};

TEST_F(DumpTest, AMissingKeyIsNil) { EXPECT_TRUE(run("DUMP", "k").is_nil()); }

TEST_F(DumpTest, AValueComesBackWithoutItsDeadline) {
  given("RPUSH list a 1 b");
  given("PEXPIRE list 100");
  const std::string dumped(run("DUMP", "list").string());
  EXPECT_EQ(run("RESTORE", "copy", 0, dumped).string(), "OK");
  check("LRANGE copy 0 -1", R"(["a", "1", "b"])");
  check("PTTL copy", "-1");
}

TEST_F(DumpTest, AListComesBackWhateverItsChunksHold) {
  for (const int chunk_size : {-5, -2, 3}) {
    given("FLUSHALL");
    run("CONFIG", "SET", "list-max-listpack-size", chunk_size);
    for (const std::size_t size : {16'378, 1, 0, 8192, 8193, 8193, 5, 70'000, 300, 16'378}) {
      run("RPUSH", "list", std::string(size, 'x'));
    }
    for (int i = -200; i < 3000; ++i) run("RPUSH", "list", i);
    run("RESTORE", "copy", 0, std::string(run("DUMP", "list").string()));
    EXPECT_TRUE(run("LRANGE", "copy", 0, -1) == run("LRANGE", "list", 0, -1)) << chunk_size;
  }
}

TEST_F(DumpTest, FieldsKeepTheirDeadlines) {
  given("HSET hash a 1 b 2");
  given("HPEXPIRE hash 100 FIELDS 1 a");
  run("RESTORE", "copy", 0, std::string(run("DUMP", "hash").string()));
  check("HLEN copy", "2");
  advance(101ms);
  check("HKEYS copy", R"(["b"])");
}

TEST_F(DumpTest, AKeyIsOverwrittenOnlyOnRequest) {
  given("RPUSH k a");
  restore("k 0", "", "-BUSYKEY Target key name already exists.");
  restore("k 0", "REPLACE", "OK");
  check("GET k", R"("v")");
}

TEST_F(DumpTest, TheTtlIsRelativeOrAbsolute) {
  restore("a 50", "", "OK");
  check("PTTL a", "50");
  restore("b " + std::to_string(kStart + 70), "ABSTTL", "OK");
  check("PTTL b", "70");
}

TEST_F(DumpTest, APastDeadlineOnlyDeletes) {
  given("SET k old");
  restore("k 1", "ABSTTL REPLACE", "OK");
  check("DBSIZE", "0");
}

TEST_F(DumpTest, IdleTimeAndFrequencyReachEviction) {
  restore("a 0", "IDLETIME 1000", "OK");
  check("OBJECT IDLETIME a", "1000");
  given("CONFIG SET maxmemory-policy allkeys-lfu");
  restore("b 0", "FREQ 100", "OK");
  check("OBJECT FREQ b", "100");
}

TEST_F(DumpTest, BadOptionsAreRefused) {
  restore("k -1", "", "-ERR Invalid TTL value, must be >= 0");
  restore("k 9223372036854775807", "", "-ERR invalid expire time in 'restore' command");
  restore("k 0", "IDLETIME -1", "-ERR Invalid IDLETIME value, must be >= 0");
  restore("k 0", "FREQ 256", "-ERR Invalid FREQ value, must be >= 0 and <= 255");
  restore("k 0", "FREQ 1 IDLETIME 1", "-ERR syntax error");
  check("DBSIZE", "0");
}

TEST_F(DumpTest, ABadPayloadLeavesTheOldValue) {
  given("SET k old");
  check("RESTORE k 0 rubbish-rubbish REPLACE", "-ERR DUMP payload version or checksum are wrong");
  check("RESTORE k 0 " + payload(R"(\x02\x02\x01m\x01m)") + " REPLACE", "-ERR Bad data format");
  check("RESTORE k 0 " + payload(R"(\x07\x81\xbd\xe7\x2d\xa2\xbb\x1e\xb4\x00)") + " REPLACE",
        "-ERR Bad data format: cannot hold a value of the module type 'vectorset' at offset 10");
  check("GET k", R"("old")");
}

}  // namespace
}  // namespace inlay::test
