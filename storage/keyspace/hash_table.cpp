#include "storage/keyspace/hash_table.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bitset>
#include <utility>
#include <vector>

namespace inlay::detail {
namespace {

// Nodes per bucket. A bucket that is next to split holds up to twice the average.
constexpr std::size_t kMaxLoad = 7;
constexpr std::size_t kMinLoad = 3;

[[gnu::noinline]] KeyHash hash_long_key(std::string_view key, std::uint64_t seed) {
  return KeyHash{XXH3_64bits_withSeed(key.data(), key.size(), seed)};
}

void prefetch_lines(const void* start, std::size_t last_offset) {
  prefetch_line(start);
  prefetch_line(static_cast<const char*>(start) + last_offset);
}

std::uint64_t reverse_bits(std::uint64_t bits) {
  bits = __builtin_bswap64(bits);
  bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
  bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
  return (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
}

}  // namespace

// Told that the key is short, the compiler keeps only the few instructions that XXH3 has for that.
[[gnu::flatten]] KeyHash BucketArray::hash(std::string_view key) const {
  if (key.size() > 32) return hash_long_key(key, seed_);
  return KeyHash{XXH3_64bits_withSeed(key.data(), key.size(), seed_)};
}

bool BucketArray::prefetch_node(KeyHash hash, unsigned depth) const {
  if (buckets_ == nullptr) return false;
  for (const Bucket* bucket = home(hash);; bucket = bucket->next()) {
    if (const unsigned matches = bucket->match(tag_of(hash))) {
      // Even a short key, with its value and its deadline, mostly straddles two lines.
      prefetch_lines(bucket->node(Bucket::first_slot(matches)), 56);
      return false;
    }
    if (!bucket->chained) return false;
    if (depth-- == 0) {
      prefetch_line(bucket->next());
      return true;
    }
  }
}

void BucketArray::set_count(std::size_t count) noexcept {
  count_ = count;
  mask_ = std::bit_ceil(count) - 1;
}

void BucketArray::set_capacity(std::size_t capacity) {
  const std::size_t bytes = capacity * sizeof(Bucket);
  buckets_ = static_cast<Bucket*>(
      buckets_ == nullptr ? heap_->allocate(bytes)
                          : heap_->reallocate(buckets_, capacity_ * sizeof(Bucket), bytes));
  capacity_ = capacity;
}

void BucketArray::reserve(std::size_t count) {
  const std::size_t buckets = std::max<std::size_t>(1, (count + kMaxLoad - 1) / kMaxLoad);
  if (!empty() || buckets <= count_) return;
  set_capacity(buckets);
  std::fill_n(buckets_, buckets, Bucket{});
  set_count(buckets);
}

void BucketArray::add(void* node, KeyHash hash) {
  if (size_ >= count_ * kMaxLoad) count_ == 0 ? reserve(1) : split();
  place(home(hash), node, tag_of(hash));
  ++size_;
}

void BucketArray::place(Bucket* bucket, void* node, std::uint8_t tag) {
  // Every bucket of a chain but the last is full.
  while (bucket->chained) bucket = bucket->next();
  if (bucket->match(0) == 0) {
    auto* next = new (heap_->allocate(sizeof(Bucket))) Bucket{};
    ++overflow_buckets_;
    next->tags[0] = std::exchange(bucket->tags.back(), 0);
    next->slots[0] = std::exchange(bucket->slots.back(), next);
    bucket->chained = true;
    bucket = next;
  }
  const unsigned slot = Bucket::first_slot(bucket->match(0));
  bucket->tags[slot] = tag;
  bucket->slots[slot] = node;
}

// Moves nodes forward into a chain's empty slots, and frees the buckets that this empties.
void BucketArray::compact(Bucket* first) noexcept {
  if (!first->chained) return;
  std::size_t remaining = 0;
  visit_chain(first, [&](void*) { ++remaining; });

  // The last bucket that is needed may use its link's slot, so that one node is put in at the end.
  Bucket* target = first;
  unsigned slot = 0;
  std::uint8_t last_tag = 0;
  PackedPointer last_node = nullptr;
  for (Bucket* source = first; source != nullptr; source = source->next()) {
    for (unsigned from = 0; from < kSlots; ++from) {
      const std::uint8_t tag = std::exchange(source->tags[from], 0);
      if (tag == 0) continue;
      --remaining;
      if (slot == kSlots - 1 && remaining == 0) {
        last_tag = tag;
        last_node = source->slots[from];
        continue;
      }
      if (slot == kSlots - 1) {
        target = target->next();
        slot = 0;
      }
      target->tags[slot] = tag;
      target->slots[slot++] = source->slots[from];
    }
  }
  free_overflow(target);
  target->tags.back() = last_tag;
  target->slots.back() = last_node;
}

void BucketArray::free_overflow(Bucket* first) noexcept {
  for (Bucket* bucket = first->next(); bucket != nullptr; --overflow_buckets_) {
    heap_->free(std::exchange(bucket, bucket->next()), sizeof(Bucket));
  }
  first->chained = false;
}

void BucketArray::split() {
  if (count_ == capacity_) set_capacity(capacity_ + capacity_ / 4 + 1);
  const std::size_t bit = std::bit_floor(count_);
  Bucket* source = buckets_ + (count_ - bit);
  Bucket* target = new (buckets_ + count_) Bucket{};

  const auto each_slot = [&](auto&& visit) {
    for (Bucket* bucket = source; bucket != nullptr; bucket = bucket->next()) {
      for (unsigned slot = 0; slot < kSlots; ++slot) {
        if (bucket->tags[slot] != 0) visit(bucket->tags[slot], bucket->node(slot));
      }
    }
  };
  const auto moves = [&](const void* node) {
    return (static_cast<std::uint64_t>(hash(key_of_(node))) & bit) != 0;
  };
  if (!source->chained) {
    // The nodes fit in the target, so nothing can fail halfway.
    each_slot([&](std::uint8_t& tag, void* node) {
      if (moves(node)) place(target, node, std::exchange(tag, 0));
    });
  } else {
    // The verdicts on the first nodes, which are nearly always all, are kept for the second pass.
    std::bitset<64> moved;
    std::size_t seen = 0;
    try {
      each_slot([&](std::uint8_t tag, void* node) {
        const std::size_t index = seen++;
        if (!moves(node)) return;
        place(target, node, tag);
        if (index < moved.size()) moved[index] = true;
      });
    } catch (...) {
      free_overflow(target);
      throw;
    }
    seen = 0;
    each_slot([&](std::uint8_t& tag, const void* node) {
      const std::size_t index = seen++;
      tag *= !(index < moved.size() ? moved[index] : moves(node));
    });
    compact(source);
  }
  set_count(count_ + 1);

  // The next split then finds its keys in the cache, and the one after it the rest of its chain.
  const Bucket* next = buckets_ + (count_ - std::bit_floor(count_));
  visit_chain(next, [](const void* node) { prefetch_lines(node, 24); });
  prefetch_line(next[1].next());
}

// Folds the last bucket into the one that it was split from. False when memory is short.
bool BucketArray::merge() noexcept {
  Bucket* source = buckets_ + count_ - 1;
  Bucket* first = source - std::bit_floor(count_ - 1);
  Bucket* tail = first;
  while (tail->chained) tail = tail->next();
  try {
    // The source becomes part of the chain; `compact` then frees what is not needed.
    auto* copy = new (heap_->allocate(sizeof(Bucket))) Bucket(*source);
    try {
      if (const std::uint8_t tag = tail->tags.back()) place(copy, tail->slots.back().get(), tag);
    } catch (...) {
      heap_->free(copy, sizeof(Bucket));
      throw;
    }
    ++overflow_buckets_;
    tail->tags.back() = 0;
    tail->slots.back() = copy;
    tail->chained = true;
    compact(first);
    set_count(count_ - 1);
    if (count_ < capacity_ / 2) set_capacity(count_ + count_ / 2);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void BucketArray::remove(const void* node, KeyHash hash) noexcept {
  Bucket* first = home(hash);
  for (Bucket* bucket = first; bucket != nullptr; bucket = bucket->next()) {
    for (unsigned hits = bucket->match(tag_of(hash)); hits != 0; hits &= hits - 1) {
      const unsigned slot = Bucket::first_slot(hits);
      if (bucket->node(slot) == node) bucket->tags[slot] = 0;
    }
  }
  compact(first);
  --size_;
  // Two merges for each removal outpace the removals, even in a table that was reserved too large.
  for (int step = 0; step < 2 && count_ > 1 && size_ < count_ * kMinLoad && merge(); ++step) {
  }
}

void BucketArray::exchange(const void* node, void* successor, KeyHash hash) noexcept {
  for (Bucket* bucket = home(hash);; bucket = bucket->next()) {
    for (unsigned hits = bucket->match(tag_of(hash)); hits != 0; hits &= hits - 1) {
      PackedPointer& slot = bucket->slots[Bucket::first_slot(hits)];
      if (slot.get() == node) {
        slot = successor;
        return;
      }
    }
  }
}

void* BucketArray::pick(Random& random) const {
  if (empty()) return nullptr;
  // Each try names a bucket and a place in its chain, so all nodes within that depth are equally
  // likely. The rare chain that is longer is sampled whole.
  constexpr std::size_t kDepth = 3 * kMaxLoad;
  while (true) {
    const Bucket* chain = buckets_ + random.below(count_);
    std::size_t length = 0;
    visit_chain(chain, [&](void*) { ++length; });
    std::size_t place = random.below(std::max(length, std::min(kDepth, size_)));
    void* chosen = nullptr;
    visit_chain(chain, [&](void* node) {
      if (place-- == 0) chosen = node;
    });
    if (chosen != nullptr) return chosen;
  }
}

// The cursor counts with its bits reversed, so both halves of a split bucket lie on the same side
// of it whatever the table's size.
std::uint64_t BucketArray::cursor_after(std::uint64_t cursor) const {
  const std::uint64_t high_bit = mask_ ^ (mask_ >> 1);
  const bool is_split = ((cursor & mask_) | high_bit) < count_;
  const std::uint64_t mask = is_split ? mask_ : mask_ >> 1;
  return reverse_bits(reverse_bits(cursor | ~mask) + 1);
}

void BucketArray::reseed() {
  std::vector<void*> nodes;
  nodes.reserve(size_);
  for (std::size_t i = 0; i < count_; ++i) {
    visit_chain(buckets_ + i, [&](void* node) { nodes.push_back(node); });
  }
  std::ranges::sort(nodes, {}, key_of_);

  BucketArray rebuilt(*heap_, key_of_);
  for (void* node : nodes) rebuilt.add(node, rebuilt.hash(key_of_(node)));
  release();
  buckets_ = std::exchange(rebuilt.buckets_, nullptr);
  set_count(std::exchange(rebuilt.count_, 0));
  size_ = rebuilt.size_;
  capacity_ = rebuilt.capacity_;
  overflow_buckets_ = rebuilt.overflow_buckets_;
  seed_ = rebuilt.seed_;
}

void BucketArray::drop_last_bucket() noexcept {
  free_overflow(buckets_ + --count_);
  if (count_ == 0) release();
}

void BucketArray::release() noexcept {
  for (std::size_t i = 0; i < count_ && overflow_buckets_ > 0; ++i) free_overflow(buckets_ + i);
  if (buckets_ != nullptr) heap_->free(buckets_, capacity_ * sizeof(Bucket));
  buckets_ = nullptr;
  count_ = mask_ = size_ = capacity_ = 0;
}

}  // namespace inlay::detail
