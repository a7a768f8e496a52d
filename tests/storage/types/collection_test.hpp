#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <string>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

using Strings = std::vector<std::string>;

class CollectionTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(heap_.used(), 0U) << "a block was not freed"; }

  // Runs a change, in one case of four with an allocation set to fail. True if it went through.
  template <class Change>
  bool attempt(Change change) {
    if (random_.below(4) == 0) heap_.fail_after(random_.below(3));
    bool done = true;
    try {
      change();
    } catch (const std::bad_alloc&) {
      done = false;
      ++failures_;
    }
    heap_.stop_failing();
    return done;
  }

  // Mostly short, with few distinct values, and now and then on the edge of a length encoding.
  std::string text(std::uint64_t longest) {
    constexpr std::uint64_t kEdges[] = {127, 128, 254, 255, 256, 3000, 9000};
    const std::uint64_t size = random_.below(10) == 0 ? kEdges[random_.below(7)] : random_.below(6);
    std::string result(std::min(size, longest), static_cast<char>('a' + random_.below(2)));
    return result;
  }

  static std::string sixteen_bytes(int number) { return std::to_string(1000000000000000 + number); }

  Heap heap_;
  Random random_{7};
  PackLimits limits_;
  int failures_ = 0;
};

}  // namespace inlay::detail
