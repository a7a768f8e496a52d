#pragma once

// The order of a sorted set, and places within it.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inlay::detail {

// Ordered by score, then by the member's bytes. The score is never NaN.
struct ScoredMember {
  double score;
  std::string_view member;

  friend bool operator<(const ScoredMember& a, const ScoredMember& b) {
    return a.score < b.score || (a.score == b.score && a.member < b.member);
  }
};

// The ranks from `begin` up to but not including `end`, counted from the lowest member.
struct RankRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

enum class SortOrder : std::uint8_t { ascending, descending };

// Where a search stops among the entries that equal what it looks for.
enum class Ties : std::uint8_t { before, after };

template <class T>
constexpr bool precedes(const T& entry, const T& sought, Ties ties) {
  return ties == Ties::before ? entry < sought : entry <= sought;
}

}  // namespace inlay::detail
