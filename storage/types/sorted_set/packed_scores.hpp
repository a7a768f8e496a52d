#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "storage/keyspace/heap.hpp"
#include "storage/types/sorted_set/score_order.hpp"

namespace inlay::detail {

// A small sorted set's members, in order in one buffer. Every operation is a linear walk. The
// owner passes its heap in, and calls `clear` last. What adds entries can throw, and it then
// changes nothing. Used under the command lock.
class PackedScores {
 public:
  static constexpr std::size_t kMaxMemberSize = 4095;
  static constexpr std::size_t kMaxSize = 65535;

  struct Found {
    std::size_t rank;
    double score;
  };

  struct Place {
    std::size_t rank = 0;
    std::size_t offset = 0;
  };

  PackedScores() = default;
  PackedScores(const PackedScores&) = delete;
  PackedScores& operator=(const PackedScores&) = delete;

  std::size_t size() const { return size_; }
  std::size_t memory_usage() const { return capacity_; }

  std::optional<Found> find(std::string_view member) const;
  // How many entries come before the first that does not precede this score, or this member.
  std::size_t rank_of_score(double score, Ties ties) const;
  std::size_t rank_of_member(std::string_view member, Ties ties) const;
  // The entries from rank `first` on, all of which must exist. Returns the place after them, which
  // spares a further read the walk up to there.
  Place read(std::size_t first, std::span<ScoredMember> out, Place known) const;

  // One member may be there under two scores. Its bytes must lie outside this buffer.
  void insert(Heap& heap, ScoredMember value);
  // It must be empty.
  void copy_from(Heap& heap, const PackedScores& other);
  void erase(Heap& heap, RankRange ranks) noexcept;
  void clear(Heap& heap) noexcept;

 private:
  template <class Skips>
  Place skip_while(Skips skips) const;
  std::size_t skip(std::size_t offset, std::size_t entries) const;
  void set_capacity(Heap& heap, std::size_t bytes);

  char* data_ = nullptr;
  std::uint32_t used_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace inlay::detail
