#include <future>
#include <string>

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

constexpr const char* kReturnOne = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";

class ScriptingTest : public CommandTest {
 protected:
  // Without the place that follows the error of a script.
  template <class... ArgList>
  std::string answer(const ArgList&... args) {
    const std::string text = run(args...).to_string();
    return text.substr(0, text.ends_with('.') ? text.rfind(" script: ") : text.size());
  }
  std::string eval(std::string_view script) { return answer("EVAL", script, 0); }

  bool info_has(const char* section, std::string_view text) {
    return run("INFO", section).string().find(text) != std::string::npos;
  }

  static std::string library(const std::string& name, const std::string& function,
                             const std::string& body, const std::string& flags = "") {
    return "#!lua name=" + name + "\nredis.register_function{function_name = '" + function +
           "', flags = {" + flags + "}, callback = function(keys, args) " + body + " end}";
  }

  // Returns once the command, on another thread, has become busy.
  std::future<std::string> start_busy(const char* command, const char* script) {
    given("CONFIG SET busy-reply-threshold 1");
    auto result = std::async(std::launch::async, [client = connect(), command, script]() mutable {
      return client.call(command, script, 0).to_string();
    });
    while (!run("PING").is_error() && result.wait_for(0s) != std::future_status::ready) {
    }
    return result;
  }
};
using FunctionTest = ScriptingTest;

TEST_F(ScriptingTest, KeysAndArgumentsAreSplitByTheCount) {
  check("EVAL 'return {KEYS, ARGV}' 2 a b c", R"([["a", "b"], ["c"]])");
  check("EVAL 'return 1' 2 a", "-ERR Number of keys can't be greater than number of args");
  check("EVAL 'return 1' -1", "-ERR Number of keys can't be negative");
  check("EVAL 'return 1' x", "-ERR value is not an integer or out of range");
}

TEST_F(ScriptingTest, MissingValuesAreFalseAndStatusesAreTables) {
  EXPECT_EQ(eval("return redis.call('GET', 'k') == false"), "1");
  EXPECT_EQ(eval("return redis.call('SET', 'k', 1).ok"), R"("OK")");
  EXPECT_EQ(eval("return redis.call('MGET', 'absent', 'k')"), R"([nil, "1"])");
  EXPECT_EQ(eval("return redis.call('TYPE', 'k')"), "string");
}

TEST_F(ScriptingTest, ErrorsNameTheScriptAndTheLine) {
  const std::string sha1(run("SCRIPT", "LOAD", "\nredis.call('INCRBY', 'k', 'x')").string());
  check("EVALSHA " + sha1 + " 0",
        "-ERR value is not an integer or out of range script: " + sha1 + ", on @user_script:2.");
  EXPECT_EQ(
      eval("return +"),
      "-ERR Error compiling script (new function): user_script:1: unexpected symbol near '+'");
}

TEST_F(ScriptingTest, SomeCallsAreRefused) {
  EXPECT_EQ(eval("redis.call('nope')"), "-ERR Unknown Redis command called from script");
  EXPECT_EQ(eval("return redis.pcall('GET')"),
            "-ERR Wrong number of args calling Redis command from script");
  EXPECT_EQ(eval("return redis.pcall('EVAL', 'return 1', 0)"),
            "-ERR This Redis command is not allowed from script");
}

TEST_F(ScriptingTest, WritesBeforeAnErrorStay) {
  EXPECT_EQ(eval("redis.call('SET', 'k', 1) error('x', 0)"), "-ERR x");
  check("GET k", R"("1")");
}

TEST_F(ScriptingTest, SelectStartsFromTheCallersDatabaseAndDoesNotChangeIt) {
  given("SELECT 3");
  given("SET k three");
  EXPECT_EQ(eval("local v = redis.call('GET', 'k') redis.call('SELECT', 4) "
                 "return {v, redis.call('GET', 'k')}"),
            R"(["three", nil])");
  check("GET k", R"("three")");
}

TEST_F(ScriptingTest, BlockingCommandsDoNotBlock) {
  EXPECT_EQ(eval("return redis.call('BLPOP', 'list', 0)"), "nil");
}

TEST_F(ScriptingTest, WaitersAreServedOnlyAfterTheScript) {
  Peer waiter = peer();
  waiter.send("BLPOP list 0");
  EXPECT_EQ(eval("redis.call('LPUSH', 'list', 'a') return redis.call('LPUSH', 'list', 'b')"), "2");
  EXPECT_EQ(waiter.next(), R"(["list", "b"])");
}

TEST_F(ScriptingTest, ReadOnlyFormsRefuseWrites) {
  const std::string refusal = "-ERR Write commands are not allowed from read-only scripts.";
  EXPECT_EQ(answer("EVAL_RO", "return redis.call('EXISTS', 'k')", 0), "0");
  EXPECT_EQ(answer("EVAL_RO", "redis.call('DEL', 'k')", 0), refusal);
  EXPECT_EQ(answer("EVAL_RO", "redis.call('PUBLISH', 'c', 'm')", 0), refusal);
  EXPECT_EQ(eval("#!lua flags=no-writes\nredis.call('DEL', 'k')"), refusal);
  EXPECT_EQ(answer("EVAL_RO", "#!lua\nreturn 1", 0),
            "-ERR Can not execute a script with write flag using *_ro command.");
}

TEST_F(ScriptingTest, MalformedShebangsAreRefused) {
  EXPECT_EQ(eval("#!lua"), "-ERR Invalid script shebang");
  EXPECT_EQ(eval("#!js\n"), "-ERR Unexpected engine in script shebang: #!js");
  EXPECT_EQ(eval("#!lua a=b\n"), "-ERR Unknown lua shebang option: a=b");
  EXPECT_EQ(eval("#!lua flags=no-writes,x\n"), "-ERR Unexpected flag in script shebang: x");
  EXPECT_EQ(eval("#!lua flags=no-writes\r\nreturn 1"), "1");
}

TEST_F(ScriptingTest, FlagsDecideWhatRunsOverMaxmemory) {
  const std::string refusal = "-OOM command not allowed when used memory > 'maxmemory'.";
  given("SET k v");
  given("CONFIG SET maxmemory 1");
  EXPECT_EQ(eval("return redis.call('GET', 'k')"), R"("v")");
  EXPECT_EQ(eval("return redis.call('SET', 'k', 1)"), refusal);
  EXPECT_EQ(eval("redis.call('DEL', 'other') return redis.call('SET', 'k', 1)"), "OK");
  EXPECT_EQ(eval("#!lua\nreturn 1"), refusal);
  EXPECT_EQ(eval("#!lua flags=no-writes\nreturn 1"), "1");
  EXPECT_EQ(eval("#!lua flags=allow-oom\nreturn redis.call('SET', 'k', 1)"), "OK");
}

TEST_F(ScriptingTest, CallersPermissionsHoldInside) {
  given("ACL SETUSER reader on nopass +eval +get ~mine");
  given("AUTH reader x");
  EXPECT_EQ(eval("return {redis.acl_check_cmd('GET', 'mine'), redis.acl_check_cmd('GET', 'k')}"),
            "[1, nil]");
  check(R"(EVAL 'redis.call("GET", "k") return 1' 0)", "-ERR ACL failure in script: ...");
}

TEST_F(ScriptingTest, EachErrorIsCountedOnce) {
  eval("redis.call('SELECT', 99)");
  eval("return redis.error_reply('MINE x')");
  EXPECT_TRUE(info_has("errorstats", "errorstat_ERR:count=1\r"));
  EXPECT_TRUE(info_has("errorstats", "errorstat_MINE:count=1\r"));
  EXPECT_TRUE(info_has("commandstats", "failed_calls=2"));
}

TEST_F(ScriptingTest, CacheKnowsScriptsUntilAFlush) {
  EXPECT_EQ(answer("EVALSHA", kReturnOne, 0), "-NOSCRIPT No matching script. Please use EVAL.");
  eval("return 1");
  check("EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0", "1");
  EXPECT_EQ(answer("SCRIPT", "EXISTS", kReturnOne, "x"), "[1, 0]");
  given("SCRIPT FLUSH");
  EXPECT_EQ(answer("SCRIPT", "EXISTS", kReturnOne), "[0]");
}

TEST_F(ScriptingTest, CacheDropsTheLeastRecentlyUsedOf500ButNoneThatWasLoaded) {
  const auto sha1 = [&](const char* text) {
    return std::string(run("EVAL_RO", "return redis.sha1hex(ARGV[1])", 0, text).string());
  };
  const std::string used = sha1("return 2");
  const std::string unused = sha1("return 3");
  given("SCRIPT FLUSH");
  for (int i = 1; i <= 500; ++i) eval("return " + std::to_string(i));
  run("SCRIPT", "LOAD", "return 1");
  run("EVALSHA", used, 0);
  eval("return 501");
  EXPECT_EQ(answer("SCRIPT", "EXISTS", unused), "[1]");
  eval("return 502");
  EXPECT_EQ(answer("SCRIPT", "EXISTS", kReturnOne, used, unused), "[1, 1, 0]");
}

TEST_F(ScriptingTest, ScriptThatTakesTooMuchMemoryFailsAlone) {
  given("SET k v");
  given("CONFIG SET lua-memory-limit 2mb");
  EXPECT_EQ(eval("return #('x'):rep(5e5)"), "500000");
  EXPECT_TRUE(eval("local t = {} for i = 1, 1e9 do t[i] = i end").ends_with("not enough memory"));
  EXPECT_EQ(eval("return redis.call('GET', 'k')"), R"("v")");
}

TEST_F(ScriptingTest, ReplyTooLargeForLuaFailsTheCall) {
  given("SETRANGE big 3000000 x");
  given("CONFIG SET lua-memory-limit 2mb");
  EXPECT_TRUE(run("EVAL", "return #redis.call('GET', 'big')", 0).is_error());
  check("STRLEN big", "3000001");
}

TEST_F(ScriptingTest, BusyScriptCanBeKilled) {
  check("SCRIPT KILL", "-NOTBUSY No scripts in execution right now.");
  auto script = start_busy("EVAL", "while true do pcall(function() while true do end end) end");
  check("GET k",
        "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.");
  check("FUNCTION KILL", "-BUSY ...");
  check("SCRIPT KILL", "OK");
  EXPECT_TRUE(script.get().starts_with("-ERR Script killed by user with SCRIPT KILL..."));
  check("PING", "PONG");
}

TEST_F(ScriptingTest, ScriptThatHasWrittenEndsOnlyWithTheServer) {
  auto script = start_busy("EVAL", "redis.call('SET', 'k', 1) while true do end");
  check("SCRIPT KILL", "-UNKILLABLE ...");
  engine().close();
  EXPECT_TRUE(script.get().starts_with("-ERR Script killed"));
}

TEST_F(FunctionTest, FunctionsAreCalledByNameInAnyCase) {
  EXPECT_EQ(answer("FUNCTION", "LOAD", library("lib", "echo", "return {keys, args}")), R"("lib")");
  check("FCALL ECHO 1 a b", R"([["a"], ["b"]])");
  check("FCALL other 0", "-ERR Function not found");
  check("FCALL_RO echo 0", "-ERR Can not execute a script with write flag using *_ro command.");
  given("FUNCTION DELETE lib");
  check("FCALL echo 0", "-ERR Function not found");
}

TEST_F(FunctionTest, ListShowsFlagsAndFollowsThePattern) {
  run("FUNCTION", "LOAD", library("one", "f", "", "'allow-oom', 'no-writes'"));
  run("FUNCTION", "LOAD", library("two", "g", ""));
  check("FUNCTION LIST LIBRARYNAME O*",
        R"([["library_name", "one", "engine", "LUA", "functions", )"
        R"([["name", "f", "description", nil, "flags", [no-writes, allow-oom]]]]])");
}

TEST_F(FunctionTest, FailedLoadChangesNothing) {
  run("FUNCTION", "LOAD", library("one", "f", "return 1"));
  run("FUNCTION", "LOAD", library("two", "g", "return 2"));
  EXPECT_EQ(answer("FUNCTION", "LOAD", library("one", "h", "")),
            "-ERR Library 'one' already exists");
  EXPECT_EQ(answer("FUNCTION", "LOAD", "REPLACE", library("one", "G", "")),
            "-ERR Function G already exists");
  EXPECT_EQ(answer("FUNCTION", "LOAD", "REPLACE", "#!lua name=one\n"),
            "-ERR No functions registered");
  EXPECT_EQ(answer("FUNCTION", "LOAD", "REPLACE",
                   library("one", "h", "") + " redis.register_function('H', redis.log)"),
            "-ERR Error registering functions: ERR Function already exists in the library");
  check("FCALL f 0", "1");
  check("FCALL g 0", "2");
  check("FCALL h 0", "-ERR Function not found");
}

TEST_F(FunctionTest, BodyOfALibraryCanOnlyRegister) {
  EXPECT_EQ(answer("FUNCTION", "LOAD", "#!lua name=lib\nredis.call('PING')"),
            "-ERR Error registering functions: ERR user_function:2: Script attempted to access "
            "nonexistent global variable 'call'");
  run("FUNCTION", "LOAD",
      "#!lua name=lib\nlocal register = redis.register_function "
      "register('f', function() register('g', type) end)");
  EXPECT_EQ(answer("FCALL", "f", 0),
            "-ERR redis.register_function can only be called on FUNCTION LOAD command");
}

TEST_F(FunctionTest, RestoreFollowsItsPolicy) {
  run("FUNCTION", "LOAD", library("one", "f", "return 1"));
  const std::string payload(run("FUNCTION", "DUMP").string());
  run("FUNCTION", "LOAD", "REPLACE", library("one", "f", "return 9"));
  run("FUNCTION", "LOAD", library("two", "g", "return 2"));

  EXPECT_EQ(answer("FUNCTION", "RESTORE", payload), "-ERR Library one already exists");
  EXPECT_EQ(answer("FUNCTION", "RESTORE", payload + "x", "FLUSH"),
            "-ERR DUMP payload version or checksum are wrong");
  check("FCALL f 0", "9");
  EXPECT_EQ(answer("FUNCTION", "RESTORE", payload, "REPLACE"), "OK");
  check("FCALL f 0", "1");
  check("FCALL g 0", "2");
  EXPECT_EQ(answer("FUNCTION", "RESTORE", payload, "FLUSH"), "OK");
  check("FCALL g 0", "-ERR Function not found");
}

TEST_F(FunctionTest, OnlyFunctionFlushRemovesLibraries) {
  run("FUNCTION", "LOAD", library("one", "f", "return 1"));
  given("FLUSHALL");
  given("SCRIPT FLUSH");
  check("FCALL f 0", "1");
  given("FUNCTION FLUSH");
  check("FUNCTION LIST", "[]");
}

TEST_F(FunctionTest, BusyFunctionIsShownAndCanBeKilled) {
  run("FUNCTION", "LOAD", library("lib", "spin", "while true do end"));
  auto function = start_busy("FCALL", "spin");
  check("FUNCTION STATS",
        R"(["running_script", ["name", "spin", "command", ["FCALL", "spin", "0"], ...)");
  check("SCRIPT KILL", "-BUSY Redis is busy running a script. You can only call FUNCTION KILL...");
  check("FUNCTION KILL", "OK");
  EXPECT_TRUE(function.get().starts_with("-ERR Script killed by user"));
}

}  // namespace
}  // namespace inlay::test
