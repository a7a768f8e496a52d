// Files and payloads go both ways between Inlay and the real servers.

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "tests/server/features/persistence/interop_node.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test::interop {
namespace {

class InteropTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!reference_program(kRedis, "redis-server")) GTEST_SKIP() << kRedis << " is not set";
  }

  void expect_accepted_by(std::string_view checker, const fs::path& file) {
    ChildProcess check({reference_program(kRedis, checker).value(), (folder() / file).string()});
    EXPECT_EQ(check.wait(), 0) << check.output();
  }

  // The writer saves, and the reader starts on its folder.
  void pass_snapshot(const char* writer, const char* reader) {
    Node first(writer, folder());
    first.add_everything();
    first.call({"SAVE"});
    const Contents expected = first.contents(Format::snapshot);
    first.stop();
    ASSERT_GT(expected.size(), 25U);
    expect_equal(Node(reader, folder()).contents(Format::snapshot), expected);
  }

  // The folder gets a rewritten base, then commands. Returns what the writer held.
  Contents write_log(const char* writer, const ArgList& flags = {}) {
    Node first(writer, folder(), joined({"--appendonly", "yes"}, flags));
    first.add_everything();
    first.call({"BGREWRITEAOF"});
    first.await_rewrite();
    first.add_every_type(150);
    first.run("SPOP set150 20");
    first.run("SET relative v EX 100000");
    first.run("HEXPIRE hash150 100000 FIELDS 1 e1");
    first.run("INCRBYFLOAT float 1.25");
    first.run("EVAL \"redis.call('XADD', 'auto', '*', 'a', 'b') redis.call('LPOP', 'list6')\" 0");
    Contents contents = first.contents(Format::log);
    first.stop();
    return contents;
  }

  Contents read_log(const char* reader) {
    return Node(reader, folder(), {"--appendonly", "yes"}).contents(Format::log);
  }

  void pass_log(const char* writer, const char* reader) {
    const Contents expected = write_log(writer);
    expect_equal(read_log(reader), expected);
  }

  void pass_payloads(const char* writer, const char* reader) {
    const ScratchFolder other;
    Node first(writer, folder());
    Node second(reader, other.path());
    first.add_everything();
    first.for_each_key([&](const std::string& database, const std::string& key) {
      const std::string deadline = plain(first.call({"PEXPIRETIME", key}));
      second.call({"SELECT", database});
      second.call({"RESTORE", key, deadline == "-1" ? "0" : deadline,
                   plain(first.call({"DUMP", key})), "ABSTTL"});
    });
    second.call({"FUNCTION", "RESTORE", plain(first.call({"FUNCTION", "DUMP"}))});
    expect_equal(second.contents(Format::snapshot), first.contents(Format::snapshot));
  }

  fs::path folder() const { return scratch_.path(); }

 private:
  ScratchFolder scratch_;
};

TEST_F(InteropTest, RedisLoadsOurSnapshot) {
  pass_snapshot(kInlay, kRedis);
  expect_accepted_by("redis-check-rdb", "dump.rdb");
}

TEST_F(InteropTest, RedisLoadsOurLog) {
  pass_log(kInlay, kRedis);
  expect_accepted_by("redis-check-aof", "appendonlydir/appendonly.aof.manifest");
}

TEST_F(InteropTest, RedisRestoresOurPayloads) { pass_payloads(kInlay, kRedis); }

TEST_F(InteropTest, OurPayloadsAreAboutAsSmallAsThoseOfRedis) {
  const ScratchFolder other;
  Node ours(kInlay, folder());
  Node theirs(kRedis, other.path());
  for (const int size : {20, 3000}) {
    for (const std::string command :
         {"'RPUSH', k, json", "'RPUSH', k, i", "'RPUSH', k, json:rep(i % 20 == 0 and 300 or 1)",
          "'APPEND', k, json", "'HSET', k, 'user:' .. i, json", "'SADD', k, i * 2^40",
          "'ZADD', k, i, 'player:' .. i", "'ZADD', k, i / 7, i",
          "'XADD', k, i, 'user', json, 'visits', i"}) {
      const std::string script =
          "local k = KEYS[1] redis.call('DEL', k) for i = 1, ARGV[1] do "
          "local json = cjson.encode{{id = i}, 'a customer', 'waiting'} redis.call(" +
          command + ") end return #redis.call('DUMP', k)";
      const auto bytes_in = [&](Node& node) {
        return std::stod(plain(node.call({"EVAL", script, "1", "k", std::to_string(size)})));
      };
      EXPECT_LE(bytes_in(ours), 1.1 * bytes_in(theirs)) << command << " " << size << " times";
    }
  }
}

TEST_F(InteropTest, WeLoadTheSnapshotOfRedis) { pass_snapshot(kRedis, kInlay); }
TEST_F(InteropTest, WeLoadTheLogOfRedis) { pass_log(kRedis, kInlay); }
TEST_F(InteropTest, WeRestoreThePayloadsOfRedis) { pass_payloads(kRedis, kInlay); }

// Such a base cannot bring back a pending entry that was deleted, for Redis either.
TEST_F(InteropTest, WeLoadALogWhoseBaseIsCommandsAsRedisDoes) {
  const Contents written = write_log(kRedis, {"--aof-use-rdb-preamble", "no"});
  const Contents expected = read_log(kRedis);
  EXPECT_EQ(expected.size(), written.size());
  expect_equal(read_log(kInlay), expected);
}

TEST_F(InteropTest, WePassOverEmptyCollectionsAsRedisDoes) {
  using namespace std::string_view_literals;
  // An empty list, set, hash, sorted set and quicklist, a string, and no checksum.
  std::ofstream(folder() / "dump.rdb")
      << "REDIS0010\1\1l\0\2\1s\0\4\1h\0\5\1z\0\22\1q\0\0\1k\1v\377\0\0\0\0\0\0\0\0"sv;
  for (const char* reader : {kRedis, kInlay}) {
    EXPECT_EQ(plain(Node(reader, folder()).call({"KEYS", "*"})), "[k]");
  }
}

// Numbers at the ends of their ranges, as any of the peers saves them.
class EdgeInteropTest : public InteropTest, public testing::WithParamInterface<const char*> {
  void SetUp() override {
    if (!reference_program(GetParam(), "redis-server")) GTEST_SKIP() << GetParam() << " is not set";
  }
};

TEST_P(EdgeInteropTest, WeLoadWhatItSavesAndLoads) {
  Node writer(GetParam(), folder());
  writer.add_everything();
  writer.run("SET last v PXAT 9223372036854775807");
  writer.run("ZADD scores 5e-324 least 1.7976931348623157e308 most inf end 1e17 whole");
  writer.run("SADD ends -9223372036854775808 9223372036854775807");
  writer.run("HSET late f v");
  writer.run("HPEXPIREAT late 70368744177663 FIELDS 1 f");
  writer.run("XADD wide 1-18446744073709551615 f v");
  writer.run("XADD wide 18446744073709551615-0 f v");
  writer.run("XADD emptied 1-1 f v");
  writer.run("XDEL emptied 1-1");
  // The group's count of entries read overflows.
  writer.run("XADD counted 1-1 f v");
  writer.run("XSETID counted 1-1 ENTRIESADDED 9223372036854775807");
  writer.run("XADD counted 2-1 f v");
  writer.run("XGROUP CREATE counted g 0");
  writer.run("XREADGROUP GROUP g c STREAMS counted >");
  writer.run("SAVE");
  writer.stop();

  Node own(GetParam(), folder());
  Node inlay(kInlay, folder());
  for (const ArgList& args : {ArgList{"XPENDING", "counted", "g"}, ArgList{"XLEN", "counted"},
                              ArgList{"DEL", "counted"}}) {
    EXPECT_EQ(inlay.call(args), own.call(args)) << args[0];
  }
  expect_equal(inlay.contents(Format::snapshot), own.contents(Format::snapshot));
}

INSTANTIATE_TEST_SUITE_P(, EdgeInteropTest, testing::Values(kOldRedis, kRedis, kValkey),
                         [](const auto& peer) { return peer.param; });

class ValkeyInteropTest : public InteropTest {
  void SetUp() override {
    if (!reference_program(kValkey, "redis-server")) GTEST_SKIP() << kValkey << " is not set";
  }
};

TEST_F(ValkeyInteropTest, WeLoadItsSnapshot) { pass_snapshot(kValkey, kInlay); }
TEST_F(ValkeyInteropTest, WeLoadItsLog) { pass_log(kValkey, kInlay); }
TEST_F(ValkeyInteropTest, WeRestoreItsPayloads) { pass_payloads(kValkey, kInlay); }

TEST_F(ValkeyInteropTest, WeLoadItsFarFieldDeadlinesAndSaveThemSoThatRedisCan) {
  Node valkey(kValkey, folder());
  valkey.run("HSET h near 1 far 2");
  valkey.run("HPEXPIREAT h 4102444800000 FIELDS 1 near");
  valkey.run("HPEXPIREAT h 9223372036854775807 FIELDS 1 far");
  valkey.run("SAVE");
  for (const char* reader : {kInlay, kRedis, kOldRedis}) {
    if (reader != kInlay && !reference_program(reader, "redis-server")) continue;
    Node node(reader, folder());
    EXPECT_EQ(plain(node.call({"HPEXPIRETIME", "h", "FIELDS", "2", "near", "far"})),
              "[4102444800000, 281474976710655]");
    if (reader == kInlay) node.run("SAVE");
  }
}

TEST_F(ValkeyInteropTest, WeLoadALibraryThatCallsTheServerByValkeysName) {
  Node valkey(kValkey, folder());
  valkey.call({"FUNCTION", "LOAD",
               "#!lua name=l\n"
               "server.register_function('f', function() return server.call('ECHO', 'hi') end)"});
  valkey.run("SAVE");
  EXPECT_EQ(plain(Node(kInlay, folder()).call({"FCALL", "f", "0"})), "hi");
}

}  // namespace
}  // namespace inlay::test::interop
