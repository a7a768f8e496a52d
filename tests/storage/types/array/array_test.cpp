#include "storage/types/array/array.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "storage/keyspace/random.hpp"

namespace inlay::detail {
namespace {

using Items = std::vector<std::pair<ArrayIndex, std::string>>;

Items items_in(const Array& array, ArrayRange range) {
  Items items;
  for (auto item = array.read(range); item.next();) items.emplace_back(item.index(), item.value());
  return items;
}

std::string any_value(Random& random) {
  const std::int64_t near_limit = (std::int64_t{1} << 45) - 2 + static_cast<int>(random.below(5));
  switch (random.below(3)) {
    case 0: return std::to_string(random.below(2) == 0 ? near_limit : -near_limit);
    case 1: return std::string(random.below(8), static_cast<char>(random.next()));
    default: return std::string(random.below(300), 'v');
  }
}

TEST(ArrayTest, AgreesWithAMapEvenWhenAllocationsFail) {
  Heap heap;
  Random random(8);
  const PackLimits limits{.array_slice_size = 16};
  const auto any_index = [&] {
    return random.below(8) == 0 ? kMaxArrayIndex - random.below(20) : random.below(100);
  };
  auto array = make_collection<Array>(heap);
  std::map<ArrayIndex, std::string> model;
  for (int step = 0; step < 5000; ++step) {
    const ArrayRange range{any_index(), any_index()};
    heap.fail_after(random.below(10));
    try {
      if (random.below(60) == 0) {
        const std::size_t gone = std::erase_if(model, [&](const auto& item) {
          return range.low() <= item.first && item.first <= range.high();
        });
        ASSERT_EQ(array->erase(range), gone);
      } else {
        const std::string value = any_value(random);
        const bool is_new = array->set(range.start, value, limits);
        ASSERT_EQ(is_new, model.insert_or_assign(range.start, value).second);
      }
    } catch (const std::bad_alloc&) {
      // The model has not changed either.
    }
    heap.stop_failing();

    Items expected(model.lower_bound(range.low()), model.upper_bound(range.high()));
    if (range.start > range.end) std::ranges::reverse(expected);
    ASSERT_EQ(items_in(*array, range), expected) << step;
    ArrayElement::Scratch scratch;
    ASSERT_EQ(array->get(range.end, scratch).has_value(), model.contains(range.end));
    ASSERT_EQ(array->size(), model.size());
    ASSERT_EQ(array->length(), model.empty() ? 0 : model.rbegin()->first + 1);
  }
  EXPECT_EQ(items_in(array->clone()->as<Array>(), {}), Items(model.begin(), model.end()));
  array->erase({});
  EXPECT_EQ(array->memory_usage(), sizeof(Array));
  array.reset();
  EXPECT_EQ(heap.used(), 0U);
}

}  // namespace
}  // namespace inlay::detail
