#include <gmock/gmock.h>

#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using ::testing::StartsWith;

class JsonPathTest : public CommandTest {
 protected:
  void set(std::string_view text) { ASSERT_EQ(run("JSON.SET", "d", "$", text).to_string(), "OK"); }
  std::string get(std::string_view path) {
    return std::string(run("JSON.GET", "d", path).string());
  }
  // "[]" if the text does not match.
  std::string search(const std::string& pattern, const std::string& text) {
    set("[\"" + text + "\"]");
    return get("$[?(@ =~ '" + pattern + "')]");
  }
  static std::string repeated(std::string_view text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
  }
};

TEST_F(JsonPathTest, NamesMayBeBareOrQuoted) {
  set(R"({"a":{"b":1},"x y.z":2,"it's":3,"é😀":4,"$k:1-2":5,"0":6,"":7})");
  for (const char* path : {"$.a.b", "$['a'][\"b\"]", "$.['a'].b", "$[ 'a' ].b", "$..b"}) {
    EXPECT_EQ(get(path), "[1]") << path;
  }
  for (const char* path : {".a.b", "a.b", "a['b']", "['a'].b", "..b", "*.b"}) {
    EXPECT_EQ(get(path), "1") << path;
  }
  EXPECT_EQ(get(R"($['x y.z','it\'s',"\u00e9\ud83d\ude00",'none',''])"), "[2,3,4,7]");
  EXPECT_EQ(get("$.é😀"), "[4]");
  EXPECT_EQ(get("$k:1-2"), "5");
  EXPECT_EQ(get("$.0"), "[6]");
  EXPECT_EQ(get("$[0]"), "[]");
}

TEST_F(JsonPathTest, IndexesAndSlices) {
  set("[0,1,2,3,4]");
  EXPECT_EQ(get("$[1,-1,5,-6,1]"), "[1,4,1]");
  EXPECT_EQ(get("$[:]"), "[0,1,2,3,4]");
  EXPECT_EQ(get("$[1:-1]"), "[1,2,3]");
  EXPECT_EQ(get("$[-2:]"), "[3,4]");
  EXPECT_EQ(get("$[-9:9:2]"), "[0,2,4]");
  EXPECT_EQ(get("$[3:1]"), "[]");
  EXPECT_EQ(get("$[1:99999999999999999999:9223372036854775807]"), "[1]");
  EXPECT_EQ(get("$[9223372036854775807,-9223372036854775808]"), "[]");
}

TEST_F(JsonPathTest, RecursionTakesAValuesOwnChildrenFirst) {
  set(R"({"in":{"a":1,"list":[{"a":2}]},"a":3})");
  EXPECT_EQ(get("$..a"), "[3,1,2]");
  EXPECT_EQ(get("$.in..*"), R"([1,[{"a":2}],{"a":2},2])");
  EXPECT_EQ(get("$..[0].a"), "[2]");
}

TEST_F(JsonPathTest, Filters) {
  set(R"({"most":2,"items":[{"id":1,"n":1,"s":"a","tags":["x","y"]},)"
      R"({"id":2,"n":2.0,"s":"b","on":true},{"id":3,"n":"3","on":null}]})");
  const auto ids = [&](const std::string& filter) { return get("$.items[?" + filter + "].id"); };
  EXPECT_EQ(ids("(@.n == 2)"), "[2]");
  EXPECT_EQ(ids("@.n!=2"), "[1,3]");
  EXPECT_EQ(ids("(@.n < 3)"), "[1,2]");
  EXPECT_EQ(ids("(@.n >= $.most)"), "[2]");
  EXPECT_EQ(ids("(1.5 > @.n)"), "[1]");
  EXPECT_EQ(ids("(@.s <= 'a')"), "[1]");
  EXPECT_EQ(ids("(@.on)"), "[2,3]");
  EXPECT_EQ(ids("(@.on == true || @.on == null)"), "[2,3]");
  EXPECT_EQ(ids("(@.id == 1 || @.id == 2 && @.on)"), "[1,2]");
  EXPECT_EQ(ids("((@.id == 1 || @.id == 2) && @.on)"), "[2]");
  EXPECT_EQ(ids("(@.tags[*] == \"y\")"), "[1]");
  EXPECT_EQ(ids("(@.tags[?(@ > 'x')])"), "[1]");
  EXPECT_EQ(ids("(@.tags == $.items[0].tags)"), "[1]");
  EXPECT_EQ(get("$[?(@ == 2)]"), "[2]");
}

TEST_F(JsonPathTest, LargeIntegersAreComparedExactly) {
  set("[9007199254740993,9007199254740992.0,18446744073709551615]");
  EXPECT_EQ(get("$[?(@ > 9007199254740992)]"), "[9007199254740993,18446744073709551615]");
}

TEST_F(JsonPathTest, RegularExpressions) {
  const char* const cases[][3] = {
      // A pattern, a text that it matches and one that it does not.
      {"foo", "barefoots", "fo"},
      {"^a.c$", "aéc", "abcd"},
      {"(?i)al", "ALloy", "steel"},
      {"(?i:é)B", "ÉB", "Éb"},
      {"^(ab|c|)+d$", "abcd", "ad"},
      {"^a{2,3}b{2}c{1,}?d{0}$", "aaabbcc", "aaaabbc"},
      {"^[^a-c\\d-]x?$", "z", "7"},
      {"^\\w+\\s\\D\\.$", "né x.", "né 1."},
      {"^[\\W]\\x41\\u{42}$", "-AB", "_AB"},
      {"\\\\bcat\\\\b", "a cat!", "scat"},
      {"(?m)^b$", "a\\nb", "ab"},
      {"(?s)(?<name>a).b", "a\\nb", "ab"},
  };
  for (const auto& [pattern, yes, no] : cases) {
    EXPECT_THAT(search(pattern, yes), StartsWith("[\"")) << pattern;
    EXPECT_EQ(search(pattern, no), "[]") << pattern;
  }
  for (const char* invalid : {"(a", "a)", "[a", "*a", "a{2,1}", "(a)\\1", "a(?=a)"}) {
    EXPECT_EQ(search(invalid, "aa"), "[]") << invalid;
  }
  for (const char* unsupported : {"\\p{L}", "[[:alpha:]]", "(?x)a", "(a{999}){999}"}) {
    EXPECT_THAT(search(unsupported, "a"), StartsWith("ERR Inlay's regular expressions do not"));
  }
  EXPECT_EQ(search("^(a*)*b", std::string(20'000, 'a')), "[]");
}

TEST_F(JsonPathTest, ABadPathIsRefusedWithItsPlace) {
  set("1");
  EXPECT_EQ(get("$.a[1"), "Error occurred on position 6, expected ',' or ']'");
  for (const char* bad : {"", "$.", "$..", "$...a", "$[]", "$['a]", "$[a]", "$[::0]", "$.a b",
                          "$[?(@.a ==)]", "$[?(@.a]", "$[?(@.a = 1)]", "$['\\ud800']"}) {
    EXPECT_THAT(get(bad), StartsWith("Error occurred on position")) << bad;
  }
}

TEST_F(JsonPathTest, APathIsLimitedInSizeNestingAndWork) {
  set(repeated("[", 100) + repeated("]", 100));
  EXPECT_EQ(get("$" + repeated(".a", 40'000)), "ERR the path is longer than 65536 bytes");
  EXPECT_THAT(get("$[?" + repeated("(", 9000)), StartsWith("ERR the path nests more than 16"));
  EXPECT_THAT(get("$" + repeated("[?@", 9000)), StartsWith("ERR the path nests more than 16"));
  EXPECT_EQ(get("$" + repeated("..*", 9)), "ERR the path takes too many steps for this document");
}

}  // namespace
}  // namespace inlay::test
