#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/types/payload.hpp"
#include "storage/types/repeats.hpp"

namespace inlay::detail {

// A set of byte strings. A small one is packed in the order that Redis shows: ascending while all
// members are integers, else as inserted. Past the limits it becomes a hash table for good.
// A failed allocation leaves the members as they were. Used under the command lock.
class Set final : public Collection {
 public:
  static constexpr ValueType kType = ValueType::set;

  // The view lasts for the visit only, and the visitor must not change the set.
  using Visit = std::function<void(std::string_view member)>;

  explicit Set(Heap& heap) : Collection(heap) {}
  ~Set() override;

  bool contains(std::string_view member) const;
  // Whether the member is new.
  bool insert(std::string_view member, const PackLimits& limits);
  bool erase(std::string_view member) noexcept;

  void for_each(const Visit& visit) const;
  // Visits a few members (all of a packed set) and returns the next cursor, or 0 at the end. A walk
  // from 0 sees each member of an unchanged set once, and otherwise keeps SCAN's promise.
  std::uint64_t scan(std::uint64_t cursor, const Visit& visit) const;
  // The set is not empty.
  void sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const;

  ValueType type() const override { return kType; }
  std::size_t size() const override;
  std::string_view encoding() const override;
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t elements) noexcept override;
  void reseed() override;
  std::size_t object_size() const noexcept override { return sizeof(Set); }

 private:
  class Table;
  using Layout = Payload::Layout;

  Table& table() const;
  const char* find_string(std::string_view member) const;
  bool insert_integer(std::int64_t value, const PackLimits& limits);
  bool can_pack(std::string_view member, const PackLimits& limits) const;
  void append_string(std::string_view member);
  void convert_to_strings(const PackLimits& limits);
  void convert_to_table();
  void copy_into_table(Set& empty) const;

  Payload payload_;
};

}  // namespace inlay::detail
