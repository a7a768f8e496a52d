#include <string>
#include <tuple>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using ArraysTest = CommandTest;

TEST_F(ArraysTest, GapsCountTowardsTheLengthButNotTheCount) {
  check("ARSET a 1 x y", "2");
  check("ARMSET a 2 z 9000 far", "1");
  check("ARLEN a", "9001");
  check("ARCOUNT a", "3");
  check("ARGETRANGE a 3 0", R"([nil, "z", "x", nil])");
  check("ARSCAN a 9999 0 LIMIT 2", R"([[9000, "far"], [2, "z"]])");
  check("ARDELRANGE a 5000 2 9000 9000", "2");
  check("ARDEL a 1", "1");
  check("EXISTS a", "0");
}

TEST_F(ArraysTest, TheHighestIndexWorksAndNothingGoesPastIt) {
  check("ARSET a 18446744073709551614 x y", "-ERR array index overflow");
  given("ARSET a 0 x");
  given("ARSEEK a 18446744073709551614");
  check("ARINSERT a last", R"("18446744073709551614")");
  check("ARNEXT a", "nil");
  check("ARINSERT a more", "-ERR insert index overflow");
}

TEST_F(ArraysTest, ARingThatIsResizedKeepsItsNewestElements) {
  check("ARRING r 3 a b c d", "0");
  check("ARLASTITEMS r 9", R"(["b", "c", "d"])");
  check("ARRING r 5 e", "3");
  check("ARGETRANGE r 0 4", R"(["b", "c", "d", "e", nil])");
  check("ARRING r 2 f", "0");
  check("ARLASTITEMS r 9 REV", R"(["f", "e"])");
}

TEST_F(ArraysTest, OperationsPassOverWhatIsNoNumber) {
  given("ARSET a 0 6 text 3.5 0.1");
  check("AROP a 0 9 SUM", R"("9.6")");
  check("AROP a 0 2 AND", "2");
  check("AROP a 1 1 MAX", "nil");
  check("AROP a 0 9 MATCH text", "1");
}

TEST_F(ArraysTest, GrepCombinesItsPredicates) {
  given("ARSET log 0 \"ERROR disk\" \"error net\" ok");
  check("ARGREP log - + MATCH error EXACT ok", "[1, 2]");
  check("ARGREP log + - GLOB error* RE k$ AND NOCASE WITHVALUES", R"([[0, "ERROR disk"]])");
}

TEST_F(ArraysTest, RegularExpressionsHaveTheSyntaxOfRedis) {
  for (const auto& [pattern, matching, other] : {
           std::tuple("^(ab|c)+d$", "abcabd", "abad"),
           std::tuple("^a{2,3}$", "aaa", "aaaa"),
           std::tuple(R"(\<\d+\>)", "a 12 b", "a12b"),
           std::tuple("^[^[:space:]a-c]*$", "xyz", "x z"),
           std::tuple("a(?i:b)c", "aBc", "aBC"),
           std::tuple(R"(\Q.*\E\x41)", ".*A", "xA"),
           std::tuple("(|a)*b", "aab", "aa"),
       }) {
    run("ARSET", "a", 0, matching, other);
    EXPECT_EQ(run("ARGREP", "a", "-", "+", "RE", pattern).to_string(), "[0]") << pattern;
  }
  check("ARGREP a - + RE (a", "-ERR invalid regular expression: Missing ')'");
  check(R"(ARGREP a - + RE (a)\1)", "-ERR regular expression backreferences are not supported");
}

TEST_F(ArraysTest, NoRegularExpressionTakesExponentialTimeOrMemory) {
  run("ARSET", "a", 0, std::string(2000, 'a'));
  check("ARGREP a - + RE (a*)*(a|aa)+b", "[]");
  check("ARGREP a - + RE a{255}{255}{255}", "-ERR regular expression is too large...");
  const std::string nested = std::string(1000, '(') + "a" + std::string(1000, ')');
  EXPECT_EQ(run("ARGREP", "a", "-", "+", "RE", nested).to_string(), "[0]");
}

}  // namespace
}  // namespace inlay::test
