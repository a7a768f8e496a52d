#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/types/sorted_set/score_order.hpp"
#include "storage/types/sorted_set/score_record.hpp"

namespace inlay::detail {

// Records in score order, with search by score, member or rank in logarithmic time. It does not
// own them.
//
// Cache misses are a skiplist's cost, so each node stands for a sorted run of up to 64 entries,
// and scores are copied into the runs and the links: a search reads a record only to break a tie.
// The towers are allocated apart from the runs, where they stay dense enough to be cached.
//
// Only the constructor and `insert` can throw, and they then change nothing. Used under the command
// lock.
class Skiplist {
 public:
  struct Entry {
    double score;
    ScoreRecord* record;
  };

  explicit Skiplist(Heap& heap);
  Skiplist(const Skiplist&) = delete;
  Skiplist& operator=(const Skiplist&) = delete;
  ~Skiplist();

  std::size_t size() const { return size_; }
  // Bytes of the towers and runs, without the records.
  std::size_t memory_usage() const { return bytes_; }

  // The entry must not be in the list. One member may be there under two scores.
  void insert(Entry entry);
  // The entry must be in the list.
  void erase(Entry entry) noexcept;
  std::size_t rank(Entry entry) const;
  // Reads none of the records that it removes, so they may be gone already.
  void erase(RankRange ranks) noexcept;

  // How many entries precede this score; or this member, when all scores are equal.
  std::size_t rank_of_score(double score, Ties ties) const;
  std::size_t rank_of_member(std::string_view member, Ties ties) const;

  // Copies the entries from rank `first` on, all of which must exist, and starts loading their
  // records.
  void read(std::size_t first, std::span<Entry> out) const;

  // Frees runs of about `entries` entries. True once all are gone; until then the list is fit only
  // for more of this.
  bool free_incrementally(std::size_t entries) noexcept;

 private:
  struct Link;
  struct Node;
  struct Place;
  struct Path;
  struct RunStart {
    Node* node = nullptr;
    std::size_t rank = 0;
  };

  template <class Passes>
  Place descend(Passes passes, Path& path) const;
  template <class Precedes>
  Place search(Precedes precedes, Path& path) const;
  Place find(Entry entry, Path& path) const;
  Place at(std::size_t rank, Path& path) const;

  void make_room(const Place& place);
  void remove(const Place& place, std::size_t count, const Path& path) noexcept;
  void merge_if_sparse(Node* node) noexcept;
  void move_boundary(Node* left, std::size_t left_size) noexcept;
  void add_to_spans(Node* node, std::ptrdiff_t change) noexcept;
  void link_after(Node* node, Node* fresh) noexcept;
  unsigned random_height();
  Node* new_node(unsigned height);
  void free_node(Node* node) noexcept;

  Heap* heap_;
  Random random_;
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
  unsigned height_ = 1;  // Levels in use.
  Node* head_;           // Holds the first run, the only one that can be empty.
  // Of the last search, since a read mostly starts there. An insertion ends with a search of its
  // own and moves no run's start up to there; a removal forgets it.
  mutable RunStart last_reached_;
};

}  // namespace inlay::detail
