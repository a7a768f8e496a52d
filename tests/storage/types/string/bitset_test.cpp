#include "storage/types/string/bitset.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

namespace inlay::detail {
namespace {

bool bit_of(std::string_view bytes, std::uint64_t bit) {
  return bit / 8 < bytes.size() && (static_cast<std::uint8_t>(bytes[bit / 8]) >> (7 - bit % 8) & 1);
}

bool combined_bit(BitOperation operation, const std::vector<std::string>& sources,
                  std::uint64_t bit) {
  std::size_t ones = 0;
  for (const std::string& source : sources) ones += bit_of(source, bit);
  const bool first = bit_of(sources[0], bit);
  switch (operation) {
    case BitOperation::all: return ones == sources.size();
    case BitOperation::any: return ones > 0;
    case BitOperation::odd: return ones % 2 == 1;
    case BitOperation::none: return ones == 0;
    case BitOperation::first_only: return first && ones == 1;
    case BitOperation::rest_only: return !first && ones > 0;
    case BitOperation::first_and_rest: return first && ones > 1;
    case BitOperation::exactly_one: break;
  }
  return ones == 1;
}

class BitsetTest : public testing::Test {
 protected:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  std::string noise(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  BitRange range_in(std::string_view bytes) {
    const std::uint64_t a = below(bytes.size() * 8 + 1);
    const std::uint64_t b = below(bytes.size() * 8 + 1);
    return {std::min(a, b), std::max(a, b)};
  }

  std::mt19937_64 random_{1};
};

class BitKernelTest : public BitsetTest, public testing::WithParamInterface<BitKernel> {
 protected:
  void SetUp() override {
    if (GetParam() > best_bit_kernel()) GTEST_SKIP() << "this processor lacks the instructions";
  }
};

INSTANTIATE_TEST_SUITE_P(Kernels, BitKernelTest,
                         testing::Values(BitKernel::portable, BitKernel::popcnt, BitKernel::avx2,
                                         BitKernel::avx512));

TEST_P(BitKernelTest, CountsAnyRangeAsTheModelDoes) {
  for (int round = 0; round < 500; ++round) {
    const std::string bytes = noise(below(round % 2 == 0 ? 4 : 2000));
    const BitRange range = range_in(bytes);
    std::uint64_t expected = 0;
    for (std::uint64_t bit = range.begin; bit < range.end; ++bit) expected += bit_of(bytes, bit);
    ASSERT_EQ(BitView(bytes).count(range, GetParam()), expected) << "round " << round;
  }
}

TEST_P(BitKernelTest, CountsALongRunOfOnes) {
  const std::string bytes(100'001, '\xff');
  EXPECT_EQ(BitView(bytes).count({0, 800'008}, GetParam()), 800'008U);
}

TEST_P(BitKernelTest, FindsTheFirstBitInAnyRangeAsTheModelDoes) {
  for (int round = 0; round < 1000; ++round) {
    const bool value = below(2) == 1;
    std::string bytes(1 + below(round % 2 == 0 ? 4 : 400), value ? '\0' : '\xff');
    for (auto n = below(4); n > 0; --n) BitSpan(bytes).set(below(bytes.size() * 8), value);
    const BitRange range = range_in(bytes);
    std::optional<std::uint64_t> expected;
    for (std::uint64_t bit = range.begin; bit < range.end && !expected; ++bit) {
      if (bit_of(bytes, bit) == value) expected = bit;
    }
    ASSERT_EQ(BitView(bytes).find(value, range, GetParam()), expected) << "round " << round;
  }
}

TEST_P(BitKernelTest, CombinesSourcesOfUnequalSizesAsTheModelDoes) {
  for (int round = 0; round < 160; ++round) {
    const auto operation = static_cast<BitOperation>(round % 8);
    std::vector<std::string> sources(1 + below(4));
    for (std::string& source : sources) source = noise(below(200));
    std::string out = noise(below(220));
    const std::vector<std::string_view> views(sources.begin(), sources.end());
    BitSpan(out).combine(operation, views, GetParam());

    std::string expected(out.size(), '\0');
    for (std::uint64_t bit = 0; bit < out.size() * 8; ++bit) {
      BitSpan(expected).set(bit, combined_bit(operation, sources, bit));
    }
    ASSERT_EQ(out, expected) << "round " << round;
  }
}

TEST_P(BitKernelTest, CombinesIntoOneOfItsSources) {
  std::string target = noise(150);
  const std::string other = noise(100);
  const std::vector<std::string_view> sources{other, target};
  std::string expected(150, '\0');
  BitSpan(expected).combine(BitOperation::odd, sources, GetParam());
  BitSpan(target).combine(BitOperation::odd, sources, GetParam());
  EXPECT_EQ(target, expected);
}

TEST_F(BitsetTest, BitsAreNumberedFromTheHighEnd) {
  std::string bytes(2, '\0');
  EXPECT_FALSE(BitSpan(bytes).set(1, true));
  EXPECT_TRUE(BitSpan(bytes).set(1, true));
  BitSpan(bytes).set(15, true);
  EXPECT_EQ(bytes, "\x40\x01");
  EXPECT_TRUE(BitView(bytes).test(15));
  EXPECT_FALSE(BitView(bytes).test(16));
}

TEST_F(BitsetTest, ReadsFieldsOfEveryWidthPastTheEndToo) {
  const std::string bytes = noise(9);
  for (unsigned width = 1; width <= 64; ++width) {
    for (std::uint64_t offset = 0; offset < 80; ++offset) {
      std::uint64_t expected = 0;
      for (unsigned i = 0; i < width; ++i) expected = expected * 2 + bit_of(bytes, offset + i);
      ASSERT_EQ(BitView(bytes).field(offset, width), expected) << width << " at " << offset;
    }
  }
}

TEST_F(BitsetTest, WritingAFieldLeavesItsNeighboursAlone) {
  for (unsigned width = 1; width <= 64; ++width) {
    for (std::uint64_t offset = 0; offset <= 16; ++offset) {
      std::string bytes = noise(10);
      std::string expected = bytes;
      const std::uint64_t value = random_();
      for (unsigned i = 0; i < width; ++i) {
        BitSpan(expected).set(offset + i, value >> (width - 1 - i) & 1);
      }
      BitSpan(bytes).set_field(offset, width, value);
      ASSERT_EQ(bytes, expected) << width << " at " << offset;
    }
  }
}

}  // namespace
}  // namespace inlay::detail
