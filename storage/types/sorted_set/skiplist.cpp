#include "storage/types/sorted_set/skiplist.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <new>

#include "storage/keyspace/prefetch.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kRunCapacity = 64;
constexpr std::size_t kRunBytes = kRunCapacity * sizeof(Skiplist::Entry);
constexpr std::size_t kEntriesPerCacheLine = 64 / sizeof(Skiplist::Entry);
// A full run spills into a neighbour with this much room before it splits, which keeps runs about
// five sixths full under random insertion, against two thirds with splits alone.
constexpr std::size_t kWorthSharing = 6;
// The gap between these two keeps a run from merging and splitting by turns.
constexpr std::size_t kSparseRun = kRunCapacity * 3 / 8;
constexpr std::size_t kMergedRun = kRunCapacity * 7 / 8;

constexpr unsigned kMaxHeight = 16;
constexpr unsigned kNodesPerLevelUp = 3;

// A bisection that does not branch on the answers, half of which the processor would guess wrong.
template <class Precedes>
std::size_t count_preceding(std::size_t size, Precedes precedes) {
  std::size_t first = 0;
  while (size > 0) {
    const std::size_t is_before = precedes(first + size / 2);
    first += is_before * (size / 2 + 1);
    size = (size - is_before) / 2;
  }
  return first;
}

}  // namespace

struct Skiplist::Link {
  Node* next = nullptr;
  double next_score = 0;  // Of the first entry in `next`.
  std::size_t span = 0;   // Entries from the start of this run to that of `next`, or to the end.
  Node* previous = nullptr;
};

// Its links follow it in the same block.
struct Skiplist::Node {
  Entry* run;
  unsigned height;

  static std::size_t block_size(unsigned levels) { return sizeof(Node) + levels * sizeof(Link); }
  Link* links() { return reinterpret_cast<Link*>(this + 1); }
  std::size_t size() { return links()->span; }
  Node* next() { return links()->next; }
  Node* previous() { return links()->previous; }

  void publish_first_score() {
    if (previous() == nullptr || size() == 0) return;
    for (unsigned level = 0; level < height; ++level) {
      links()[level].previous->links()[level].next_score = run->score;
    }
  }

  // The run must be empty.
  void unlink() {
    for (unsigned level = 0; level < height; ++level) {
      const Link& link = links()[level];
      Link& before = link.previous->links()[level];
      before = {link.next, link.next_score, before.span + link.span, before.previous};
      if (link.next != nullptr) link.next->links()[level].previous = link.previous;
    }
  }
};

struct Skiplist::Place {
  Node* node;
  std::size_t index;  // Within the run.
  std::size_t rank;
};

// At each level in use, the link whose span covers a place.
struct Skiplist::Path {
  std::array<Link*, kMaxHeight> links;
};

Skiplist::Skiplist(Heap& heap)
    : heap_(&heap), random_(heap.hash_seed()), head_(new_node(kMaxHeight)) {}

Skiplist::~Skiplist() { free_incrementally(SIZE_MAX); }

bool Skiplist::free_incrementally(std::size_t entries) noexcept {
  for (std::size_t done = 0; head_ != nullptr && done < entries; done += kRunCapacity) {
    Node* next = head_->next();
    free_node(head_);
    head_ = next;
  }
  return head_ == nullptr;
}

// The start of the last run that `passes(link, rank of that run)` lets the search move to.
template <class Passes>
Skiplist::Place Skiplist::descend(Passes passes, Path& path) const {
  Node* node = head_;
  std::size_t rank = 0;
  for (unsigned level = height_; level-- > 0;) {
    Link* link = node->links() + level;
    while (link->next != nullptr && passes(*link, rank + link->span)) {
      rank += link->span;
      node = link->next;
      link = node->links() + level;
    }
    path.links[level] = link;
  }
  last_reached_ = {node, rank};
  return {node, 0, rank};
}

// The place just after the last entry for which `precedes(score, get_member)` holds.
template <class Precedes>
Skiplist::Place Skiplist::search(Precedes precedes, Path& path) const {
  const Place start = descend(
      [&](const Link& link, std::size_t) {
        return precedes(link.next_score, [&] { return link.next->run->record->key(); });
      },
      path);

  // Asking for the whole run at once costs one miss, where bisecting it cold costs four.
  const Entry* run = start.node->run;
  const std::size_t size = start.node->size();
  for (std::size_t i = 0; i < size; i += kEntriesPerCacheLine) prefetch_line(run + i);
  const std::size_t index = count_preceding(size, [&](std::size_t i) {
    return precedes(run[i].score, [&] { return run[i].record->key(); });
  });
  return {start.node, index, start.rank + index};
}

// The place just after `entry`, or where it belongs.
Skiplist::Place Skiplist::find(Entry entry, Path& path) const {
  return search(
      [entry](double score, auto member) {
        if (score == entry.score) [[unlikely]] {
          return member() <= entry.record->key();
        }
        return score < entry.score;
      },
      path);
}

Skiplist::Place Skiplist::at(std::size_t rank, Path& path) const {
  const Place start = descend([rank](const Link&, std::size_t next) { return next <= rank; }, path);
  return {start.node, rank - start.rank, rank};
}

std::size_t Skiplist::rank(Entry entry) const {
  Path path;
  return find(entry, path).rank - 1;
}

std::size_t Skiplist::rank_of_score(double score, Ties ties) const {
  Path path;
  return search([=](double other, auto) { return precedes(other, score, ties); }, path).rank;
}

std::size_t Skiplist::rank_of_member(std::string_view member, Ties ties) const {
  Path path;
  return search([=](double, auto other) { return precedes(other(), member, ties); }, path).rank;
}

void Skiplist::read(std::size_t first, std::span<Entry> out) const {
  Path path;
  const auto [node, start] = last_reached_;
  const bool is_near = node != nullptr && first >= start && first - start <= node->size();
  Place place = is_near ? Place{node, first - start, first} : at(first, path);
  for (Entry& entry : out) {
    if (place.index == place.node->size()) {
      place.node = place.node->next();
      place.index = 0;
    }
    entry = place.node->run[place.index++];
    // Even a short record often straddles two cache lines.
    const char* bytes = reinterpret_cast<const char*>(entry.record);
    prefetch_line(bytes);
    prefetch_line(bytes + 23);
  }
  last_reached_ = {place.node, first + out.size() - place.index};
}

void Skiplist::insert(Entry entry) {
  Path path;
  Place place = find(entry, path);
  if (place.node->size() == kRunCapacity) {
    make_room(place);
    place = find(entry, path);
  }
  // Only in the head can an entry come first, so no link's score changes.
  Entry* run = place.node->run;
  const std::size_t size = place.node->size();
  std::copy_backward(run + place.index, run + size, run + size + 1);
  run[place.index] = entry;
  for (unsigned level = 0; level < height_; ++level) ++path.links[level]->span;
  ++size_;
}

// Leaves room in every run that an entry meant for `place` may then belong to.
void Skiplist::make_room(const Place& place) {
  Node* node = place.node;
  for (Node* left : {node, node->previous()}) {
    if (left == nullptr || left->next() == nullptr) continue;
    const std::size_t total = left->size() + left->next()->size();
    if (total + kWorthSharing <= 2 * kRunCapacity) return move_boundary(left, total / 2);
  }

  // Entries that arrive in order, either way, leave nearly full runs behind them.
  std::size_t kept = kRunCapacity / 2;
  if (place.rank == size_) kept = kRunCapacity - 1;
  if (place.rank == 0) kept = 1;
  link_after(node, new_node(random_height()));
  move_boundary(node, kept);
}

void Skiplist::erase(Entry entry) noexcept {
  Path path;
  const Place after = find(entry, path);
  remove({after.node, after.index - 1, after.rank - 1}, 1, path);
}

void Skiplist::erase(RankRange ranks) noexcept {
  while (!ranks.empty()) {
    Path path;
    const Place place = at(ranks.begin, path);
    const std::size_t count = std::min(ranks.size(), place.node->size() - place.index);
    remove(place, count, path);
    ranks.end -= count;
  }
}

void Skiplist::remove(const Place& place, std::size_t count, const Path& path) noexcept {
  Node* node = place.node;
  std::copy(node->run + place.index + count, node->run + node->size(), node->run + place.index);
  for (unsigned level = 0; level < height_; ++level) path.links[level]->span -= count;
  size_ -= count;
  last_reached_ = {};
  if (place.index == 0) node->publish_first_score();
  merge_if_sparse(node);
}

void Skiplist::merge_if_sparse(Node* node) noexcept {
  if (node->size() > kSparseRun) return;
  for (Node* left : {node->previous(), node}) {
    if (left == nullptr || left->next() == nullptr) continue;
    Node* right = left->next();
    const std::size_t total = left->size() + right->size();
    if (total > kMergedRun && node->size() > 0) continue;

    move_boundary(left, total);
    right->unlink();
    free_node(right);
    while (height_ > 1 && head_->links()[height_ - 1].next == nullptr) --height_;
    return;
  }
}

// Moves entries between `left` and the node after it, until `left` has `left_size`.
void Skiplist::move_boundary(Node* left, std::size_t left_size) noexcept {
  Node* right = left->next();
  Entry* left_end = left->run + left->size();
  Entry* right_end = right->run + right->size();
  const std::ptrdiff_t gain = left->run + left_size - left_end;
  if (gain == 0) return;
  if (gain > 0) {
    std::copy(right->run, right->run + gain, left_end);
    std::copy(right->run + gain, right_end, right->run);
  } else {
    std::copy_backward(right->run, right_end, right_end - gain);
    std::copy(left_end + gain, left_end, right->run);
  }
  add_to_spans(left, gain);
  add_to_spans(right, -gain);
  right->publish_first_score();
}

void Skiplist::add_to_spans(Node* node, std::ptrdiff_t change) noexcept {
  for (unsigned level = 0; level < height_; ++level) {
    while (node->height <= level) node = node->links()[level - 1].previous;
    node->links()[level].span += static_cast<std::size_t>(change);
  }
}

// `fresh` is empty, and must get entries before the next search.
void Skiplist::link_after(Node* node, Node* fresh) noexcept {
  for (; height_ < fresh->height; ++height_) head_->links()[height_] = {.span = size_};

  std::size_t distance = node->size();
  for (unsigned level = 0; level < fresh->height; ++level) {
    while (node->height <= level) {
      node = node->links()[level - 1].previous;
      distance += node->links()[level - 1].span;
    }
    Link& before = node->links()[level];
    fresh->links()[level] = {before.next, before.next_score, before.span - distance, node};
    if (before.next != nullptr) before.next->links()[level].previous = fresh;
    before.next = fresh;
    before.span = distance;
  }
}

unsigned Skiplist::random_height() {
  unsigned height = 1;
  while (height < kMaxHeight && random_.below(kNodesPerLevelUp) == 0) ++height;
  return height;
}

Skiplist::Node* Skiplist::new_node(unsigned height) {
  auto* run = static_cast<Entry*>(heap_->allocate(kRunBytes));
  void* block = nullptr;
  try {
    block = heap_->allocate(Node::block_size(height));
  } catch (...) {
    heap_->free(run, kRunBytes);
    throw;
  }
  auto* node = new (block) Node{run, height};
  std::uninitialized_default_construct_n(node->links(), height);
  bytes_ += kRunBytes + Heap::good_size(Node::block_size(height));
  return node;
}

void Skiplist::free_node(Node* node) noexcept {
  const std::size_t block_size = Node::block_size(node->height);
  bytes_ -= kRunBytes + Heap::good_size(block_size);
  heap_->free(node->run, kRunBytes);
  heap_->free(node, block_size);
}

}  // namespace inlay::detail
