
#include <clocale>
#include <stdexcept>

#include "tests/lua/interpreter_fixture.hpp"

namespace inlay::lua {
namespace {

using SandboxTest = InterpreterTest;
using ConversionTest = InterpreterTest;

constexpr std::string_view kReadOnly = "Attempt to modify a readonly table";
constexpr std::string_view kKilled = "-ERR Script killed by user with SCRIPT KILL...";
constexpr std::string_view kNoMemory = "-ERR Error running script test, not enough memory";

TEST_F(SandboxTest, GlobalsAreExactlyTheSafeOnes) {
  EXPECT_EQ(
      eval("local t = {} for name in pairs(_G) do t[#t + 1] = name end table.sort(t) "
           "return {ok = table.concat(t, ' ')}"),
      "+ARGV KEYS _G _VERSION assert bit cjson cmsgpack collectgarbage coroutine error gcinfo "
      "getmetatable ipairs load loadstring math next os pairs pcall rawequal rawget rawset redis "
      "select server setmetatable string struct table tonumber tostring type unpack xpcall");
  check_values({{"next(os), next(os, 'clock')", "clock,nil"},
                {"io", "Script attempted to access nonexistent global variable 'io'"}});
}

TEST_F(SandboxTest, SharedTablesCannotBeChangedByAnyRoute) {
  for (const char* attempt :
       {"x = 1", "redis = 1", "redis.call = 1", "_G._G.x = 1", "rawset(_G, 'x', 1)",
        "rawset(string, 'rep', 1)", "table.insert(math, 1)", "setmetatable(_G, nil)",
        "getmetatable(_G).__index.x = 1", "getmetatable('').__index = 1",
        "getmetatable('').__index.rep = 1", "rawset(getmetatable(''), 1, 1)",
        "select(2, pairs(cjson)).encode = 1", "rawget(_G, 'bit').bor = 1",
        "table.foreach(_G, function(k, v) if k == 'os' then v.x = 1 end end)",
        "loadstring('x = 1')()", "coroutine.wrap(function() x = 1 end)()",
        "cjson.decode_array_with_array_mt(true) getmetatable(cjson.decode('[]')).x = 1"}) {
    EXPECT_TRUE(eval(attempt).ends_with(kReadOnly)) << attempt << ": " << eval(attempt);
  }
}

TEST_F(SandboxTest, BytecodeIsNotLoaded) {
  EXPECT_EQ(eval("return loadstring(string.dump(function() end)) == nil"), ":1");
  EXPECT_EQ(eval("\x1bLuaQ"),
            "-ERR Error compiling script (new function): user_script:1: unexpected symbol near "
            "'char(27)'");
}

TEST_F(SandboxTest, LoadJoinsThePiecesOfAText) {
  check_values({
      {"load(('return 4 + 3'):gmatch('.'))()", "7"},
      {"load(('return ['):gmatch('.+'))", "nil,(load):1: unexpected symbol near '['"},
      {"load(('?'):gmatch('.'), '=name')", "nil,name:1: unexpected symbol near '?'"},
      {"load(function() error('no more', 0) end)", "nil,no more"},
      {"load(function() return {} end)", "nil,user_script:1: reader function must return a string"},
      {"load(string.dump(all):gmatch('.+')) == nil", "true"},
      {"load('return 1')", "bad argument #1 to 'load' (function expected, got string)"},
  });
  EXPECT_TRUE(eval("load(('x = 1'):gmatch('.+'))()").ends_with(kReadOnly));
}

TEST_F(SandboxTest, LoadStopsAReaderThatNeverEnds) {
  limits_.memory = 512 << 20;
  EXPECT_EQ(
      eval("local s = (' '):rep(2^24) return {ok = select(2, load(function() return s end))}"),
      "+source is larger than 64 MB");
  polls_left_ = 3;
  EXPECT_EQ(eval("load(os.clock) return 1"), "-ERR Script killed by user with SCRIPT KILL...");
}

TEST_F(SandboxTest, OpeningBracketsInsideLongBracketsAreText) {
  EXPECT_EQ(eval("--[[ a [[ b ]] return {ok = [[c [[ ]=] ]==]]}"), "+c [[ ]=] ]==");
  EXPECT_EQ(eval("-- [[ it's\nreturn {ok = '\\'[[' .. [=[ [[]] ]=] .. [[[[]] .. \"]]\"}"),
            "+'[[ [[]] [[]]");
  EXPECT_EQ(eval("return loadstring('return #[[\\n[[]]')()"), ":2");
  EXPECT_EQ(eval("return [[ [[\n"),
            "-ERR Error compiling script (new function): user_script:2: unfinished long string "
            "near '<eof>'");
}

TEST_F(SandboxTest, LibrariesShowNoMetatableAndServerIsRedis) {
  check_values({{"getmetatable(string), getmetatable({}), server == redis", "nil,nil,true"},
                {"getmetatable(setmetatable({}, {__metatable = false}))", "false"}});
}

TEST_F(SandboxTest, CollectorAndProtocolSettingsLastForOneRun) {
  const char* probe =
      "return {collectgarbage('setpause', 200), collectgarbage('setstepmul', 200), true}";
  const std::string before = eval(probe);
  eval("collectgarbage('setpause', 9) collectgarbage('setstepmul', 9) redis.setresp(3)");
  client_protocol_ = detail::Protocol::resp3;
  EXPECT_EQ(eval(probe), before);
}

TEST_F(SandboxTest, JsonSettingsAndTheRandomSeedCarryOver) {
  const std::string second = eval("math.randomseed(1) math.random() return math.random(1e9)");
  eval("cjson.encode_number_precision(3) math.randomseed(1) math.random()");
  EXPECT_EQ(eval("return math.random(1e9)"), second);
  EXPECT_EQ(eval("return {ok = cjson.encode(math.pi)}"), "+3.14");
}

TEST_F(SandboxTest, ChangesToTheArgumentsDoNotReachTheNextScript) {
  const char* probe = "return {cjson.encode(ARGV), getmetatable(ARGV)}";
  for (const char* change : {"ARGV.x = 1", "ARGV[1] = nil ARGV[0] = 1", "ARGV[3] = 1",
                             "setmetatable(ARGV, {})", "table.remove(ARGV)", ""}) {
    eval(change, {"a", "b"});
    EXPECT_EQ(eval(probe, {"c", "d"}), R"(*1 $9 ["c","d"])") << change;
  }
  EXPECT_EQ(eval(probe, {"e"}), R"(*1 $5 ["e"])");
}

TEST_F(SandboxTest, StoppedCollectorRunsAgainForTheNextScript) {
  eval("collectgarbage('stop')");
  eval("for i = 1, 50000 do local t = {} end");
  EXPECT_LT(interpreter_.memory_used(), 500'000U);
}

TEST_F(SandboxTest, EveryEndlessScriptCanBeStopped) {
  const std::string huge = "local t = {" + [] {
    std::string fields = "1, 2, 3, 4";
    for (int bit = 0; bit < 28; ++bit) fields += ", [" + std::to_string(5 << bit) + "] = 1";
    return fields;
  }() + "} ";
  const std::string fork =
      "local function fork(n) "
      "  if n < 40 then coroutine.wrap(fork)(n + 1) coroutine.wrap(fork)(n + 1) end end ";
  for (const std::string& script : std::initializer_list<std::string>{
           "while true do end", "while true do pcall(function() while true do end end) end",
           "local function spin() while true do end end while true do xpcall(spin, spin) end",
           "xpcall(error, function() while true do end end)",
           "while true do coroutine.resume(coroutine.create(function() while 1 do end end)) end",
           fork + "fork(1)", "return (('a'):rep(60)):find(('a*'):rep(30) .. 'b')",
           "return (('('):rep(1e6)):gsub('%b()', '')", "table.insert({}, -2^31 + 1, 1)",
           huge + "table.remove(t, 1)", huge + "table.foreachi(t, redis.debug)",
           huge + "table.sort(t, rawequal)", "loadstring('local a return a' .. (' or a'):rep(1e6))",
           "local t = {} for i = 1, 100 do t = {t, t} end return t",
           "local t = {} for i = 1, 100 do t = {t, t} end return cjson.encode(t)",
           "local t = {} for i = 1, 9 do t[i] = t end return cmsgpack.pack(t)"}) {
    polls_left_ = 8;
    EXPECT_EQ(eval(script), kKilled) << script;
  }
  polls_left_ = 1000;
  EXPECT_EQ(eval("for i = 1, 10000 do end return 1"), ":1");
}

TEST_F(SandboxTest, MemoryIsCappedAndComesBack) {
  limits_.memory = 4 << 20;
  EXPECT_EQ(eval("return #('x'):rep(1e6)"), ":1000000");
  EXPECT_EQ(eval("local s = 'x' while true do s = s .. s end"), kNoMemory);
  EXPECT_EQ(eval("local t = {} while true do t = {t} end"), kNoMemory);
  EXPECT_EQ(eval("return ('x'):rep(2^31 - 1)"), "-ERR not enough memory");
  EXPECT_EQ(eval("while true do KEYS.x = {KEYS.x} end"), kNoMemory);
  EXPECT_LT(interpreter_.memory_used(), 200'000U);
}

TEST_F(SandboxTest, GarbageDoesNotCountAgainstTheCap) {
  limits_.memory = 4 << 20;
  EXPECT_EQ(eval("collectgarbage('stop') local kept = {} "
                 "for i = 1, 28 do kept[i] = ('x'):rep(1e5) .. i end "
                 "for i = 1, 200 do local garbage = kept[1] .. i end return #kept"),
            ":28");
}

TEST_F(SandboxTest, RunningOutOfMemoryAnywhereLeavesTheInterpreterWorking) {
  const char* script =
      "local many = {} for i = 1, 200 do many[i] = i end "
      "local co = coroutine.wrap(function(...) coroutine.yield(select('#', ...)) end) "
      "local t = cjson.decode(cjson.encode({a = {co(unpack(many))}, b = ('xy'):rep(300)})) "
      "t = cmsgpack.unpack(cmsgpack.pack(t)) "
      "return {t.a[1], #t.b:gsub('x', '%0%0'), redis.call('ping'), loadstring('return 1')()}";
  int failures = 0;
  std::string reply;
  for (std::size_t room = 0; !reply.starts_with('*'); room += 64, ++failures) {
    limits_.memory = 64 << 20;
    ASSERT_EQ(eval("collectgarbage() return 1"), ":1");
    limits_.memory = interpreter_.memory_used() + room;
    reply = eval(script);
    ASSERT_LT(room, 1U << 20) << reply;
  }
  EXPECT_EQ(reply, "*4 :200 :900 +OK :1");
  EXPECT_GT(failures, 50);
}

TEST_F(SandboxTest, CoroutineWhoseStackCannotGrowFailsItsResumer) {
  limits_.memory = 2 << 20;
  EXPECT_EQ(eval("local kept = {} for i = 1, 100 do "
                 "  kept[i] = coroutine.create(function(...) coroutine.yield() end) end "
                 "for i = 1, 100 do coroutine.resume(kept[i], unpack(kept, 1, 7000)) end"),
            "-ERR not enough memory");
  EXPECT_EQ(eval("return coroutine.wrap(function(n) return n end)(5)"), ":5");
}

TEST_F(SandboxTest, ScriptsRunInTheCLocaleAndGiveTheThreadsOwnBack) {
  const locale_t own = newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  ASSERT_NE(own, nullptr);
  const locale_t original = uselocale(own);
  std::size_t longest_character = 0;
  answer_ = [&](ReplyWriter& reply) {
    longest_character = MB_CUR_MAX;
    reply.ok();
  };
  eval("redis.call('ping')");
  EXPECT_EQ(longest_character, 1U);
  EXPECT_EQ(uselocale(original), own);
  freelocale(own);
}

TEST_F(SandboxTest, ExceptionFromTheHostBecomesALuaError) {
  answer_ = [](ReplyWriter& /*reply*/) { throw std::bad_alloc(); };
  check_values({{"pcall(redis.call, 'ping')", "false,not enough memory"}});
}

TEST_F(SandboxTest, ExceptionFromTheWriterReachesTheCaller) {
  detail::RespWriter writer;
  writer.set_reply_limit(10);
  const Function function = interpreter_.compile("return {{1, 2, 3}}", std::chrono::minutes(1));
  EXPECT_THROW(interpreter_.run(function, {}, writer), detail::ReplyTooLarge);
  EXPECT_EQ(eval("return 1"), ":1");
}

TEST_F(SandboxTest, LibraryThatDoesNotFinishLoadingTimesOut) {
  Interpreter functions(*this, Dialect::functions, "8.4.0");
  try {
    functions.load_library("while true do end", std::chrono::milliseconds(0));
    FAIL();
  } catch (const ScriptError& error) {
    EXPECT_TRUE(std::string_view(error.what()).ends_with("ERR FUNCTION LOAD timeout"));
  }
}

TEST_F(ConversionTest, ResultsBecomeReplies) {
  EXPECT_EQ(eval("return {7.9, -7.9, 'a', true, false, type, nil, 5}"),
            "*6 :7 :-7 $1 a :1 $-1 $-1");
  EXPECT_EQ(eval("return {1e30, 0/0}"), "*2 :-9223372036854775808 :-9223372036854775808");
  EXPECT_EQ(eval(R"(return {{ok = 'a\nb'}, {err = 'X y\0z'}, {ok = 1}})"), "*3 +a b -X y *0");
  EXPECT_EQ(eval("return setmetatable({}, {__index = error})"), "*0");
}

TEST_F(ConversionTest, TaggedTablesFollowTheClientsProtocol) {
  const char* script =
      "redis.setresp(3) return {{map = {[{1}] = {set = {a = 1}}}}, {double = 1.5}, false, "
      "{big_number = '12'}, {verbatim_string = {format = 'md', string = 'x'}}}";
  EXPECT_EQ(eval(script), "*5 *2 *1 :1 *1 $1 a $3 1.5 :0 $2 12 $1 x");
  client_protocol_ = detail::Protocol::resp3;
  EXPECT_EQ(eval(script), "*5 %1 *1 :1 ~1 $1 a ,1.5 #f (12 =5 md :x");
}

TEST_F(ConversionTest, NestingStopsAtTheLimit) {
  limits_.nesting = 3;
  EXPECT_EQ(eval("return {{{1}}}"), "*1 *1 *1 :1");
  EXPECT_EQ(eval("return {{{{1}}}, 2}"), "*2 *1 *1 -ERR reached lua stack limit :2");
  check_values(
      {{"cjson.encode(cjson.decode('[[[1]]]'))", "[[[1]]]"},
       {"cjson.encode{{{{1}}}}", "Cannot serialise, excessive nesting (4)"},
       {"cjson.decode('[[[[1]]]]')", "Found too many nested data structures (4) at character 4"},
       {"cmsgpack.unpack(cmsgpack.pack{{{1}}})[1][1][1]", "1"},
       {"cmsgpack.unpack(cmsgpack.pack{{{{1}}}})",
        "stack overflow (in function mp_decode_to_lua_array)"}});
}

TEST_F(ConversionTest, RepliesBecomeValuesByTheScriptsProtocol) {
  answer_ = [](ReplyWriter& reply) {
    reply.array(6);
    reply.map(1);
    reply.bulk("k");
    reply.real(0.5);
    reply.set(1);
    reply.bulk("m");
    reply.verbatim("v");
    reply.boolean(true);
    reply.null();
    reply.status("fine");
  };
  check_values(
      {{"cjson.encode(redis.call('x'))", R"([["k","0.5"],["m"],"v",1,false,{"ok":"fine"}])"},
       {"redis.setresp(3), cjson.encode(redis.call('x'))",
        R"(nil,[{"map":{"k":{"double":0.5}}},{"set":{"m":true}},)"
        R"({"verbatim_string":{"string":"v","format":"txt"}},true,null,{"ok":"fine"}])"}});
}

TEST_F(ConversionTest, NumbersReachCommandsWithAllTheirDigits) {
  eval("redis.call('x', 7365503675547648, 2e8, 0.1, 1/3, 1e21, -1/(1/0))");
  EXPECT_EQ(last_command_, (std::vector<std::string>{"x", "7365503675547648", "200000000", "0.1",
                                                     "0.3333333333333333", "1e+21", "0"}));
}

TEST_F(ConversionTest, ErrorsOfCommandsAreRaisedOrReturned) {
  answer_ = [](ReplyWriter& reply) { reply.error("WRONG thing"); };
  EXPECT_EQ(eval("redis.call('x') return 1"), "-WRONG thing");
  check_values({{"redis.pcall('x').err", "WRONG thing"},
                {"pcall(redis.call, 'x')", "false,WRONG thing"},
                {"xpcall(function() redis.call('x') end, type)", "false,table"}});
}

TEST_F(ConversionTest, AnyRaisedValueBecomesAnErrorReply) {
  EXPECT_EQ(eval("\n\nerror('x')"), "-ERR user_script:3: x");
  EXPECT_EQ(eval("error{err = 'MY x'}"), "-MY x");
  EXPECT_EQ(eval("error{}"), "-ERR unknown error");
  EXPECT_EQ(eval("error()"), "-ERR nil");
  EXPECT_EQ(eval(R"(error('a\r\n+OK', 0))"), "-ERR a  +OK");
}

}  // namespace
}  // namespace inlay::lua
