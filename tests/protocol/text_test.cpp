#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include "protocol/number.hpp"
#include "protocol/same_bytes.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

using namespace std::string_view_literals;

TEST(SameBytesTest, ADifferenceIsFoundAtEveryPlaceOfEverySize) {
  for (std::size_t size = 0; size <= 40; ++size) {
    const std::string text(size, 'a');
    EXPECT_TRUE(same_bytes(text, std::string(size, 'a')));
    EXPECT_FALSE(same_bytes(text, text + 'a'));
    for (std::size_t place = 0; place < size; ++place) {
      EXPECT_FALSE(same_bytes(text, std::string(text).replace(place, 1, "b"))) << size;
    }
  }
}
using ArgList = std::vector<std::string>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string print(double value) { return std::string(NumberText(value).view()); }

TEST(IntegerTest, ReadsBothEndsOfTheRange) {
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parse_integer("0"), 0);
}

TEST(IntegerTest, RefusesAllButTheCanonicalSpelling) {
  for (const auto text :
       {""sv, "-"sv, "+1"sv, " 1"sv, "1 "sv, "01"sv, "-0"sv, "-01"sv, "1.0"sv, "0x1"sv, "1\0"sv,
        "9223372036854775808"sv, "-9223372036854775809"sv, "18446744073709551617"sv}) {
    EXPECT_FALSE(parse_integer(text)) << text;
  }
}

TEST(IntegerTest, ReadsBackWhatItPrints) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10000; ++i) {
    const auto value = static_cast<std::int64_t>(random()) >> (i % 64);
    ASSERT_EQ(parse_integer(NumberText(value)), value);
  }
}

TEST(DoubleTest, ReadsEverySpellingThatRedisDoes) {
  const std::pair<std::string_view, double> cases[] = {
      {"+1", 1},          {".5", 0.5},          {"5.", 5},
      {"1E3", 1000},      {"0x10", 16},         {"-0x1p-2", -0.25},
      {"0e-999", 0},      {"5e-324", 5e-324},   {"007", 7},
      {"inf", kInfinity}, {"-INF", -kInfinity}, {"+Infinity", kInfinity}};
  for (const auto& [text, value] : cases) EXPECT_EQ(parse_double(text), value) << text;
}

TEST(DoubleTest, RefusesNanOverflowUnderflowAndStrayBytes) {
  for (const auto text : {""sv, "nan"sv, "1e309"sv, "1e-400"sv, " 1"sv, "1 "sv, "1\0"sv, "."sv,
                          "1e"sv, "+-1"sv, "0x"sv, "infin"sv, "1,5"sv}) {
    EXPECT_FALSE(parse_double(text)) << text;
  }
}

TEST(DoubleTest, ReadLooselyIsWhatStrtodGives) {
  const std::pair<std::string_view, double> cases[] = {
      {"", 0}, {" 2", 2}, {"3\0x"sv, 3}, {"1e999", kInfinity}, {"1e-999", 0}, {"000", 0}};
  for (const auto& [text, value] : cases) EXPECT_EQ(parse_loose_double(text), value) << text;
  for (const auto text : {" ", "1 ", "1x", "nan"}) EXPECT_FALSE(parse_loose_double(text)) << text;
}

TEST(DoubleTest, ChoosesNotationAsRedisDoes) {
  for (const auto text : {"0"sv,
                          "-0"sv,
                          "inf"sv,
                          "-inf"sv,
                          "0.1"sv,
                          "-2.5"sv,
                          "1000000000000000000"sv,
                          "4611686018427387904"sv,
                          "4611686018427389000"sv,
                          "5e+18"sv,
                          "1234567890123456800000"sv,
                          "1.2345678901234568e+24"sv,
                          "0.000001"sv,
                          "1e-7"sv,
                          "1.5e-6"sv,
                          "0.00123456789"sv,
                          "1.23456789e-4"sv,
                          "1234.56789012345"sv,
                          "1.2345678901234567e+4"sv,
                          "5e-324"sv,
                          "1.7976931348623157e+308"sv}) {
    EXPECT_EQ(print(*parse_double(text)), text);
  }
}

TEST(DoubleTest, PrintsTheLongerDigitsThatRedisDoes) {
  EXPECT_EQ(print(1e23), "99999999999999990000000");
}

TEST(DoubleTest, ReadsBackWhatItPrints) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 50000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (std::isnan(value)) continue;
    ASSERT_EQ(parse_double(print(value)), value);
  }
}

TEST(LongDoubleTest, PrintsSeventeenDecimalsWithoutTrailingZeros) {
  EXPECT_EQ(format_long_double(*parse_long_double("10.5") + *parse_long_double("0.1")), "10.6");
  EXPECT_EQ(format_long_double(*parse_long_double("5.0e3")), "5000");
  EXPECT_EQ(format_long_double(*parse_long_double("-1e-18")), "0");
  EXPECT_EQ(format_long_double(*parse_long_double("1e4932")).size(), 4933);
}

TEST(LongDoubleTest, HasTheDigitsAndRangeOfX86OnAnyProcessor) {
  EXPECT_EQ(format_long_double(*parse_long_double("1000") + *parse_long_double("1.8")),
            "1001.79999999999999999");
  EXPECT_EQ(format_long_double(*parse_long_double("18446744073709551617")), "18446744073709551616");
  EXPECT_TRUE(parse_long_double("1e-4950"));
  EXPECT_FALSE(parse_long_double("1e-4960"));
}

TEST(LongDoubleTest, RefusesOverflowAndVeryLongText) {
  EXPECT_FALSE(parse_long_double("1e4933"));
  EXPECT_TRUE(parse_long_double(std::string(5119, '0')));
  EXPECT_FALSE(parse_long_double(std::string(5120, '0')));
}

TEST(SplitArgsTest, SplitsAtAnyWhiteSpace) {
  EXPECT_EQ(split_args(" set\ta  b\r\n"), (ArgList{"set", "a", "b"}));
  EXPECT_EQ(split_args(" \t"), ArgList{});
}

TEST(SplitArgsTest, DoubleQuotesTakeEscapes) {
  EXPECT_EQ(split_args(R"("a b" "" "\x41\x4\n\"\q" c"d e")"),
            (ArgList{"a b", "", "Ax4\n\"q", "cd e"}));
}

TEST(SplitArgsTest, SingleQuotesEscapeOnlyThemselves) {
  EXPECT_EQ(split_args(R"('it\'s \n')"), ArgList{R"(it's \n)"});
}

TEST(SplitArgsTest, RefusesUnbalancedQuotes) {
  for (const auto line : {R"("a)", "'a", R"("a"b)", "'a'b", R"("a\")", R"("a\)"}) {
    EXPECT_FALSE(split_args(line)) << line;
  }
}

TEST(QuoteArgTest, ShowsEveryByteInPrintableAscii) {
  EXPECT_EQ(quote_arg("a \"\\\r\n\t\0\xff"sv), R"("a \"\\\r\n\t\x00\xff")");
}

TEST(QuoteArgTest, IsUndoneBySplitting) {
  std::mt19937 random(3);
  for (int i = 0; i < 2000; ++i) {
    ArgList args(random() % 4);
    std::string line;
    for (std::string& arg : args) {
      for (auto size = random() % 12; size > 0; --size) arg += static_cast<char>(random());
      line += quote_arg(arg) + ' ';
    }
    ASSERT_EQ(split_args(line), args);
  }
}

}  // namespace
}  // namespace inlay::detail
