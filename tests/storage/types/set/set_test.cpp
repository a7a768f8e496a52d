#include "storage/types/set/set.hpp"

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "tests/storage/types/collection_test.hpp"

namespace inlay::detail {
namespace {

class SetTest : public CollectionTest {
 protected:
  static Strings members(const Set& set) {
    Strings result;
    set.for_each([&](std::string_view member) { result.emplace_back(member); });
    return result;
  }

  void fill(Set& set, const Strings& added) {
    for (const std::string& member : added) set.insert(member, limits_);
  }

  std::string member(bool integers_only) {
    if (!integers_only && random_.below(8) == 0) return text(300);
    const auto magnitude = std::int64_t{1} << (7 + 8 * random_.below(7));
    const auto nudge = static_cast<std::int64_t>(random_.below(4));
    return std::to_string((random_.below(2) == 0 ? magnitude : -magnitude) - nudge);
  }
};

TEST_F(SetTest, MatchesAStandardSetThroughFailedAllocations) {
  for (int round = 0; round < 40; ++round) {
    limits_.set_integer_entries = static_cast<std::int64_t>(random_.below(60));
    limits_.set_entries = static_cast<std::int64_t>(random_.below(60));
    limits_.set_value = round % 2 == 0 ? 300 : 10;
    Set set(heap_);
    std::set<std::string> model;
    for (int step = 0; step < 300; ++step) {
      const std::string name = member(step < round * 5);
      bool changed = false;
      if (random_.below(3) == 0) {
        ASSERT_TRUE(attempt([&] { changed = set.erase(name); }));
        ASSERT_EQ(changed, model.erase(name) == 1);
      } else if (attempt([&] { changed = set.insert(name, limits_); })) {
        ASSERT_EQ(changed, model.insert(name).second);
      }
      ASSERT_EQ(set.contains(name), model.contains(name));
      ASSERT_EQ(set.size(), model.size());
    }
    attempt([&] {
      Strings seen = members(static_cast<Set&>(*set.clone()));
      std::sort(seen.begin(), seen.end());
      EXPECT_EQ(seen, Strings(model.begin(), model.end()));
    });
  }
  EXPECT_GT(failures_, 100);
}

TEST_F(SetTest, IntegersAreSortedUntilAStringJoinsThem) {
  Set set(heap_);
  fill(set, {"5", "-9223372036854775808", "128", "9223372036854775807", "-129", "007", "1"});
  EXPECT_EQ(members(set), (Strings{"-9223372036854775808", "-129", "5", "128",
                                   "9223372036854775807", "007", "1"}));
}

TEST_F(SetTest, LimitsBeyondWhatCanBePackedAreSafe) {
  limits_.set_value = limits_.set_entries = limits_.set_integer_entries = INT64_MAX;
  Set strings(heap_);
  for (int i = 0; i < 100; ++i) strings.insert(std::string(1000, 'x') + std::to_string(i), limits_);
  EXPECT_EQ(members(strings).size(), 100U);
  Set integers(heap_);
  for (int i = 0; i < 9000; ++i) integers.insert(std::to_string(INT64_MIN + i), limits_);
  EXPECT_EQ(members(integers).size(), 9000U);
}

TEST_F(SetTest, AScanSeesEachMemberOnce) {
  Set set(heap_);
  for (int i = 0; i < 1000; ++i) set.insert(sixteen_bytes(i), limits_);
  Strings seen;
  std::uint64_t cursor = 0;
  do {
    cursor = set.scan(cursor, [&](std::string_view name) { seen.emplace_back(name); });
  } while (cursor != 0);
  EXPECT_EQ(seen.size(), 1000U);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 1000U);
}

TEST_F(SetTest, SamplesWithoutRepeatsAreDistinctAndReachEveryMember) {
  for (const auto& [prefix, size] : {std::pair{"", 40}, {"m", 40}, {"m", 160}}) {
    Set set(heap_);
    for (int i = 0; i < size; ++i) set.insert(prefix + std::to_string(i), limits_);
    for (const std::size_t count : {1, 15, 39}) {
      std::set<std::string> reached;
      for (std::size_t drawn = 0; drawn < 20U * size; drawn += count) {
        std::set<std::string> sample;
        set.sample(random_, count, Repeats::forbidden, [&](auto name) { sample.emplace(name); });
        ASSERT_EQ(sample.size(), count);
        reached.merge(sample);
      }
      EXPECT_EQ(reached.size(), set.size());
    }
  }
}

TEST_F(SetTest, AMemberOfALargeSetSpendsOneByteBesideItsBucket) {
  limits_.set_entries = 0;
  Set set(heap_);
  set.insert("first", limits_);
  const std::size_t before = heap_.used();
  set.insert("fifteen bytes..", limits_);
  EXPECT_EQ(heap_.used() - before, 16U);
}

}  // namespace
}  // namespace inlay::detail
