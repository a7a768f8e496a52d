#include "storage/types/sorted_set/sorted_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <new>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "storage/keyspace/random.hpp"
#include "storage/types/sorted_set/geohash.hpp"

namespace inlay::detail {
namespace {

using Pair = std::pair<double, std::string>;
using Pairs = std::vector<Pair>;

constexpr PackLimits kDefaults;
constexpr PackLimits kNeverPacked{.zset_entries = 0};

Pairs contents(const SortedSet& set, RankRange ranks, SortOrder order = SortOrder::ascending) {
  Pairs pairs;
  set.for_each(ranks, order, [&](ScoredMember m) { pairs.emplace_back(m.score, m.member); });
  return pairs;
}

Pairs contents(const SortedSet& set) { return contents(set, set.all()); }

std::string sixteen_bytes(std::uint64_t number) {
  return std::to_string(1'000'000'000'000'000 + number);
}

// Applies each operation to a set and to a sorted vector, and compares what they answer.
class ModelledSet {
 public:
  ModelledSet(Heap& heap, PackLimits limits) : set_(heap), limits_(limits) {}

  std::size_t size() const { return model_.size(); }

  void put(const std::string& member, double score) {
    ASSERT_EQ(set_.put(member, score, limits_), forget(member));
    const Pair pair{score, member};
    model_.insert(model_.begin() + rank_of(pair), &*scores_.emplace(member, score).first);
  }

  void erase(const std::string& member) {
    ASSERT_EQ(set_.erase(member), forget(member).has_value());
  }

  void erase(RankRange ranks) {
    set_.erase(ranks);
    for (const Pair& pair : slice(ranks)) forget(pair.second);
  }

  void check_member(const std::string& member) const {
    const auto found = scores_.find(member);
    if (found == scores_.end()) {
      ASSERT_FALSE(set_.score(member) || set_.rank(member));
    } else {
      ASSERT_EQ(set_.score(member), found->second);
      ASSERT_EQ(set_.rank(member), rank_of({found->second, member}));
    }
  }

  void check_score(double score) const {
    ASSERT_EQ(set_.rank_of_score(score, Ties::before), rank_of({score, ""}));
    ASSERT_EQ(set_.rank_of_score(score, Ties::after), rank_of({score, "\xff"}));
  }

  void check_range(RankRange ranks) const {
    ASSERT_EQ(set_.size(), size());
    Pairs expected = slice(ranks);
    ASSERT_EQ(contents(set_, ranks), expected);
    std::ranges::reverse(expected);
    ASSERT_EQ(contents(set_, ranks, SortOrder::descending), expected);
  }

 private:
  using Scores = std::map<std::string, double>;

  std::size_t rank_of(const Pair& pair) const {
    const auto is_lower = [&](const Scores::value_type* entry) {
      return entry->second != pair.first ? entry->second < pair.first : entry->first < pair.second;
    };
    return std::partition_point(model_.begin(), model_.end(), is_lower) - model_.begin();
  }

  Pairs slice(RankRange ranks) const {
    Pairs pairs;
    for (std::size_t i = ranks.begin; i < ranks.end; ++i) {
      pairs.emplace_back(model_[i]->second, model_[i]->first);
    }
    return pairs;
  }

  std::optional<double> forget(const std::string& member) {
    const auto found = scores_.find(member);
    if (found == scores_.end()) return std::nullopt;
    const double score = found->second;
    model_.erase(model_.begin() + rank_of({score, member}));
    scores_.erase(found);
    return score;
  }

  SortedSet set_;
  PackLimits limits_;
  Scores scores_;
  std::vector<const Scores::value_type*> model_;
};

struct Workload {
  const char* name;
  PackLimits limits;
  std::uint64_t members;
  std::uint64_t scores;
  int steps;
};

class SortedSetModelTest : public testing::TestWithParam<Workload> {};

TEST_P(SortedSetModelTest, AgreesWithASortedVectorWhileItGrowsAndShrinks) {
  const Workload& load = GetParam();
  Random random(load.members);
  const auto member = [&] { return std::to_string(9'999'950 + random.below(load.members)); };
  const auto score = [&] { return (static_cast<double>(random.below(load.scores)) - 20) / 3; };

  Heap heap(load.scores);
  {
    ModelledSet set(heap, load.limits);
    const auto ranks = [&](std::size_t most) {
      const std::size_t begin = random.below(4) == 0 ? 0 : random.below(set.size() + 1);
      return RankRange{begin, std::min(set.size(), begin + random.below(most))};
    };
    for (int step = 0; step < load.steps && !HasFailure(); ++step) {
      const bool growing = step / (load.steps / 4) % 2 == 0;
      random.below(10) < (growing ? 9 : 2) ? set.put(member(), score()) : set.erase(member());
      if (!growing && step % 100 == 0) set.erase(ranks(150));
      if (step % 4 == 0) set.check_member(member());
      if (step % 4 == 1) set.check_score(score());
      if (step % 64 == 2) set.check_range(ranks(100));
      if (step % 4000 == 3) set.check_range({0, set.size()});
    }
    set.erase(RankRange{0, set.size()});
    set.put("again", 1);
    set.check_range({0, 1});
  }
  EXPECT_EQ(heap.used(), 0U);
}

INSTANTIATE_TEST_SUITE_P(Workloads, SortedSetModelTest,
                         testing::Values(Workload{"Packed", kDefaults, 100, 40, 4000},
                                         Workload{"Unpacking", kDefaults, 300, 1000, 4000},
                                         Workload{"FewRuns", kNeverPacked, 200, 1000, 8000},
                                         Workload{"DistinctScores", kDefaults, 6000, 1'000'000,
                                                  24'000},
                                         Workload{"ManyTies", kDefaults, 3000, 7, 12'000},
                                         Workload{"OneScore", kDefaults, 2000, 1, 8000}),
                         [](const auto& test) { return test.param.name; });

class SortedSetTest : public testing::Test {
 protected:
  void fill(std::uint64_t count, const PackLimits& limits = kDefaults) {
    for (std::uint64_t i = 0; i < count; ++i) {
      set_.put(sixteen_bytes(i), static_cast<double>(i), limits);
    }
  }

  Heap heap_;
  SortedSet set_{heap_};
};

TEST_F(SortedSetTest, StaysPackedUpToTheEntryLimit) {
  fill(128);
  EXPECT_EQ(set_.encoding(), "listpack");
  set_.put("one more", 0, kDefaults);
  EXPECT_EQ(set_.encoding(), "skiplist");
}

TEST_F(SortedSetTest, StaysPackedUpToTheLengthLimit) {
  set_.put(std::string(64, 'x'), 0, kDefaults);
  EXPECT_TRUE(set_.is_packed());
  set_.put(std::string(65, 'x'), 0, kDefaults);
  EXPECT_FALSE(set_.is_packed());
}

TEST_F(SortedSetTest, KeepsMembersOfEveryLengthWhateverTheLimits) {
  constexpr PackLimits kBoundless{.zset_value = std::numeric_limits<std::int64_t>::max()};
  Pairs expected;
  for (const std::size_t size : {0, 1, 126, 127, 128, 4095, 4096, 70'000}) {
    expected.emplace_back(0.1, std::string(size, '\xff'));
    set_.put(expected.back().second, 0.1, kBoundless);
    ASSERT_TRUE(contents(set_) == expected) << size;
  }
}

TEST_F(SortedSetTest, PackingKeepsEveryBitOfAScore) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Pairs expected;
  for (const double score : {-kInfinity, -0.1, 0.0, 5e-324, 1.0, 8193.0, 0x1p53 - 1, kInfinity}) {
    expected.emplace_back(score, std::to_string(expected.size()));
    set_.put(expected.back().second, score, kDefaults);
  }
  EXPECT_EQ(contents(set_), expected);
}

TEST_F(SortedSetTest, FindsMembersByTheirBytesAmongEqualScores) {
  for (std::uint64_t i = 0; i < 500; ++i) {
    set_.put(sixteen_bytes(2 * i), 0, kDefaults);
    const std::uint64_t rank = i * 2 / 3;
    ASSERT_EQ(set_.rank_of_member(sixteen_bytes(2 * rank), Ties::before), rank);
    ASSERT_EQ(set_.rank_of_member(sixteen_bytes(2 * rank), Ties::after), rank + 1);
    ASSERT_EQ(set_.rank_of_member(sixteen_bytes(2 * rank + 1), Ties::before), rank + 1);
  }
}

TEST_F(SortedSetTest, AScanSeesEveryMemberOnce) {
  fill(1000);
  std::vector<ScoredMember> seen;
  const auto collect = [&](ScoredMember member) { seen.push_back(member); };
  for (std::uint64_t cursor = 0; (cursor = set_.scan(cursor, collect)) != 0;) {
  }
  std::sort(seen.begin(), seen.end());
  Pairs pairs;
  for (const ScoredMember& m : seen) pairs.emplace_back(m.score, m.member);
  EXPECT_EQ(pairs, contents(set_));
}

TEST_F(SortedSetTest, ACloneIsEqualAndIndependent) {
  for (const std::uint64_t count : {10, 300}) {
    fill(count);
    const Pairs before = contents(set_);
    const Owned<> clone = set_.clone();
    EXPECT_EQ(clone->encoding(), set_.encoding());
    set_.erase(set_.all());
    EXPECT_EQ(contents(static_cast<const SortedSet&>(*clone)), before);
  }
}

TEST_F(SortedSetTest, AFailedAllocationChangesNothing) {
  Random random(1);
  std::map<std::string, double> model;
  int failures = 0;
  for (int step = 0; step < 1500; ++step) {
    const std::string member = sixteen_bytes(random.below(700));
    const double score = step % 2 == 0 ? random.fraction() : step;
    for (std::size_t allowed = 0;; ++allowed) {
      heap_.fail_after(allowed);
      try {
        set_.put(member, score, kDefaults);
        break;
      } catch (const std::bad_alloc&) {
        ++failures;
        ASSERT_EQ(set_.size(), model.size());
        ASSERT_EQ(set_.score(member).value_or(-1), model.contains(member) ? model[member] : -1);
      }
    }
    model[member] = score;
  }
  heap_.stop_failing();

  std::set<Pair> expected;
  for (const auto& [member, score] : model) expected.emplace(score, member);
  EXPECT_EQ(contents(set_), Pairs(expected.begin(), expected.end()));
  EXPECT_GT(failures, 700);
  set_.free_incrementally(SIZE_MAX);
  EXPECT_LT(heap_.used(), 256U);
}

TEST_F(SortedSetTest, DismantlingGoesInSlices) {
  fill(3000);
  int slices = 1;
  while (!set_.free_incrementally(100)) ++slices;
  EXPECT_GT(slices, 30);
  EXPECT_LT(heap_.used(), 256U);
}

TEST_F(SortedSetTest, ReportsTheMemoryThatItTakes) {
  fill(3000);
  set_.erase(RankRange{100, 1100});
  const auto used = static_cast<double>(heap_.used());
  EXPECT_NEAR(static_cast<double>(set_.memory_usage()), used, used / 20);
}

TEST(SortedSetMemoryTest, RunsStayFullInAnyOrderOfInsertion) {
  constexpr std::uint64_t kCount = 10'000;
  const auto bytes_per_member = [](auto score_of) {
    Heap heap;
    SortedSet set(heap);
    for (std::uint64_t i = 0; i < kCount; ++i) set.put(sixteen_bytes(i), score_of(i), kDefaults);
    return heap.used() / kCount;
  };
  Random random(1);
  EXPECT_LE(bytes_per_member([](std::uint64_t i) { return static_cast<double>(i); }), 60U);
  EXPECT_LE(bytes_per_member([](std::uint64_t i) { return -static_cast<double>(i); }), 60U);
  EXPECT_LE(bytes_per_member([&](std::uint64_t) { return std::floor(random.fraction() * 1e12); }),
            64U);
}

TEST(GeohashTest, AScoreGivesItsPointBackWithinHalfAMeter) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const GeoPoint point{random.fraction() * 360 - 180, random.fraction() * 170 - 85};
    ASSERT_LT(distance_in_meters(point, geo_point(geo_score(point))), 0.5);
  }
}

TEST(GeohashTest, TheCoverHoldsEveryPointOfAnAreaOnce) {
  Random random(2);
  const auto around = [&](double middle, double spread) {
    return middle + (random.fraction() * 2 - 1) * spread;
  };
  int inside = 0;
  for (int i = 0; i < 500; ++i) {
    const double km = std::pow(10, around(0, 2.7));
    const GeoArea area{{around(0, 180), around(0, 70)}, i % 2 == 0, km, km, 1000};
    const std::vector<ScoreInterval> cells = area.cover();
    for (int j = 0; j < 20; ++j) {
      const double score = geo_score({std::remainder(around(area.center.longitude, km / 60), 360),
                                      around(area.center.latitude, km / 100)});
      if (!area.reach(geo_point(score))) continue;
      ++inside;
      const auto holds = [&](ScoreInterval cell) {
        return cell.begin <= score && score < cell.end;
      };
      ASSERT_EQ(std::ranges::count_if(cells, holds), 1);
    }
  }
  EXPECT_GT(inside, 3000);
}

}  // namespace
}  // namespace inlay::detail
