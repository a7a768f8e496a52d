#include "storage/types/string/dense_registers.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace inlay::detail {
namespace {

class DenseRegistersTest : public testing::TestWithParam<BitKernel> {};

INSTANTIATE_TEST_SUITE_P(Kernels, DenseRegistersTest,
                         testing::Values(BitKernel::portable, BitKernel::avx2));

TEST_P(DenseRegistersTest, PackAndMergeAsABitByBitModelDoes) {
  if (GetParam() > best_bit_kernel()) GTEST_SKIP() << "this processor lacks the instructions";
  constexpr std::size_t kCount = 256;
  std::mt19937 random(1);
  std::vector<std::uint8_t> theirs(kCount), ours(kCount), highest(kCount);
  std::vector<char> expected(kCount / 4 * 3);
  for (std::size_t i = 0; i < kCount; ++i) {
    theirs[i] = random() % 64;
    ours[i] = random() % 64;
    highest[i] = std::max(theirs[i], ours[i]);
    for (std::size_t bit = 0, at = 6 * i; bit < 6; ++bit, ++at) {
      expected[at / 8] = static_cast<char>(expected[at / 8] | (theirs[i] >> bit & 1) << at % 8);
    }
  }

  std::vector<char> packed(expected.size());
  pack_dense_registers(theirs, packed, GetParam());
  EXPECT_EQ(packed, expected);
  merge_dense_registers({packed.data(), packed.size()}, ours, GetParam());
  EXPECT_EQ(ours, highest);
}

}  // namespace
}  // namespace inlay::detail
