#include "storage/types/sorted_set/sorted_set.hpp"

#include <new>
#include <utility>

#include "storage/keyspace/hash_table.hpp"
#include "storage/types/sorted_set/skiplist.hpp"

namespace inlay::detail {
namespace {

bool can_pack(std::size_t count, std::size_t longest, const PackLimits& limits) {
  return count <= PackedScores::kMaxSize && std::cmp_less_equal(count, limits.zset_entries) &&
         longest <= PackedScores::kMaxMemberSize && std::cmp_less_equal(longest, limits.zset_value);
}

}  // namespace

// A large set. It owns the records, each of which is in both the table and the list.
struct SortedSet::Index {
  explicit Index(Heap& owner) : heap(&owner), table(owner), list(owner) {}

  bool free_incrementally(std::size_t elements) noexcept {
    return table.drain([this](ScoreRecord* record) { record->destroy(*heap); }, elements) &&
           list.free_incrementally(elements);
  }

  void add(ScoredMember value, KeyHash hash) {
    ScoreRecord* record = list_new_record(value);
    try {
      table.insert(record, hash);
    } catch (...) {
      unlist(record);
      throw;
    }
  }

  // The new entry goes in first, so that the old one stays if there is no memory for it.
  void rescore(ScoreRecord* record, KeyHash hash, double score) {
    if (record->can_hold(score)) {
      list.insert({score, record});
      list.erase({record->score(), record});
      record->set_score(score);
    } else {
      table.replace(record, list_new_record({score, record->key()}), hash);
      unlist(record);
    }
  }

  ScoreRecord* list_new_record(ScoredMember value) {
    ScoreRecord* record = ScoreRecord::create(*heap, value);
    record_bytes += Heap::good_size(record->block_size());
    try {
      list.insert({value.score, record});
    } catch (...) {
      free(record);
      throw;
    }
    return record;
  }

  void unlist(ScoreRecord* record) noexcept {
    list.erase({record->score(), record});
    free(record);
  }

  void free(ScoreRecord* record) noexcept {
    record_bytes -= Heap::good_size(record->block_size());
    record->destroy(*heap);
  }

  Heap* heap;
  HashTable<ScoreRecord> table;
  Skiplist list;
  std::size_t record_bytes = 0;
};

void SortedSet::DestroyIndex::operator()(Index* index) const noexcept {
  Heap& heap = *index->heap;
  index->free_incrementally(SIZE_MAX);
  index->~Index();
  heap.free(index, sizeof(Index));
}

std::size_t SortedSet::size() const { return is_packed() ? packed_.size() : index_->list.size(); }

const BucketArray* SortedSet::element_table() const {
  return is_packed() ? nullptr : &index_->table;
}

std::size_t SortedSet::memory_usage() const {
  if (is_packed()) return sizeof *this + packed_.memory_usage();
  return sizeof *this + Heap::good_size(sizeof(Index)) + index_->table.memory_usage() +
         index_->list.memory_usage() + index_->record_bytes;
}

Owned<> SortedSet::clone() const {
  auto copy = make_collection<SortedSet>(heap());
  if (is_packed()) {
    copy->packed_.copy_from(heap(), packed_);
  } else {
    copy->index_ = build_index();
  }
  return copy;
}

bool SortedSet::free_incrementally(std::size_t elements) noexcept {
  return is_packed() || index_->free_incrementally(elements);
}

void SortedSet::reseed() {
  if (!is_packed()) index_->table.reseed();
}

std::optional<double> SortedSet::score(std::string_view member) const {
  if (is_packed()) {
    if (const auto found = packed_.find(member)) return found->score;
  } else if (const ScoreRecord* record = index_->table.find(member)) {
    return record->score();
  }
  return std::nullopt;
}

std::optional<std::size_t> SortedSet::rank(std::string_view member) const {
  if (is_packed()) {
    if (const auto found = packed_.find(member)) return found->rank;
  } else if (ScoreRecord* record = index_->table.find(member)) {
    return index_->list.rank({record->score(), record});
  }
  return std::nullopt;
}

std::size_t SortedSet::rank_of_score(double score, Ties ties) const {
  return is_packed() ? packed_.rank_of_score(score, ties) : index_->list.rank_of_score(score, ties);
}

std::size_t SortedSet::rank_of_member(std::string_view member, Ties ties) const {
  return is_packed() ? packed_.rank_of_member(member, ties)
                     : index_->list.rank_of_member(member, ties);
}

ScoredMember SortedSet::at(std::size_t rank) const {
  ScoredMember value{};
  read(rank, {&value, 1});
  return value;
}

PackedScores::Place SortedSet::read(std::size_t first, std::span<ScoredMember> out,
                                    PackedScores::Place known) const {
  if (is_packed()) return packed_.read(first, out, known);
  std::array<Skiplist::Entry, kBatch> entries;
  index_->list.read(first, {entries.data(), out.size()});
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = {entries[i].score, entries[i].record->key()};
  return {};
}

std::uint64_t SortedSet::scan(std::uint64_t cursor,
                              const std::function<void(ScoredMember)>& visit) const {
  if (is_packed()) {
    for_each(visit);
    return 0;
  }
  return index_->table.scan(
      cursor, [&](const ScoreRecord* record) { visit({record->score(), record->key()}); });
}

void SortedSet::sample(Random& random, std::uint64_t count, Repeats repeats,
                       const std::function<void(ScoredMember)>& visit) const {
  if (is_packed()) {
    std::vector<ScoredMember> members(size());
    packed_.read(0, members, {});
    sample_indexes(size(), random, count, repeats, [&](std::size_t i) { visit(members[i]); });
  } else {
    sample_nodes(index_->table, random, count, repeats,
                 [&](const ScoreRecord* record) { visit({record->score(), record->key()}); });
  }
}

std::optional<double> SortedSet::put(std::string_view member, double score,
                                     const PackLimits& limits) {
  if (is_packed()) {
    if (const auto old = packed_.find(member)) {
      if (old->score == score) return old->score;
      packed_.insert(heap(), {score, member});
      const std::size_t stale = old->rank + (score < old->score ? 1 : 0);
      packed_.erase(heap(), {stale, stale + 1});
      return old->score;
    }
    if (can_pack(packed_.size() + 1, member.size(), limits)) {
      packed_.insert(heap(), {score, member});
      return std::nullopt;
    }
    unpack();
  }

  const KeyHash hash = index_->table.hash(member);
  ScoreRecord* record = index_->table.find(member, hash);
  if (record == nullptr) {
    index_->add({score, member}, hash);
    return std::nullopt;
  }
  const double old = record->score();
  if (old != score) index_->rescore(record, hash, score);
  return old;
}

void SortedSet::fill(std::span<ScoredMember> members, const PackLimits& limits) {
  std::size_t longest = 0;
  for (const ScoredMember& each : members) longest = std::max(longest, each.member.size());
  expect(members.size(), limits, longest);
  if (!is_packed()) {
    for (const auto& [score, member] : members) put(member, score, limits);
    return;
  }
  // From the top down, so that each search ends at once.
  std::sort(members.begin(), members.end());
  std::for_each(members.rbegin(), members.rend(),
                [&](ScoredMember each) { packed_.insert(heap(), each); });
}

void SortedSet::expect(std::size_t count, const PackLimits& limits, std::size_t longest) {
  if (is_packed() && !can_pack(count, longest, limits)) unpack();
}

bool SortedSet::erase(std::string_view member) noexcept {
  if (is_packed()) {
    const auto found = packed_.find(member);
    if (found) packed_.erase(heap(), {found->rank, found->rank + 1});
    return found.has_value();
  }
  const KeyHash hash = index_->table.hash(member);
  ScoreRecord* record = index_->table.find(member, hash);
  if (record == nullptr) return false;
  index_->table.erase(record, hash);
  index_->unlist(record);
  return true;
}

void SortedSet::erase(RankRange ranks) noexcept {
  if (is_packed()) return packed_.erase(heap(), ranks);

  // In stages over a batch, so that the misses of each stage overlap.
  std::array<Skiplist::Entry, kBatch> entries;
  std::array<KeyHash, kBatch> hashes;
  for (std::size_t first = ranks.begin; first < ranks.end; first += kBatch) {
    const std::size_t count = std::min(ranks.end - first, kBatch);
    index_->list.read(first, {entries.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = index_->table.hash(entries[i].record->key());
      index_->table.prefetch(hashes[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      index_->table.erase(entries[i].record, hashes[i]);
      index_->free(entries[i].record);
    }
  }
  index_->list.erase(ranks);
}

SortedSet::OwnedIndex SortedSet::build_index() const {
  auto index = make_on_heap<Index, OwnedIndex>(heap());
  index->table.reserve(size());
  for_each([&](ScoredMember value) { index->add(value, index->table.hash(value.member)); });
  return index;
}

void SortedSet::unpack() {
  index_ = build_index();
  packed_.clear(heap());
}

}  // namespace inlay::detail
