#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "protocol/same_bytes.hpp"
#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/packed_word.hpp"
#include "storage/keyspace/prefetch.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

enum class KeyHash : std::uint64_t {};

// The part of HashTable that does not depend on the node type.
//
// It is linear hashing over cache-line buckets: the table grows and shrinks one bucket at a time,
// so no operation pauses and a lookup never consults two tables.
class BucketArray {
 public:
  BucketArray(const BucketArray&) = delete;
  BucketArray& operator=(const BucketArray&) = delete;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // Bytes of the buckets, without the nodes.
  std::size_t memory_usage() const { return (capacity_ + overflow_buckets_) * sizeof(Bucket); }

  KeyHash hash(std::string_view key) const;
  void prefetch(KeyHash hash) const {
    if (buckets_ != nullptr) prefetch_line(home(hash));
  }
  // Starts loading the node that a lookup would compare first. It reads the chain up to `depth`
  // links, and if it must look further, starts loading the next bucket and returns true.
  bool prefetch_node(KeyHash hash, unsigned depth = 0) const;

  // Makes room for `count` nodes in an empty table.
  void reserve(std::size_t count);
  // Rebuilds the table on the heap's current seed, in a layout that depends on the keys alone.
  void reseed();

 protected:
  using KeyOf = std::string_view (*)(const void* node);
  static constexpr unsigned kSlots = 9;

  // A tag of zero marks an empty slot. In a chained bucket the last slot points to the next one.
  struct Bucket {
    std::array<std::uint8_t, kSlots> tags;
    bool chained;
    std::array<PackedPointer, kSlots> slots;

    void* node(unsigned slot) const { return slots[slot].get(); }
    Bucket* next() const { return chained ? static_cast<Bucket*>(node(kSlots - 1)) : nullptr; }
    // An empty slot may hold anything, which does a prefetch no harm.
    void prefetch_nodes() const {
      for (unsigned slot = 0; slot < kSlots; ++slot) prefetch_line(node(slot));
    }
    // A bit for each slot that has this tag.
    unsigned match(std::uint8_t tag) const {
      constexpr std::uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
      std::uint64_t word = 0;
      std::memcpy(&word, tags.data(), sizeof word);
      word ^= 0x0101010101010101 * std::uint64_t{tag};
      const std::uint64_t zero_bytes = ~(((word & kLow) + kLow) | word | kLow);
      // The multiplication gathers the top bit of each byte.
      return static_cast<unsigned>(zero_bytes * 0x0002040810204081 >> 56) |
             (tags[8] == tag ? 1U << 8 : 0);
    }
    static unsigned first_slot(unsigned matches) {
      return static_cast<unsigned>(std::countr_zero(matches));
    }
  };
  static_assert(sizeof(Bucket) == 64);

  BucketArray(Heap& heap, KeyOf key_of) : heap_(&heap), key_of_(key_of), seed_(heap.hash_seed()) {}
  ~BucketArray() { release(); }

  static std::uint8_t tag_of(KeyHash hash) {
    const auto tag = static_cast<std::uint8_t>(static_cast<std::uint64_t>(hash) >> 56);
    return tag == 0 ? 1 : tag;
  }
  std::size_t index_of(std::uint64_t bits) const {
    const std::size_t index = bits & mask_;
    return index < count_ ? index : index & (mask_ >> 1);
  }
  Bucket* home(KeyHash hash) const { return buckets_ + index_of(static_cast<std::uint64_t>(hash)); }

  template <class Visit>
  static void visit_chain(const Bucket* bucket, Visit&& visit) {
    for (; bucket != nullptr; bucket = bucket->next()) {
      for (unsigned slot = 0; slot < kSlots; ++slot) {
        if (bucket->tags[slot] != 0) visit(bucket->node(slot));
      }
    }
  }

  void add(void* node, KeyHash hash);
  void remove(const void* node, KeyHash hash) noexcept;
  void exchange(const void* node, void* successor, KeyHash hash) noexcept;
  void* pick(Random& random) const;
  std::uint64_t cursor_after(std::uint64_t cursor) const;
  void drop_last_bucket() noexcept;
  void release() noexcept;

  Bucket* buckets_ = nullptr;
  std::size_t count_ = 0;  // Buckets in use.

 private:
  void place(Bucket* bucket, void* node, std::uint8_t tag);
  void compact(Bucket* first) noexcept;
  void free_overflow(Bucket* first) noexcept;
  void set_count(std::size_t count) noexcept;
  void set_capacity(std::size_t capacity);
  void split();
  bool merge() noexcept;

  std::size_t mask_ = 0;  // The smallest power of two that covers `count_`, less one.
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t overflow_buckets_ = 0;
  Heap* heap_;
  KeyOf key_of_;
  std::uint64_t seed_;
};

// An index of nodes by their `std::string_view key() const`. It does not own them: the owner frees
// them through `drain`. Only `insert`, `reserve` and `reseed` can throw, and they then change
// nothing. A visitor must not change the table. Used under the command lock.
template <class Node>
class HashTable : public BucketArray {
 public:
  explicit HashTable(Heap& heap)
      : BucketArray(heap, [](const void* node) { return static_cast<const Node*>(node)->key(); }) {}

  Node* find(std::string_view key) const { return find(key, hash(key)); }
  Node* find(std::string_view key, KeyHash key_hash) const {
    if (buckets_ == nullptr) return nullptr;
    const std::uint8_t tag = tag_of(key_hash);
    for (const Bucket* bucket = home(key_hash); bucket != nullptr; bucket = bucket->next()) {
      for (unsigned matches = bucket->match(tag); matches != 0; matches &= matches - 1) {
        auto* node = static_cast<Node*>(bucket->node(Bucket::first_slot(matches)));
        if (same_bytes(node->key(), key)) return node;
      }
    }
    return nullptr;
  }

  // No node with this key may be in the table.
  void insert(Node* node, KeyHash key_hash) { add(node, key_hash); }
  void insert(Node* node) { add(node, hash(node->key())); }

  // `node` must be in the table.
  void erase(const Node* node, KeyHash key_hash) noexcept { remove(node, key_hash); }
  void erase(const Node* node) noexcept { remove(node, hash(node->key())); }
  void replace(const Node* node, Node* successor, KeyHash key_hash) noexcept {
    exchange(node, successor, key_hash);
  }

  // Any node, each about as likely as another; null when empty.
  Node* random(Random& source) const { return static_cast<Node*>(pick(source)); }

  template <class Visit>
  void for_each(Visit&& visit) const {
    constexpr std::size_t kBucketsAhead = 3;
    for (std::size_t index = 0; index < count_; ++index) {
      if (index + kBucketsAhead < count_) buckets_[index + kBucketsAhead].prefetch_nodes();
      visit_nodes(index, visit);
    }
  }

  // Visits one bucket and returns the next cursor. A walk from 0 back to 0 visits every node that
  // was in the table throughout; only shrinking makes it visit one twice.
  template <class Visit>
  std::uint64_t scan(std::uint64_t cursor, Visit&& visit) const {
    if (empty()) return 0;
    const std::uint64_t next = cursor_after(cursor);
    buckets_[index_of(next)].prefetch_nodes();
    visit_nodes(index_of(cursor), visit);
    return next;
  }

  // Hands about `limit` nodes to `dispose` and forgets them. True once the table is empty; until
  // then it is fit only for more draining.
  template <class Dispose>
  bool drain(Dispose&& dispose, std::size_t limit = SIZE_MAX) noexcept {
    for (std::size_t done = 0; count_ > 0 && done < limit; ++done) {
      visit_chain(buckets_ + count_ - 1, [&](void* node) {
        dispose(static_cast<Node*>(node));
        ++done;
      });
      drop_last_bucket();
    }
    return count_ == 0;
  }

 private:
  template <class Visit>
  void visit_nodes(std::size_t index, Visit& visit) const {
    visit_chain(buckets_ + index, [&](void* node) { visit(static_cast<Node*>(node)); });
  }
};

}  // namespace inlay::detail
