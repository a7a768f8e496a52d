#include "storage/types/list/list.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>

#include "tests/storage/types/collection_test.hpp"

namespace inlay::detail {
namespace {

class ListTest : public CollectionTest {
 protected:
  using Model = std::deque<std::string>;

  void change_both(List& list, Model& model, bool growing) {
    const bool front = random_.below(2) == 0;
    const ListEnd side = front ? ListEnd::front : ListEnd::back;
    const std::string item = text(9000);
    const std::size_t index = random_.below(model.size());
    const std::uint64_t choice = model.empty() ? 0 : random_.below(growing ? 16 : 22);
    if (choice < 9) {
      if (attempt([&] { list.push(side, item, limits_); })) {
        model.insert(front ? model.begin() : model.end(), item);
      }
    } else if (choice < 12) {
      if (attempt([&] { list.insert(index, item, limits_); })) {
        model.insert(model.begin() + index, item);
      }
    } else if (choice < 14) {
      if (attempt([&] { list.replace(index, item, limits_); })) model[index] = item;
    } else if (choice < 15) {
      const std::size_t most = growing ? 2 : 1 + random_.below(30);
      std::size_t removed = 0;
      ASSERT_TRUE(attempt([&] { removed = list.remove(item, side, most, limits_); }));
      ASSERT_EQ(removed, remove(model, item, front, most));
    } else {
      const std::size_t count = std::min(model.size(), random_.below(growing ? 3 : 8));
      ASSERT_EQ(list.peek(side), front ? model.front() : model.back());
      ASSERT_TRUE(attempt([&] { list.pop(side, count); }));
      const auto first = front ? model.begin() : model.end() - count;
      model.erase(first, first + count);
    }
  }

  static std::size_t remove(Model& model, const std::string& item, bool front, std::size_t most) {
    if (!front) std::reverse(model.begin(), model.end());
    std::size_t removed = 0;
    std::erase_if(model, [&](const std::string& other) {
      if (other != item || removed == most) return false;
      ++removed;
      return true;
    });
    if (!front) std::reverse(model.begin(), model.end());
    return removed;
  }

  static void expect_same(const List& list, const Model& model) {
    ASSERT_EQ(list.size(), model.size());
    ASSERT_TRUE(std::equal(list.begin(), list.end(), model.begin(), model.end()));
    if (model.empty()) return;
    List::Iterator at = list.at(model.size() - 1);
    for (auto item = model.rbegin(); item != model.rend(); ++item, --at) ASSERT_EQ(*at, *item);
  }
};

TEST_F(ListTest, MatchesADequeThroughFailedAllocations) {
  for (const std::int64_t chunk_size : {-2, -1, 1, 5, 40}) {
    SCOPED_TRACE(chunk_size);
    limits_.list_size = chunk_size;
    List list(heap_);
    Model model;
    for (int step = 0; step < 3000; ++step) {
      ASSERT_NO_FATAL_FAILURE(change_both(list, model, step % 1500 < 900)) << step;
      if (step % 25 != 0 || model.empty()) continue;
      ASSERT_NO_FATAL_FAILURE(expect_same(list, model)) << step;
      const std::size_t index = random_.below(model.size());
      ASSERT_EQ(*list.at(index), model[index]);
      const std::size_t reported = list.memory_usage();
      ASSERT_EQ(reported - sizeof list, heap_.used());
      attempt([&] { expect_same(static_cast<List&>(*list.clone()), model); });
    }
  }
  EXPECT_GT(failures_, 100);
}

TEST_F(ListTest, IndexesIntoALongListStayTrueThroughEveryKindOfChange) {
  limits_.list_size = 3;
  List list(heap_);
  Model model;
  for (int i = 0; i < 400; ++i) list.push(ListEnd::back, model.emplace_back(text(20)), limits_);
  for (int step = 0; step < 600; ++step) {
    ASSERT_NO_FATAL_FAILURE(change_both(list, model, true)) << step;
    // Enough for the directory to be made again.
    for (int look = 0; look < 30; ++look) {
      const std::size_t index = random_.below(model.size());
      ASSERT_EQ(*list.at(index), model[index]) << step;
    }
  }
  list.pop(ListEnd::front, list.size());
  EXPECT_EQ(heap_.used(), 0U);
}

TEST_F(ListTest, AShortItemCostsLittleMoreThanOneByte) {
  for (const ListEnd side : {ListEnd::front, ListEnd::back}) {
    List list(heap_);
    for (int i = 0; i < 50000; ++i) list.push(side, "0123456789abcdef", limits_);
    EXPECT_LT(heap_.used(), 50000 * 17.3);
  }
}

TEST_F(ListTest, ThinningItOutGivesMemoryBack) {
  List list(heap_);
  for (int i = 0; i < 20000; ++i) list.push(ListEnd::back, i % 50 == 0 ? "keep" : "drop", limits_);
  EXPECT_EQ(list.remove("drop", ListEnd::back, SIZE_MAX, limits_), 19600U);
  EXPECT_LT(heap_.used(), 400U * 5 * 2);
}

TEST_F(ListTest, InsertingInTheMiddleKeepsChunksWellFilled) {
  List list(heap_);
  for (int i = 0; i < 10000; ++i) list.insert(list.size() / 2, "0123456789abcdef", limits_);
  EXPECT_LT(heap_.used(), 10000U * 26);
}

TEST_F(ListTest, PushesToAlternateEndsSeldomMoveTheChunk) {
  List list(heap_);
  heap_.fail_after(30);
  for (int i = 0; i < 400; ++i) {
    ASSERT_NO_THROW(list.push(i % 2 == 0 ? ListEnd::front : ListEnd::back, "0123456789", limits_));
  }
}

}  // namespace
}  // namespace inlay::detail
