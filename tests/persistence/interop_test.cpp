// Files and payloads go both ways between Inlay and the real servers, and those that earlier
// versions wrote still open.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Contents = std::map<std::string, Words>;

constexpr const char* kRedis = "INLAY_REDIS_BIN";
constexpr const char* kValkey = "INLAY_VALKEY_BIN";
constexpr const char* kFarFuture = "4102444800000";

// A log does not tell when a consumer was last seen, so replaying one moves those times.
enum class Format : std::uint8_t { snapshot, log };

// The leaves of a reply. No test value has a comma or a square bracket.
Words leaves(std::string_view reply) {
  std::string text = plain(reply);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  Words words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(", ", start), text.size());
    words.push_back(text.substr(start, end - start));
    start = end + 2;
  }
  return words;
}

Words sorted(Words words) {
  std::ranges::sort(words);
  return words;
}

Words joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string element(int i) {
  switch (i % 4) {
    case 0: return std::to_string(std::int64_t{i} * i * i * i * (i % 8 == 0 ? 1 : -1));
    case 1: return "e" + std::to_string(i);
    case 2: return std::string("\0\xff\r\n", 4) + std::to_string(i);
    default: return std::string(40, 'z') + std::to_string(i);
  }
}

// A server on a folder, and a connection to it.
class Node {
 public:
  // Inlay, unless `variable` names the folder of another.
  Node(const char* variable, const fs::path& folder, const Words& flags = {})
      : process_(start(variable, joined({"--dir", folder.string()}, flags))),
        client_(process_.port()) {}

  // Any error fails the test.
  std::string call(const Words& words) {
    std::string reply = client_.call(words);
    EXPECT_FALSE(reply.starts_with('-')) << words[0] << ": " << reply;
    return reply;
  }
  void run(std::string_view command) {
    EXPECT_FALSE(client_.ask(command).starts_with("ERR")) << command;
  }

  void await_rewrite() {
    const auto is_busy = [&] {
      const std::string info = call({"INFO", "persistence"});
      return info.find("aof_rewrite_in_progress:0") == std::string::npos ||
             info.find("aof_rewrite_scheduled:0") == std::string::npos;
    };
    for (int polls = 0; is_busy(); ++polls) {
      ASSERT_LT(polls, 6000);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  void stop() { EXPECT_EQ(process_.stop(SIGTERM), 0) << process_.output(); }

  void add_every_type(int size) {
    const std::string n = std::to_string(size);
    Words items, integers, pairs, scored, expiring;
    std::string text;
    for (int i = 0; i < size; ++i) {
      text += items.emplace_back(element(i));
      integers.push_back(std::to_string(i * 70'001 - 5));
      pairs.insert(pairs.end(), {element(i), element(i + 1)});
      scored.insert(scored.end(), {i == 2 ? "-inf" : std::to_string(i % 90 / 7.0), element(i)});
      if (i % 3 == 0) expiring.push_back(element(i));
      call({"XADD", "stream" + n, std::to_string(1 + i * i) + "-" + std::to_string(size - i),
            i % 5 == 3 ? "other" : "field", element(i)});
    }
    call({"SET", "string" + n, text, "PXAT", kFarFuture});
    call({"SETBIT", "bitmap" + n, std::to_string(size * 3000), "1"});
    call(joined({"PFADD", "counter" + n}, items));
    call(joined({"RPUSH", "list" + n}, items));
    call(joined({"SADD", "set" + n}, items));
    call(joined({"SADD", "integers" + n}, integers));
    call(joined({"ZADD", "zset" + n}, scored));
    call(joined({"HSET", "hash" + n}, pairs));
    call(joined({"HSET", "expiring" + n}, pairs));
    call(joined(
        {"HPEXPIREAT", "expiring" + n, kFarFuture, "FIELDS", std::to_string(expiring.size())},
        expiring));
    call({"HPEXPIREAT", "expiring" + n, "4102444800777", "FIELDS", "1", element(1)});
    call({"PEXPIREAT", "zset" + n, kFarFuture});

    run("XGROUP CREATE stream" + n + " readers 0");
    run("XGROUP CREATE stream" + n + " late $");
    run("XGROUP CREATECONSUMER stream" + n + " readers idle");
    run("XREADGROUP GROUP readers first COUNT 2 STREAMS stream" + n + " >");
    run("XREADGROUP GROUP readers second STREAMS stream" + n + " >");
    run("XDEL stream" + n + " 1-" + n);
  }

  void add_everything() {
    add_every_type(6);
    call({"SELECT", "7"});
    add_every_type(700);
    call({"RPUSH", "long items", std::string(5000, 'a'), std::string(70'000, 'b')});
    call({"XADD", "long entry", "1-1", "f", std::string(16'378, 'c'), "g", std::string(200, 'd')});
    call({"SELECT", "0"});
    run("XGROUP CREATE \"empty stream\" group $ MKSTREAM");
    call({"MSET", "integer", "-70000", "not an integer", "007", "empty", ""});
    call({"FUNCTION", "LOAD",
          "#!lua name=library\nredis.register_function('answer', function() return 42 end)"});
  }

  // Calls `visit(database, key)` with that database selected.
  template <class Visit>
  void for_each_key(Visit&& visit) {
    for (int index = 0; index < 16; ++index) {
      const std::string database = std::to_string(index);
      call({"SELECT", database});
      for (const std::string& key : leaves(call({"KEYS", "*"}))) visit(database, key);
    }
    call({"SELECT", "0"});
  }

  Contents contents(Format format) {
    Contents contents;
    for_each_key([&](const std::string& database, const std::string& key) {
      contents[database + "/" + key] = joined(value(key, format), {call({"PEXPIRETIME", key})});
    });
    contents["functions"] = leaves(call({"FUNCTION", "LIST", "WITHCODE"}));
    return contents;
  }

 private:
  static ServerProcess start(const char* variable, const Words& flags) {
    if (variable == nullptr) return ServerProcess(flags);
    return {reference_program(variable, "redis-server").value(), flags};
  }

  Words value(const std::string& key, Format format) {
    const std::string type = plain(call({"TYPE", key}));
    if (type == "string") return {call({"GET", key})};
    if (type == "list") return {call({"LRANGE", key, "0", "-1"})};
    if (type == "set") return sorted(leaves(call({"SMEMBERS", key})));
    if (type == "zset") return {call({"ZRANGE", key, "0", "-1", "WITHSCORES"})};
    if (type == "stream") return stream(key, format);
    const Words names = sorted(leaves(call({"HKEYS", key})));
    const Words deadlines = {"HPEXPIRETIME", key, "FIELDS", std::to_string(names.size())};
    return joined(names, {call(joined({"HMGET", key}, names)), call(joined(deadlines, names))});
  }

  // Without the layout, and the fields that only some versions have.
  Words stream(const std::string& key, Format format) {
    std::set<std::string> left_out = {"radix-tree-keys", "radix-tree-nodes", "idmp-duration",
                                      "idmp-maxsize",    "pids-tracked",     "iids-tracked",
                                      "iids-added",      "iids-duplicates",  "nacked-count"};
    if (format == Format::log) left_out.insert({"seen-time", "active-time"});
    const Words all = leaves(call({"XINFO", "STREAM", key, "FULL", "COUNT", "0"}));
    Words kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      left_out.contains(all[i]) ? void(++i) : kept.push_back(all[i]);
    }
    return kept;
  }

  ServerProcess process_;
  SocketClient client_;
};

// Names the first difference, as the values are too long to print.
void expect_equal(const Contents& actual, const Contents& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [key, words] : expected) {
    ASSERT_TRUE(actual.contains(key)) << key;
    const Words& others = actual.at(key);
    const auto [ours, theirs] = std::ranges::mismatch(words, others);
    ASSERT_TRUE(ours == words.end() && theirs == others.end())
        << key << " differs at word " << ours - words.begin() << ": "
        << (ours == words.end() ? "" : ours->substr(0, 200)) << " became "
        << (theirs == others.end() ? "" : theirs->substr(0, 200));
  }
}

constexpr const char* kInlay = nullptr;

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
  Contents write_log(const char* writer, const Words& flags = {}) {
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

class ValkeyInteropTest : public InteropTest {
  void SetUp() override {
    if (!reference_program(kValkey, "redis-server")) GTEST_SKIP() << kValkey << " is not set";
  }
};

TEST_F(ValkeyInteropTest, WeLoadItsSnapshot) { pass_snapshot(kValkey, kInlay); }
TEST_F(ValkeyInteropTest, WeLoadItsLog) { pass_log(kValkey, kInlay); }
TEST_F(ValkeyInteropTest, WeRestoreItsPayloads) { pass_payloads(kValkey, kInlay); }

// Each folder has the files that some version wrote after running its commands.txt.
TEST(FixturesTest, TheFilesOfEveryVersionOpenWhole) {
  int folders = 0;
  for (const auto& fixture : fs::directory_iterator(fs::path(INLAY_FIXTURES_PATH) / "data")) {
    if (!fixture.is_directory()) continue;
    SCOPED_TRACE(fixture.path().string());
    ++folders;
    const ScratchFolder fresh;
    Node replayed(kInlay, fresh.path());
    std::ifstream commands(fixture.path() / "commands.txt");
    for (std::string line; std::getline(commands, line);) replayed.run(line);
    const Contents expected = replayed.contents(Format::log);
    ASSERT_GT(expected.size(), 2U);

    const ScratchFolder copy;
    fs::copy(fixture.path(), copy.path(), fs::copy_options::recursive);
    const bool has_log = fs::exists(fixture.path() / "appendonlydir");
    Node opened(kInlay, copy.path(), {"--appendonly", has_log ? "yes" : "no"});
    expect_equal(opened.contents(Format::log), expected);
  }
  EXPECT_GE(folders, 4);
}

}  // namespace
}  // namespace inlay::test
