
#include "protocol/sha1.hpp"
#include "tests/lua/interpreter_fixture.hpp"

namespace inlay::lua {
namespace {

using LibraryTest = InterpreterTest;

TEST(Sha1Test, MatchesThePublishedVectors) {
  EXPECT_EQ(detail::Sha1::of("").view(), "da39a3ee5e6b4b0d3255bfef95601890afd80709");
  EXPECT_EQ(detail::Sha1::of("abc").view(), "a9993e364706816aba3e25717850c26c9cd0d89d");
  EXPECT_EQ(detail::Sha1::of("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq").view(),
            "84983e441c3bd26ebaae4aa1f95129e5e54670f1");
  EXPECT_EQ(detail::Sha1::of(std::string(1'000'000, 'a')).view(),
            "34aa973cd4c4daa4f61eeb2bdbad27316534016f");
}

TEST_F(LibraryTest, PatternsMatchAsInLua) {
  check_values({
      {"('key=value'):match('^(%w+)=(%w+)$')", "key,value"},
      {"('  a b  '):match('^%s*(.-)%s*$')", "a b"},
      {"('abcabd'):find('(a(b))()d')", "4,6,ab,b,6"},
      {"('aaab'):match('(a*)(a)(a?)b')", "aa,a,"},
      {"('f(a(b)c)d'):match('%b()')", "(a(b)c)"},
      {"('THE (quick) fox'):find('%f[%a]%a+', 5)", "6,10"},
      {"('xyzxyz'):match('(.+)%1')", "xyz"},
      {"('a]-b'):match('[]-]+'), ('a1'):match('[^%a]'), ('m'):match('[a-z]')", "]-,1,m"},
      {"('a.b'):find('.', 1, true), ('abc'):find('c', -1), ('abc'):find('', 9)", "2,3,4,3"},
      {"('abc'):find('^b'), ('a$b'):match('a$b')", "nil,a$b"},
      {"('xxab'):find('a*b'), ('xxb'):find('(a?)b'), ('xxb'):find('a-b')", "3,3,3,3"},
      {"('xaxab'):find('(a)b'), ('xx12'):find('%d+'), ('xx'):find('[^x]')", "4,3,nil"},
  });
}

TEST_F(LibraryTest, MalformedPatternsAreErrors) {
  check_values({{"('a'):find('[a')", "malformed pattern (missing ']')"},
                {"('a'):find('%')", "malformed pattern (ends with '%')"},
                {"('a'):find('(a')", "unfinished capture"},
                {"('a'):match('a)')", "invalid pattern capture"},
                {"('a'):find('%1')", "invalid capture index"},
                {"('a'):find('%b(')", "unbalanced pattern"},
                {"('a'):find(('()'):rep(33))", "too many captures"},
                {"(('a'):rep(10001)):find(('a?'):rep(10001))", "pattern too complex"}});
}

TEST_F(LibraryTest, GsubAndGmatchVisitEveryMatch) {
  check_values({
      {"('abc'):gsub('', '-')", "-a-b-c-,4"},
      {"('abc'):gsub('%w*', 'x')", "xx,2"},
      {"('aaa'):gsub('^a', 'b')", "baa,1"},
      {"('a b c'):gsub('(%w) ', '%1%0%%', 1)", "aa %b c,1"},
      {"('a b'):gsub('%w', {a = 1, b = false})", "1 b,2"},
      {"('a b'):gsub('%w', function(c) return (c:gsub('.', '%0%0')) end)", "aa bb,2"},
      {"('a'):gsub('a', {a = {}})", "invalid replacement value (a table)"},
      {"(function(f) return f(), f(), (f()) end)(('a,b'):gmatch('[^,]+'))", "a,b,nil"},
      {"('ab'):rep(3), ('ab'):rep(-1), #(''):rep(2^31 - 1)", "ababab,,0"},
  });
}

TEST_F(LibraryTest, TablesAreEditedAndUnpacked) {
  EXPECT_EQ(eval("local t = {3, 1} table.insert(t, 2) table.insert(t, 1, 9) "
                 "local second = table.remove(t, 2) table.sort(t) return {second, unpack(t)}"),
            "*4 :3 :1 :2 :9");
  // A long table of plain values is sorted without Lua's own sort, which a comparator brings back.
  for (const std::string element : {"math.random(-99, 99) / 3", "math.random(-1, 1) * 0",
                                    "string.char(math.random(0, 255), 0):rep(math.random(0, 2))"}) {
    EXPECT_EQ(eval("local t, u = {}, {} for i = 1, 1500 do t[i] = " + element +
                   " u[i] = t[i] end "
                   "table.sort(t) table.sort(u, function(a, b) return a < b end) "
                   "return table.concat(t, ',') == table.concat(u, ',')"),
              ":1")
        << element;
  }
  EXPECT_EQ(eval("local t = {} for i = 1, 2000 do t[i] = i * 7 % 2000 end table.sort(t) "
                 "return table.foreachi(t, function(i, v) if v ~= i - 1 then return i end end)"),
            "$-1");
  check_values({{"unpack({1, 2}, 0, 1)", "nil,1"},
                {"unpack({}, -2^31, 2^31 - 1)", "too many results to unpack"}});
}

TEST_F(LibraryTest, CoroutinesPassValuesBothWays) {
  EXPECT_EQ(eval("local co = coroutine.create(function(a) return coroutine.yield(a + 1) * 2 end) "
                 "local _, x = coroutine.resume(co, 1) local _, y = coroutine.resume(co, 5) "
                 "return {x, y, {ok = select(2, coroutine.resume(co))}}"),
            "*3 :2 :10 +cannot resume dead coroutine");
}

TEST_F(LibraryTest, SeededRandomNumbersAreThoseOfRedis) {
  check_values({{"math.randomseed(10), math.random(), math.random(100), math.random(5, 1e6)",
                 "nil,0.87885112309775,80,480830"},
                {"math.random(0)", "bad argument #1 to 'random' (interval is empty)"}});
}

TEST_F(LibraryTest, RedisHelpersBuildReplies) {
  check_values({{"redis.error_reply('x').err, redis.error_reply('-MY x\\r\\n').err", "ERR x,MY x"},
                {"redis.status_reply('fine').ok", "fine"},
                {"redis.status_reply(1).err", "ERR wrong number or type of arguments"},
                {"redis.REDIS_VERSION, bit.tohex(redis.REDIS_VERSION_NUM)", "8.4.0,00080400"},
                {"redis.log(redis.LOG_WARNING, 'a', {}, 2)", ""}});
  EXPECT_EQ(logged_, "a 2");
}

TEST_F(LibraryTest, OneRunLogsABoundedNumberOfLines) {
  eval("for i = 1, 10000 do redis.log(redis.LOG_NOTICE, i) end");
  EXPECT_EQ(logged_, "10000");
  eval("for i = 1, 10002 do redis.log(redis.LOG_NOTICE, i) end");
  EXPECT_EQ(logged_, "A script has logged too much; the rest is left out");
}

TEST_F(LibraryTest, JsonIsWrittenAsCjsonWritesIt) {
  check_values({
      {"cjson.encode{1, 0.1, 2^53, true, cjson.null, {}, {a = {1}}}",
       R"([1,0.1,9.007199254741e+15,true,null,{},{"a":[1]}])"},
      {R"(cjson.encode('/"\\\0\n\127'))", R"("\/\"\\\u0000\n\u007f")"},
      {"cjson.encode{[1] = 1, [3] = 3}, cjson.encode{[1.5] = 1}", R"([1,null,3],{"1.5":1})"},
      {"cjson.encode{[30] = 1}", "Cannot serialise table: excessively sparse array"},
      {"cjson.encode_sparse_array(true), cjson.encode{[30] = 1}", R"(true,{"30":1})"},
      {"cjson.encode(0/0)", "Cannot serialise number: must not be NaN or Inf"},
      {"cjson.encode{[true] = 1}",
       "Cannot serialise boolean: table key must be a number or string"},
      {"cjson.new().encode_max_depth(1), cjson.encode{{1}}", "1,[[1]]"},
      {"cjson.decode_array_with_array_mt(true), cjson.encode(cjson.decode('[]'))", "true,[]"},
  });
}

TEST_F(LibraryTest, JsonIsReadAsCjsonReadsIt) {
  check_values({
      {R"(cjson.encode(cjson.decode(' [1e2, {"a": [null, false]}, "x"] ')))",
       R"([100,{"a":[null,false]},"x"])"},
      {R"(hex(cjson.decode([["\u0000\u00e9\ud83d\ude00\t"]])))", "00c3a9f09f988009"},
      {"cjson.decode('0x10'), cjson.decode('-Infinity')", "16,-inf"},
      {"cjson.decode('1e999'), cjson.decode('-0.1'), cjson.decode('1e-999')", "inf,-0.1,0"},
      {"cjson.decode('[1,]')", "Expected value but found T_ARR_END at character 4"},
      {"cjson.decode('{1:1}')", "Expected object key string but found T_NUMBER at character 2"},
      {"cjson.decode('1 1')", "Expected the end but found T_NUMBER at character 3"},
      {R"(cjson.decode([["\ud800"]]))",
       "Expected value but found invalid unicode escape code at character 2"},
  });
}

TEST_F(LibraryTest, MessagePackUsesTheNarrowestForms) {
  check_values({
      {"hex(cmsgpack.pack(127, 128, 256, 65536, 2^32))",
       "7fcc80cd0100ce00010000cf0000000100000000"},
      {"hex(cmsgpack.pack(-32, -33, -128, -129, -32769))", "e0d0dfd080d1ff7fd2ffff7fff"},
      {"hex(cmsgpack.pack(1.5, 0.1))", "ca3fc00000cb3fb999999999999a"},
      {"hex(cmsgpack.pack(nil, true, {}, {'a'}, {[2] = 1}))", "c0c39091a161810201"},
      {"hex(cmsgpack.pack(('x'):rep(32)):sub(1, 2))", "d920"},
      {R"(cmsgpack.unpack_one('\1\2'), cmsgpack.unpack_limit('\1\2\3', 5, 1))", "1,-1,2,3"},
      {R"(cmsgpack.unpack('\221\255\255\255\255\1'))", "Missing bytes in input."},
      {R"(cmsgpack.unpack('\193'))", "Bad data format in input."},
  });
}

TEST_F(LibraryTest, RandomValuesSurviveJsonAndMessagePack) {
  EXPECT_EQ(eval(R"(
    local function make(depth)
      local kind = math.random(depth == 0 and 3 or 5)
      if kind == 1 then return math.random(-9, 9) * 2 ^ math.random(-3, 40) end
      if kind == 2 then return string.char(math.random(0, 255)):rep(math.random(0, 300)) end
      if kind == 3 then return math.random(2) == 1 end
      local t = {}
      for i = 1, math.random(0, 18) do t[kind == 4 and i or 'k' .. i] = make(depth - 1) end
      return t
    end
    local function same(a, b)
      if type(a) ~= 'table' or type(b) ~= 'table' then return a == b end
      for k, v in pairs(a) do if not same(v, b[k]) then return false end end
      for k in pairs(b) do if a[k] == nil then return false end end
      return true
    end
    for seed = 1, 100 do
      math.randomseed(seed)
      local value = make(2)
      if not same(value, cjson.decode(cjson.encode(value))) then return {'json', seed} end
      if not same(value, cmsgpack.unpack(cmsgpack.pack(value))) then return {'msgpack', seed} end
    end
    return 0)"),
            ":0");
}

TEST_F(LibraryTest, StructPacksAndUnpacksRecords) {
  check_values({
      {"hex(struct.pack('>bHI3<i2xsc2', -1, 2, 3, -2, 'a', 'bcd'))", "ff0002000003feff0061006263"},
      {"struct.unpack('dLc0', struct.pack('dLc0', 1.5, 2, 'ab'))", "1.5,ab,19"},
      {R"(struct.unpack('>hs', 'x\255\254ab\0', 2))", "-2,ab,7"},
      {"struct.size('bd'), struct.size('!bd'), struct.size('!4bd')", "9,16,12"},
      {"struct.unpack('i', 'a')", "bad argument #2 to 'unpack' (data string too short)"},
      {R"(struct.unpack('bc0', '\255a'))", "bad argument #2 to 'unpack' (data string too short)"},
      {"struct.unpack('dc0', struct.pack('d', 1e30))", ",9"},
      {"struct.pack('i99999999999', 1)", "integral size overflow"},
  });
}

TEST_F(LibraryTest, BitOperationsWrapAt32Bits) {
  check_values(
      {{"bit.tobit(2^32 + 1), bit.bnot(0), bit.band(7, 6, 12), bit.bxor(1, 3)", "1,-1,4,2"},
       {"bit.lshift(1, 33), bit.rshift(-8, 28), bit.arshift(-8, 1)", "2,15,-4"},
       {"bit.ror(1, 1), bit.bswap(1)", "-2147483648,16777216"},
       {"bit.tohex(255, -2), bit.tohex(65535, -2^31)", "FF,0000FFFF"}});
}

}  // namespace
}  // namespace inlay::lua
