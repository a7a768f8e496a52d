// The sorted set alone, with 16-byte members, at sizes that do and do not fit in the cache.

#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "storage/keyspace/random.hpp"
#include "storage/types/sorted_set/sorted_set.hpp"

namespace inlay::detail {
namespace {

constexpr PackLimits kLimits;

class Member {
 public:
  explicit Member(std::uint64_t number) { std::memcpy(bytes_.data(), &number, sizeof number); }
  operator std::string_view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, 16> bytes_{};
};

struct RandomSet {
  explicit RandomSet(const benchmark::State& state) : size(state.range(0)) {
    for (std::uint64_t i = 0; i < size; ++i) set.put(Member(i), random.fraction(), kLimits);
  }

  std::uint64_t size;
  Random random{1};
  Heap heap;
  SortedSet set{heap};
};

template <class ScoreOf>
void load(benchmark::State& state, ScoreOf score_of) {
  const std::int64_t size = state.range(0);
  while (state.KeepRunningBatch(size)) {
    Heap heap;
    SortedSet set(heap);
    for (std::int64_t i = 0; i < size; ++i) set.put(Member(i), score_of(i), kLimits);
    state.counters["bytes_per_member"] = static_cast<double>(heap.used()) / size;
  }
}

void SkiplistLoadRandom(benchmark::State& state) {
  Random random(1);
  load(state, [&](std::int64_t) { return static_cast<double>(random.below(1'000'000'000)); });
}

void SkiplistLoadAscending(benchmark::State& state) {
  load(state, [](std::int64_t i) { return static_cast<double>(i); });
}

void SkiplistChangeScore(benchmark::State& state) {
  RandomSet data(state);
  while (state.KeepRunning()) {
    data.set.put(Member(data.random.below(data.size)), data.random.fraction(), kLimits);
  }
}

void SkiplistRank(benchmark::State& state) {
  RandomSet data(state);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(data.set.rank(Member(data.random.below(data.size))));
  }
}

void SkiplistTenFromAScore(benchmark::State& state) {
  RandomSet data(state);
  while (state.KeepRunning()) {
    const std::size_t first = data.set.rank_of_score(data.random.fraction(), Ties::before);
    data.set.for_each({first, std::min(first + 10, data.set.size())}, SortOrder::ascending,
                      [](ScoredMember entry) {
                        char last = entry.member.back();
                        benchmark::DoNotOptimize(last);
                      });
  }
}

void SkiplistDelayQueue(benchmark::State& state) {
  RandomSet data(state);
  for (std::uint64_t next = data.size; state.KeepRunning(); ++next) {
    data.set.put(Member(next), static_cast<double>(next), kLimits);
    data.set.erase(RankRange{0, 1});
  }
}

BENCHMARK(SkiplistLoadRandom)->Arg(10'000)->Arg(1'000'000);
BENCHMARK(SkiplistLoadAscending)->Arg(10'000)->Arg(1'000'000);
BENCHMARK(SkiplistChangeScore)->Arg(100)->Arg(10'000)->Arg(1'000'000);
BENCHMARK(SkiplistRank)->Arg(100)->Arg(10'000)->Arg(1'000'000);
BENCHMARK(SkiplistTenFromAScore)->Arg(100)->Arg(10'000)->Arg(1'000'000);
BENCHMARK(SkiplistDelayQueue)->Arg(10'000)->Arg(1'000'000);

}  // namespace
}  // namespace inlay::detail
