#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class JsonTest : public CommandTest {
 protected:
  void set(std::string_view text) { ASSERT_EQ(run("JSON.SET", "d", "$", text).to_string(), "OK"); }
  // The reply's text, an error's too.
  template <class... ArgList>
  std::string text(const ArgList&... args) {
    return std::string(run(args...).string());
  }
  std::string document() { return text("JSON.GET", "d"); }
  std::string reprinted(std::string_view json) {
    const Reply reply = run("JSON.SET", "d", "$", json);
    return reply.is_error() ? std::string(reply.string()) : document();
  }
  static std::string nested(std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  }
};

TEST_F(JsonTest, NumbersKeepTheirKindAndPrintAsInRedis) {
  EXPECT_EQ(reprinted("[0, -1, 1.0, 1e2, -0, 0.1, 1.5e-5, 1e-6, 1e15, 1e16, 1.25E+300, 1e-400]"),
            "[0,-1,1.0,100.0,-0.0,0.1,0.000015,1e-6,1000000000000000.0,1e16,1.25e300,0.0]");
  EXPECT_EQ(reprinted("[-9223372036854775808,18446744073709551615,18446744073709551616,5e-324]"),
            "[-9223372036854775808,18446744073709551615,1.8446744073709552e19,5e-324]");
}

TEST_F(JsonTest, StringsAreEscapedOnlyWhereTheyMustBe) {
  EXPECT_EQ(reprinted(R"("\u00e9\/\ud83d\ude00 \"\\\b\f\n\r\t\u0000\u001F")"),
            R"("é/😀 \"\\\b\f\n\r\t\u0000\u001f")");
}

TEST_F(JsonTest, OfTwoMembersWithOneNameTheLaterValueStays) {
  EXPECT_EQ(reprinted(R"({"a":[1],"b":2,"a":3})"), R"({"a":3,"b":2})");
}

TEST_F(JsonTest, BadTextIsRefusedWithItsPlace) {
  EXPECT_EQ(reprinted("hello"), "expected value at line 1 column 1");
  EXPECT_EQ(reprinted(""), "EOF while parsing a value at line 1 column 0");
  EXPECT_EQ(reprinted("{a:1}"), "key must be a string at line 1 column 2");
  EXPECT_EQ(reprinted("[1,\n 2 3]"), "expected `,` or `]` at line 2 column 4");
  EXPECT_EQ(reprinted("{\"a\":1"), "EOF while parsing an object at line 1 column 6");
  EXPECT_EQ(reprinted(std::string("1\0", 2)), "trailing characters at line 1 column 2");
  for (const char* bad : {"[1,]", "01", "1.", "NaN", "1e999", "1.8e308", "\"\xff\"", "\"\xe2\x82",
                          R"("\udc00")", R"("\ud800")", R"("\x")", "\"\n\"", "tru", "'a'"}) {
    EXPECT_TRUE(run("JSON.SET", "d", "$", bad).is_error()) << bad;
  }
  check("EXISTS d", "0");
}

TEST_F(JsonTest, SetReplacesMatchesOrAddsAMember) {
  check("JSON.SET d $.a 1", "-ERR new objects must be created at the root");
  check("JSON.SET d $ 1 XX", "nil");
  set(R"({"a":1,"in":{"a":2},"list":[0]})");
  check("JSON.SET d $ 1 NX", "nil");
  check("JSON.SET d $..a 3", "OK");
  check("JSON.SET d $.a 4 NX", "nil");
  check("JSON.SET d $.b 4 XX", "nil");
  check("JSON.SET d in.b 4 NX", "OK");
  check("JSON.SET d $.list[-1] true", "OK");
  check("JSON.SET d $.x.y 1", "nil");
  check("JSON.SET d $.a.y 1", "nil");
  check("JSON.SET d $.list[1] 1", "-ERR index out of bounds");
  check("JSON.SET d $..x 1", "-ERR wrong static path");
  check("JSON.SET d $ 1 NX XX", "-ERR syntax error");
  check(R"(JSON.SET d "$.\xff" 1)", "-invalid unicode code point...");
  EXPECT_EQ(document(), R"({"a":3,"in":{"a":3,"b":4},"list":[true]})");
}

TEST_F(JsonTest, SettingTheRootKeepsTheDeadline) {
  set("1");
  given("PEXPIRE d 100");
  set("2");
  check("PTTL d", "100");
  check("TYPE d", "ReJSON-RL");
}

TEST_F(JsonTest, FphaRoundsArraysOfNumbers) {
  check(R"(JSON.SET d $ '[[1,4e3,2049],[1,"a"],1]' FPHA fp16)", "OK");
  EXPECT_EQ(document(), R"([[1.0,4000.0,2048.0],[1,"a"],1])");
  check("JSON.SET d $ [1.1,16777217] FPHA FP32", "OK");
  EXPECT_EQ(document(), "[1.1,16777216.0]");
  check("JSON.SET d $ [65520] FPHA FP16", "-value out of range for FP16");
}

TEST_F(JsonTest, GetShapesItsReplyByThePaths) {
  check("JSON.GET d $", "nil");
  set(R"({"a":2,"in":{"a":[],"b":null}})");
  EXPECT_EQ(text("JSON.GET", "d", "$..a"), "[2,[]]");
  EXPECT_EQ(text("JSON.GET", "d", "..a"), "2");
  EXPECT_EQ(text("JSON.GET", "d", "$.x"), "[]");
  EXPECT_EQ(text("JSON.GET", "d", "x"), "ERR Path does not exist");
  EXPECT_EQ(text("JSON.GET", "d", "a", "in.b", "a"), R"({"a":2,"in.b":null})");
  EXPECT_EQ(text("JSON.GET", "d", "a", "$['x']"), R"({"a":[2],"$['x']":[]})");
  EXPECT_EQ(text("JSON.GET", "d", "INDENT", "-", "NEWLINE", "|", "SPACE", "_", "NOESCAPE", "$.in"),
            R"([|-{|--"a":_[],|--"b":_null|-}|])");
}

TEST_F(JsonTest, AKeyOfAnotherTypeIsRefusedOrPassedOver) {
  given("SET s 1");
  set("[5]");
  check("JSON.GET s", "-Existing key has wrong Redis type");
  check("JSON.SET s $ 1", "-Existing key has wrong Redis type");
  check("JSON.MGET s d none $[0]", R"([nil, "[5]", nil])");
  check("JSON.MGET d .x", "[nil]");
  check("GET d", "-WRONGTYPE...");
}

TEST_F(JsonTest, MsetMakesEveryAssignmentOrNone) {
  set("{}");
  check("JSON.MSET d $.a 1 e $ [] d $.b 2", "OK");
  check("JSON.MSET d $.a 9 e $ bad", "-expected value...");
  check("JSON.MSET d $.a 9 none $.a 1", "-ERR new objects must be created at the root");
  check("JSON.MSET d $.a 9 d $.x.y 1", "-ERR Path does not exist");
  check("JSON.MSET d $.a 9 e $[0] 1", "-ERR index out of bounds");
  check("JSON.MSET d $.a 9 e", "-ERR wrong number of arguments...");
  EXPECT_EQ(document(), R"({"a":1,"b":2})");
}

TEST_F(JsonTest, MergeAppliesAPatch) {
  check(R"(JSON.MERGE d $ '{"a":{"b":1,"c":2},"list":[1],"gone":1}')", "OK");
  check(R"(JSON.MERGE d $ '{"a":{"b":null,"d":{"e":null,"f":1}},"list":[null],"gone":null}')",
        "OK");
  check("JSON.MERGE d $.new 5", "OK");
  EXPECT_EQ(document(), R"({"a":{"c":2,"d":{"f":1}},"list":[null],"new":5})");
}

TEST_F(JsonTest, DelCountsWhatWentAndTakesAnEmptyDocumentsKey) {
  check("JSON.DEL d", "0");
  set(R"({"a":{"a":1},"b":[0,1,2,3],"c":{"a":2}})");
  check("JSON.DEL d $..a", "2");
  check("JSON.FORGET d $.b[3,0,0]", "2");
  check("JSON.DEL d $.x", "0");
  EXPECT_EQ(document(), R"({"c":{},"b":[1,2]})");
  check("JSON.DEL d $.*", "2");
  check("EXISTS d", "0");
}

TEST_F(JsonTest, ClearEmptiesAndZeroes) {
  set(R"([{"a":1},[1],[],"s",true,2.5,0])");
  check("JSON.CLEAR d $.*", "3");
  EXPECT_EQ(document(), R"([{},[],[],"s",true,0,0])");
  check("JSON.CLEAR d", "1");
  EXPECT_EQ(document(), "[]");
  check("JSON.CLEAR none", "-ERR could not perform this operation on a key that doesn't exist");
}

TEST_F(JsonTest, ArithmeticKeepsIntegersAndChangesNothingIfItFails) {
  set(R"([1,"a",2.5,9223372036854775800])");
  check("JSON.NUMINCRBY d $[:3] 2", R"("[3,null,4.5]")");
  check("JSON.NUMMULTBY d [2] 2", R"("9.0")");
  check("JSON.NUMPOWBY d [0] 3", R"("27")");
  check("JSON.NUMINCRBY d $.* 8", "-ERR numeric overflow");
  check("JSON.NUMMULTBY d $.* 1e308", "-ERR result is not a number");
  check("JSON.NUMINCRBY d $.* true", "-ERR bad input number");
  check("JSON.NUMINCRBY d [1] 1", "-ERR Path does not exist or does not contains a number");
  given("HELLO 3");
  check("JSON.NUMINCRBY d $[:2] 0", "[27, nil]");
  EXPECT_EQ(run("JSON.NUMINCRBY", "d", "[2]", 0.5).array().at(0).real(), 9.5);
}

TEST_F(JsonTest, BooleansAndStrings) {
  set(R"([true,"é",1])");
  check("JSON.TOGGLE d $.*", "[0, nil, nil]");
  check("JSON.TOGGLE d [0]", R"("true")");
  check(R"(JSON.STRAPPEND d $.* '" and a long tail"')", "[nil, 18, nil]");
  check("JSON.STRAPPEND d $.* 1", "-WRONGTYPE wrong type of path value - expected string");
  check(R"(JSON.STRAPPEND d '"x"')", "-ERR Path does not exist or not a string");
  check("JSON.STRLEN d $.*", "[nil, 18, nil]");
  check("JSON.STRLEN d [0]", "-WRONGTYPE...");
  check("JSON.STRLEN none", "nil");
  EXPECT_EQ(document(), R"([true,"é and a long tail",1])");
}

TEST_F(JsonTest, Arrays) {
  set(R"({"a":[1],"b":2,"c":[]})");
  check("JSON.ARRAPPEND d $.* 2 3.0", "[3, nil, 2]");
  check("JSON.ARRINSERT d a -1 [] 4", "5");
  check("JSON.ARRINSERT d $.* 3 0", "-ERR index out of bounds");
  EXPECT_EQ(document(), R"({"a":[1,2,[],4,3.0],"b":2,"c":[2,3.0]})");
  check("JSON.ARRINDEX d $.* 3.0", "[4, nil, 1]");
  check("JSON.ARRINDEX d a 3", "-1");
  check("JSON.ARRINDEX d a [] -3 -2", "2");
  check("JSON.ARRINDEX d a 4 0 3", "-1");
  check("JSON.ARRPOP d $.* 99", R"(["3.0", nil, "3.0"])");
  check("JSON.ARRTRIM d $.* 1 -2", "[2, nil, 0]");
  check("JSON.ARRPOP d c", "nil");
  check("JSON.ARRLEN d $.*", "[2, nil, 0]");
  check("JSON.ARRAPPEND d b 1", "-ERR Path does not exist or not an array");
  EXPECT_EQ(document(), R"({"a":[2,[]],"b":2,"c":[]})");
}

TEST_F(JsonTest, DescribesValues) {
  set(R"({"a":[null,true,1,1.5],"b":"s"})");
  check("JSON.TYPE d $..*", R"(["array", "string", "null", "boolean", "integer", "number"])");
  check("JSON.TYPE d x", "nil");
  check("JSON.OBJKEYS d", R"(["a", "b"])");
  check("JSON.OBJKEYS d $.a", "[nil]");
  check("JSON.OBJLEN d $", "[2]");
  check("JSON.OBJLEN d x", "nil");
  check("JSON.RESP d", R"([{, "a", [[, nil, true, 1, "1.5"], "b", "s"])");
  check("JSON.DEBUG MEMORY d $.a[0]", "[16]");
  check("JSON.DEBUG MEMORY none", "0");
  given("HELLO 3");
  check("JSON.TYPE d", R"(["object"])");
  check("JSON.TYPE d $.b", R"([["string"]])");
}

TEST_F(JsonTest, EachChangeIsAnEventOfTheModuleClass) {
  given("CONFIG SET notify-keyspace-events Kd");
  Peer listener = peer();
  listener.check("SUBSCRIBE __keyspace@0__:d", "[...");
  const auto expect_event = [&](std::string_view command, const std::string& event) {
    given(command);
    EXPECT_EQ(listener.next(),
              event.empty() ? "none" : R"(["message", "__keyspace@0__:d", ")" + event + "\"]");
  };
  expect_event("JSON.SET d $ [1,[]]", "json.set");
  expect_event("JSON.NUMINCRBY d $.* 1", "json.numincrby");
  expect_event("JSON.TOGGLE d $.*", "");
  expect_event("JSON.ARRPOP d $.*", "");
  expect_event("JSON.DEL d $.x", "");
  expect_event("JSON.MSET d $[0] 1", "json.mset");
  expect_event("JSON.FORGET d", "json.del");
}

TEST_F(JsonTest, NoCommandTakesADocumentPastTheDepthLimit) {
  EXPECT_TRUE(reprinted(nested(100'000)).starts_with("recursion limit exceeded at line 1"));
  EXPECT_TRUE(reprinted(nested(129)).starts_with("recursion limit exceeded"));
  EXPECT_EQ(reprinted(nested(128)), nested(128));
  EXPECT_EQ(run("JSON.RESP", "d").array().size(), 2U);
  set(R"({"a":[]})");
  for (const char* command : {"JSON.SET", "JSON.MSET", "JSON.MERGE", "JSON.ARRAPPEND"}) {
    EXPECT_EQ(text(command, "d", "$.a", nested(128)), "ERR recursion limit exceeded");
  }
  EXPECT_EQ(text("JSON.SET", "d", "$.b", nested(128)), "ERR recursion limit exceeded");
  EXPECT_EQ(text("JSON.SET", "d", "$.b", nested(127)), "OK");
}

TEST_F(JsonTest, NoCommandTakesADocumentPastTheSizeLimit) {
  given("CONFIG SET proto-max-bulk-len 1mb");
  const std::string before = R"([[],[],[],"","","",{},{},{}])";
  set(before);
  const std::string large = '"' + std::string(400'000, 'x') + '"';
  for (const char* command : {"JSON.SET", "JSON.MERGE", "JSON.ARRAPPEND", "JSON.STRAPPEND"}) {
    EXPECT_TRUE(text(command, "d", "$.*", large).starts_with("ERR JSON document exceeds"));
  }
  std::string numbers = "[0";
  for (int i = 0; i < 70'000; ++i) numbers += ",0";
  EXPECT_TRUE(reprinted(numbers + "]").starts_with("ERR JSON document exceeds"));
  EXPECT_EQ(document(), before);
}

TEST_F(JsonTest, APoppedItemThatIsTooLargeToSendStays) {
  set("[\"" + std::string(2'000'000, 'x') + "\"]");
  given("CONFIG SET max-reply-size 1mb");
  check("JSON.GET d", "-ERR reply exceeds maximum allowed size...");
  check("JSON.ARRPOP d", "-ERR reply exceeds maximum allowed size...");
  check("JSON.ARRLEN d", "1");
}

}  // namespace
}  // namespace inlay::test
