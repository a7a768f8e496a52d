// Calls from a thread with musl's default stack, in a process whose new threads get the same.
// A failure here is mostly a crash.

#include <gmock/gmock.h>
#include <pthread.h>

#include <filesystem>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "inlay/server.hpp"
#include "platform/stack.hpp"
#include "server/api/assembly.hpp"
#include "server/core/command_table.hpp"
#include "tests/support/command_families.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;

constexpr std::size_t kSmallStack = detail::kFrameScale * 128 * 1024;
// Just enough for scripts to run with no check but Lua's own.
constexpr std::size_t kUncheckedStack = detail::kFrameScale * 800 * 1024;

// Runs `body` on a new thread. Until it ends, `size` is the default size of a stack.
void with_stacks_of(std::size_t size, std::function<void()> body) {
  pthread_attr_t usual;
  pthread_attr_t small;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, size);
  ASSERT_EQ(pthread_setattr_default_np(&small), 0);
  const auto start = [](void* function) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(function))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, nullptr, start, &body), 0);
  pthread_join(thread, nullptr);
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&small);
  pthread_attr_destroy(&usual);
}

// A script that runs `statement` as deep in nested calls as it can be run.
std::string at_the_deepest(const std::string& statement) {
  return "local done, result local function dive() pcall(dive) if done then return end " +
         statement + " done = true end dive() return result";
}

// Each nests without end, by another way through C.
constexpr const char* kEndless[] = {
    "local function f() assert(pcall(f)) end f()",
    "local function f() string.gsub('a', 'a', f) end f()",
    "local function f() coroutine.wrap(f)() end f()",
    "local function f() table.sort({1, 2, 3}, f) end f()",
    "local function f() table.foreach({1}, f) end f()",
    "local function f() for _ in f do end end f()",
    "local function f() return 1 + f() end f()",
    "local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x",
    "local t = setmetatable({}, {__concat = function(a, b) return (a .. b) end}) return t .. t",
    "local t = setmetatable({}, {__tostring = function(t) return (tostring(t)) end}) tostring(t)",
    "local function f() return nil + 1 end error(select(2, xpcall(f, f)))",
    "assert(loadstring(('function f() '):rep(300)))",
    "assert(loadstring('return ' .. ('{'):rep(300)))",
    "assert(loadstring('return ' .. ('('):rep(300)))"};

// Each sets `result` to 1.
constexpr const char* kDemanding[] = {
    "result = (('a'):rep(9000)):find(('a?'):rep(9000))",
    "result = (('('):rep(9000) .. (')'):rep(9000)):find('%b()')",
    "result = #cjson.encode(cjson.decode(('['):rep(999) .. (']'):rep(999))) / 1998",
    "result = #cmsgpack.unpack(('\\145'):rep(999) .. '\\1')",
    "local t = {} t[1] = t result = #cmsgpack.pack(t) / 17",
    "result = #table.concat({('%s'):format('a'):upper()})",
    "result = loadstring('while true do end ' .. ('function f() '):rep(300)) or 1",
    ("redis.call('PFADD', 'a', 1) redis.call('PFMERGE', 'b', 'a') "
     "result = redis.call('PFCOUNT', 'a', 'b')"),
    ("redis.call('JSON.SET', 'j', '$', ('['):rep(128) .. (']'):rep(128)) "
     "redis.call('COPY', 'j', 'k', 'REPLACE') result = redis.call('JSON.DEL', 'k', "
     "'$..[?(@==@)]')"),
    ("redis.call('JSON.SET', 'j', '$', ('{\"a\":'):rep(128) .. '\"a\"' .. ('}'):rep(128)) "
     "redis.call('JSON.MERGE', 'j', '$', redis.call('JSON.GET', 'j')) "
     "local test = '@==@ && \"a\"=~\"' .. ('('):rep(16) .. 'a' .. (')'):rep(16) .. '\"' "
     "result = #redis.call('JSON.TYPE', 'j', '$' .. ('[?@'):rep(15) .. '[?' .. test .. "
     "(']'):rep(16))"),
    "result = #redis.call('KEYS', ('*['):rep(9000)) + 1",
    "result = #redis.call('COMMAND', 'DOCS', 'xgroup') / 2"};

void expect_scripts_to_fit(const std::function<std::string(const std::string&)>& eval) {
  const auto ran_out = AnyOf(HasSubstr("stack overflow"), HasSubstr("too many syntax levels"),
                             HasSubstr("error in error handling"));
  for (const char* script : kEndless) EXPECT_THAT(eval(script), ran_out) << script;
  for (const char* statement : kDemanding) {
    EXPECT_EQ(eval(at_the_deepest(statement)), "1") << statement;
  }
  std::string nested_source;
  for (int i = 0; i < 300; ++i) nested_source += "function f() ";
  EXPECT_THAT(eval(nested_source), ran_out);
  EXPECT_EQ(eval("local function f(n) return n == 0 and 0 or select(2, pcall(f, n - 1)) + 1 end "
                 "return f(30)"),
            "30");
}

TEST(SmallStackTest, ScriptsFailBeforeTheCallersStackRunsOut) {
  for (const std::size_t size : {kSmallStack, kUncheckedStack}) {
    with_stacks_of(size, [] {
      const Server server({.listen = false});
      Client client = server.connect();
      expect_scripts_to_fit(
          [&](const std::string& script) { return client.call("EVAL", script, 0).to_string(); });
    });
  }
}

TEST(SmallStackTest, ScriptsFailBeforeTheLoopsStackRunsOut) {
  with_stacks_of(kSmallStack, [] {
    const Server server;
    SocketClient client(server.port());
    expect_scripts_to_fit(
        [&](const std::string& script) { return plain(client.call({"EVAL", script, "0"})); });
  });
}

TEST(SmallStackTest, ACoroutineMadeOnALargeStackIsCheckedOnASmallOne) {
  const Server server({.listen = false});
  Client client = server.connect();
  client.call("FUNCTION", "LOAD",
              "#!lua name=l\nlocal kept local function f() string.gsub('a', 'a', f) end "
              "redis.register_function('make', function() kept = coroutine.wrap(f) end) "
              "redis.register_function('run', function() kept() end)");
  ASSERT_FALSE(client.call("FCALL", "make", 0).is_error());
  with_stacks_of(kSmallStack, [&] {
    EXPECT_THAT(client.call("FCALL", "run", 0).to_string(), HasSubstr("C stack overflow"));
  });
}

TEST(SmallStackTest, TheDeepestReplyCanBeCopiedPrintedAndDestroyed) {
  with_stacks_of(kSmallStack, [] {
    const Server server({.listen = false});
    const Reply reply = server.connect().call("EVAL", "local t = {} t[1] = t return t", 0);
    const std::vector<Reply> copies(2, reply);
    EXPECT_THAT(copies[1].to_string(), HasSubstr(std::string(64, '[') + "-ERR reached lua stack"));
  });
}

TEST(SmallStackTest, DataIsSavedLoadedDumpedAndRestored) {
  for (const bool appendonly : {false, true}) {
    with_stacks_of(kSmallStack, [appendonly] {
      const ScratchFolder folder;
      const Options options{
          .dir = folder.path(),
          .directives = {appendonly ? "appendonly yes" : "appendonly no", "save 3600 1",
                         "backup-dir " + (folder.path() / "backups").string()}};
      const std::string text(300'000, 't');
      {
        const Server server(options);
        Client client = server.connect();
        client.call("SET", "string", text);
        client.call("RPUSH", "list", text.substr(0, 100));
        client.call("FUNCTION", "LOAD",
                    "#!lua name=l\nredis.register_function('f', function() "
                    "return 7 end)");
        const std::string payload = client.call("DUMP", "list").string();
        EXPECT_EQ(client.call("RESTORE", "copy", 0, payload).to_string(), "OK");
      }
      EXPECT_LT(std::filesystem::file_size(folder.path() / "dump.rdb"), text.size() / 10);
      const Server server(options);
      Client client = server.connect();
      EXPECT_EQ(client.call("GET", "string").string(), text);
      EXPECT_EQ(client.call("LINDEX", "copy", 0).string(), text.substr(0, 100));
      EXPECT_EQ(client.call("FCALL", "f", 0).integer(), 7);
    });
  }
}

TEST(SmallStackTest, SavesAndRewritesSucceed) {
  with_stacks_of(kSmallStack, [] {
    DiskServer server(new_disk(), "appendonly yes");
    server.given("SET string " + std::string(1000, 't'));
    for (const char* command : {"SAVE", "BGSAVE", "BGREWRITEAOF"}) {
      server.given(command);
      server.settle();
    }
    EXPECT_EQ(server.info("rdb_last_bgsave_status"), "ok");
    EXPECT_EQ(server.info("aof_last_bgrewrite_status"), "ok");
  });
}

// From the depth of a script, and then in a transaction, where nothing blocks. False if the
// command ended the connection.
bool answers(const std::string& setup, const std::string& line) {
  DiskServer server(new_disk(), kFamilySettings);
  std::istringstream lines(setup);
  for (std::string next; std::getline(lines, next);) server.client().call(args_of(next, server));
  const Names args = args_of(line, server);
  Names eval = {"EVAL", at_the_deepest("redis.pcall(unpack(ARGV))"), "0"};
  eval.insert(eval.end(), args.begin(), args.end());
  Client& client = server.client();
  try {
    EXPECT_FALSE(client.call(eval).is_error()) << line;
    client.call("MULTI");
    client.call(args);
    client.call("EXEC");
    return true;
  } catch (const ConnectionError&) {
    return false;
  }
}

TEST(SmallStackTest, ASampleOfEveryCommandRuns) {
  with_stacks_of(kSmallStack, [] {
    CommandSampler sampler(1);
    std::size_t unanswered = 0;
    for (const detail::RegisteredCommand& command : detail::standard_registry().commands.all()) {
      if (!answers(CommandSampler::setup(command.group), sampler.line(command))) ++unanswered;
    }
    EXPECT_LT(unanswered, 5U);
    for (const Family& family : families()) {
      std::string setup;
      for (const std::string& line : family.setup) setup += line + "\n";
      for (const std::string& line : family.commands) EXPECT_TRUE(answers(setup, line)) << line;
    }
  });
}

}  // namespace
}  // namespace inlay::test
