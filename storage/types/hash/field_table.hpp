#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "storage/keyspace/hash_table.hpp"
#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/keyspace/time.hpp"
#include "storage/types/sampling.hpp"

namespace inlay::detail {

// The views last until the hash changes.
struct HashField {
  std::string_view name;
  std::string_view value;
  std::optional<UnixTime> deadline;
};

// The large form of a Hash, with the same guarantees: a block per field, found by name through a
// hash table and by deadline through a binary heap. Used under the command lock.
class FieldTable {
 public:
  // The visitor must not change the hash.
  using Visit = std::function<void(const HashField& field)>;

  explicit FieldTable(Heap& heap);
  FieldTable(const FieldTable&) = delete;
  FieldTable& operator=(const FieldTable&) = delete;
  ~FieldTable();

  std::size_t size() const { return nodes_.size(); }
  std::size_t memory_usage() const;
  const BucketArray& buckets() const { return nodes_; }
  std::optional<HashField> find(std::string_view name) const;
  // The field whose deadline comes first.
  std::optional<HashField> soonest() const;

  bool put(const HashField& field);
  void set_deadline(std::string_view name, std::optional<UnixTime> deadline);
  bool erase(std::string_view name) noexcept;

  void for_each(const Visit& visit) const;
  std::uint64_t scan(std::uint64_t cursor, const Visit& visit) const;
  void sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const;

  void reserve(std::size_t count) { nodes_.reserve(count); }
  void reseed() { nodes_.reseed(); }
  bool drain(std::size_t limit) noexcept;

 private:
  class Node;
  struct Timer {
    UnixTime deadline;
    Node* node;
  };

  HashField field_of(const Node* node) const;
  Node* create(const HashField& field);
  void dispose(Node* node) noexcept;

  void reserve_timer();
  void schedule(Node* node, std::optional<UnixTime> deadline) noexcept;
  void sift(std::size_t slot, Timer timer) noexcept;

  Heap& heap_;
  HashTable<Node> nodes_;
  std::vector<Timer, HeapAllocator<Timer>> timers_;
  std::size_t node_bytes_ = 0;
};

}  // namespace inlay::detail
