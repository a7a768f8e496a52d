#pragma once

// Fills a server of any make with every type, and compares what two servers hold.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test::interop {

namespace fs = std::filesystem;
using ArgList = std::vector<std::string>;
using Contents = std::map<std::string, ArgList>;

constexpr const char* kInlay = nullptr;
constexpr const char* kOldRedis = "INLAY_OLD_REDIS_BIN";
constexpr const char* kRedis = "INLAY_REDIS_BIN";
constexpr const char* kValkey = "INLAY_VALKEY_BIN";
constexpr const char* kFarFuture = "4102444800000";

// A log does not tell when a consumer was last seen, so replaying one moves those times.
enum class Format : std::uint8_t { snapshot, log };

// The leaves of a reply. No test value has a comma or a square bracket.
inline ArgList leaves(std::string_view reply) {
  std::string text = plain(reply);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  ArgList args;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(", ", start), text.size());
    args.push_back(text.substr(start, end - start));
    start = end + 2;
  }
  return args;
}

inline ArgList sorted(ArgList args) {
  std::ranges::sort(args);
  return args;
}

inline ArgList joined(ArgList args, const ArgList& more) {
  args.insert(args.end(), more.begin(), more.end());
  return args;
}

inline std::string element(int i) {
  switch (i % 4) {
    case 0: return std::to_string(std::int64_t{i} * i * i * i * (i % 8 == 0 ? 1 : -1));
    case 1: return "e" + std::to_string(i);
    case 2: return std::string("\0\xff\r\n", 4) + std::to_string(i);
    default: return std::string(40, 'z') + std::to_string(i);
  }
}

// As the first flag, an empty configuration file: even `save` keeps its default.
constexpr const char* kDefaults = "/dev/null";

// A server on a folder, and a connection to it.
class Node {
 public:
  // Inlay, unless `variable` names the folder of another.
  Node(const char* variable, const fs::path& folder, const ArgList& flags = {})
      : process_(start(variable, joined(flags, {"--dir", folder.string()}))),
        client_(process_.port()) {}

  std::uint16_t port() const { return process_.port(); }

  // Any error fails the test.
  std::string call(const ArgList& args) {
    std::string reply = client_.call(args);
    EXPECT_FALSE(reply.starts_with('-')) << args[0] << ": " << reply;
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
    ArgList items, integers, pairs, scored, expiring;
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
  static ServerProcess start(const char* variable, const ArgList& flags) {
    if (variable == nullptr) return ServerProcess(flags);
    return {reference_program(variable, "redis-server").value(), flags};
  }

  ArgList value(const std::string& key, Format format) {
    const std::string type = plain(call({"TYPE", key}));
    if (type == "string") return {call({"GET", key})};
    if (type == "list") return {call({"LRANGE", key, "0", "-1"})};
    if (type == "set") return sorted(leaves(call({"SMEMBERS", key})));
    if (type == "zset") return {call({"ZRANGE", key, "0", "-1", "WITHSCORES"})};
    if (type == "stream") return stream(key, format);
    const ArgList names = sorted(leaves(call({"HKEYS", key})));
    const ArgList deadlines = {"HPEXPIRETIME", key, "FIELDS", std::to_string(names.size())};
    return joined(names, {call(joined({"HMGET", key}, names)), call(joined(deadlines, names))});
  }

  // Without the layout, and the fields that only some versions have.
  ArgList stream(const std::string& key, Format format) {
    std::set<std::string> left_out = {"radix-tree-keys", "radix-tree-nodes", "idmp-duration",
                                      "idmp-maxsize",    "pids-tracked",     "iids-tracked",
                                      "iids-added",      "iids-duplicates",  "nacked-count"};
    if (format == Format::log) left_out.insert({"seen-time", "active-time"});
    const ArgList all = leaves(call({"XINFO", "STREAM", key, "FULL", "COUNT", "0"}));
    ArgList kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      left_out.contains(all[i]) ? void(++i) : kept.push_back(all[i]);
    }
    return kept;
  }

  ServerProcess process_;
  SocketClient client_;
};

// Names the first difference, as the values are too long to print.
inline void expect_equal(const Contents& actual, const Contents& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [key, args] : expected) {
    ASSERT_TRUE(actual.contains(key)) << key;
    const ArgList& others = actual.at(key);
    const auto [ours, theirs] = std::ranges::mismatch(args, others);
    ASSERT_TRUE(ours == args.end() && theirs == others.end())
        << key << " differs at word " << ours - args.begin() << ": "
        << (ours == args.end() ? "" : ours->substr(0, 200)) << " became "
        << (theirs == others.end() ? "" : theirs->substr(0, 200));
  }
}

}  // namespace inlay::test::interop
