#include "server/core/info_report.hpp"

#include <gtest/gtest.h>

namespace inlay::detail {
namespace {

TEST(InfoReportTest, TwoDecimalsRoundAndCarry) {
  EXPECT_EQ(two_decimals(0), "0.00");
  EXPECT_EQ(two_decimals(0.125), "0.12");
  EXPECT_EQ(two_decimals(1.056), "1.06");
  EXPECT_EQ(two_decimals(99.999), "100.00");
  EXPECT_EQ(two_decimals(1e15), "1000000000000000.00");
}

TEST(InfoReportTest, AnEmptyLineSeparatesTheSections) {
  InfoReport report;
  report.begin_section("One");
  report.add("below", -3);
  report.add_bytes("size", 1536);
  report.begin_section("Two");
  report.add_ratio("share", 1, 0);
  EXPECT_EQ(report.text(),
            "# One\r\nbelow:-3\r\nsize:1536\r\nsize_human:1.50K\r\n\r\n# Two\r\nshare:0.00\r\n");
}

}  // namespace
}  // namespace inlay::detail
