#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/types/sampling.hpp"
#include "storage/types/sorted_set/packed_scores.hpp"
#include "storage/types/sorted_set/score_order.hpp"

namespace inlay::detail {

class BucketArray;

extern const ValueType kSortedSetType;

// Distinct members ordered by score, then by their bytes. A small set is packed in one buffer; one
// that outgrows its PackLimits becomes, for good, a hash table and a skiplist over the same
// records.
//
// Ranges are ranks: a search turns a bound into a rank, and reading and erasing take those. A walk
// can therefore stop and resume at any rank while the set is unchanged. Members that it hands out
// last until the next change. An operation that throws leaves the contents as they were.
// Used under the command lock.
class SortedSet final : public CollectionOf<SortedSet, kSortedSetType> {
 public:
  explicit SortedSet(Heap& heap) : CollectionOf(heap) {}
  ~SortedSet() override { packed_.clear(heap()); }

  std::size_t size() const override;
  std::string_view encoding() const override { return is_packed() ? "listpack" : "skiplist"; }
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t elements) noexcept override;
  void reseed() override;

  bool is_packed() const { return index_ == nullptr; }
  // For prefetching. Null while packed.
  const BucketArray* element_table() const;

  RankRange all() const { return {0, size()}; }

  std::optional<double> score(std::string_view member) const;
  std::optional<std::size_t> rank(std::string_view member) const;
  // How many members precede this score; or this member, when all scores are equal.
  std::size_t rank_of_score(double score, Ties ties) const;
  std::size_t rank_of_member(std::string_view member, Ties ties) const;

  ScoredMember at(std::size_t rank) const;

  // Calls `visit(ScoredMember)` for each of `ranks`, which must exist.
  template <class Visit>
  void for_each(RankRange ranks, SortOrder order, Visit&& visit) const {
    const bool ascending = order == SortOrder::ascending;
    std::array<ScoredMember, kBatch> batch;
    PackedScores::Place known;
    for (std::size_t left = ranks.size(); left > 0;) {
      const std::size_t count = std::min(left, kBatch);
      const std::size_t first = ascending ? ranks.end - left : ranks.begin + left - count;
      known = read(first, {batch.data(), count}, known);
      for (std::size_t i = 0; i < count; ++i) visit(batch[ascending ? i : count - 1 - i]);
      left -= count;
    }
  }
  template <class Visit>
  void for_each(Visit&& visit) const {
    for_each(all(), SortOrder::ascending, visit);
  }

  // One step of ZSCAN: visits a few members (all, when packed) and returns the next cursor.
  std::uint64_t scan(std::uint64_t cursor, const std::function<void(ScoredMember)>& visit) const;

  // Visits `count` members at random. The set is not empty, and has that many unless they repeat.
  void sample(Random& random, std::uint64_t count, Repeats repeats,
              const std::function<void(ScoredMember)>& visit) const;

  // Adds the member or changes its score, and returns the score that it had. `score` is not NaN,
  // and `member` does not point into this set. Loading in either order is quickest and leanest.
  std::optional<double> put(std::string_view member, double score, const PackLimits& limits);
  // Fills an empty set with distinct members, which it may reorder. If it throws, some are missing.
  void fill(std::span<ScoredMember> members, const PackLimits& limits);
  // Stops packing now if `count` members, or one of `longest` bytes, would not fit.
  void expect(std::size_t count, const PackLimits& limits, std::size_t longest = 0);

  bool erase(std::string_view member) noexcept;
  void erase(RankRange ranks) noexcept;

 private:
  struct Index;
  struct DestroyIndex {
    void operator()(Index* index) const noexcept;
  };
  using OwnedIndex = std::unique_ptr<Index, DestroyIndex>;
  static constexpr std::size_t kBatch = 32;

  PackedScores::Place read(std::size_t first, std::span<ScoredMember> out,
                           PackedScores::Place known = {}) const;
  OwnedIndex build_index() const;
  void unpack();

  PackedScores packed_;
  OwnedIndex index_;
};

}  // namespace inlay::detail
