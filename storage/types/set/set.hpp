#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <string_view>
#include <vector>

#include "storage/keyspace/hash_table.hpp"
#include "storage/types/payload.hpp"
#include "storage/types/sampling.hpp"

namespace inlay::detail {

extern const ValueType kSetType;

// The large form of a Set.
class MemberTable {
 public:
  // A member's block is its packed string and nothing else.
  struct Member {
    std::string_view key() const { return read_packed(reinterpret_cast<const char*>(this)); }
  };

  explicit MemberTable(Heap& heap) : members(heap), heap_(heap) {}
  MemberTable(const MemberTable&) = delete;
  MemberTable& operator=(const MemberTable&) = delete;
  ~MemberTable() { drain(SIZE_MAX); }

  bool put(std::string_view text) {
    const KeyHash hash = members.hash(text);
    if (members.find(text, hash) != nullptr) return false;
    void* block = heap_.allocate(packed_size(text));
    member_bytes_ += Heap::good_size(packed_size(text));
    auto* member = new (block) Member;
    write_packed(static_cast<char*>(block), text);
    try {
      members.insert(member, hash);
    } catch (...) {
      dispose(member);
      throw;
    }
    return true;
  }

  bool erase(std::string_view text) noexcept {
    const KeyHash hash = members.hash(text);
    Member* member = members.find(text, hash);
    if (member == nullptr) return false;
    members.erase(member, hash);
    dispose(member);
    return true;
  }

  bool drain(std::size_t limit) noexcept {
    return members.drain([this](Member* member) { dispose(member); }, limit);
  }

  void reserve(std::size_t count) { members.reserve(count); }
  void reseed() { members.reseed(); }
  std::size_t size() const { return members.size(); }
  const BucketArray& buckets() const { return members; }
  std::size_t memory_usage() const { return members.memory_usage() + member_bytes_; }

  HashTable<Member> members;

 private:
  void dispose(Member* member) noexcept {
    const std::size_t size = packed_size(member->key());
    member_bytes_ -= Heap::good_size(size);
    heap_.free(member, size);
  }

  Heap& heap_;
  std::size_t member_bytes_ = 0;
};

// A set of byte strings. A small one is packed in the order that Redis shows: ascending while all
// members are integers, else as inserted. Past the limits it becomes a hash table for good.
// A failed allocation leaves the members as they were. Used under the command lock.
class Set final : public PackedOrTable<Set, MemberTable, kSetType> {
 public:
  // The view lasts for the visit only, and the visitor must not change the set.
  using Visit = std::function<void(std::string_view member)>;

  using PackedOrTable::PackedOrTable;

  bool contains(std::string_view member) const;
  // Whether the member is new.
  bool insert(std::string_view member, const PackLimits& limits);
  // Stops packing now if `count` members would not fit, going by the first, as Redis does.
  void expect(std::size_t count, std::string_view first, const PackLimits& limits);
  // For what is known not to be a member. It spares a packed set the search.
  void insert_new(std::string_view member, const PackLimits& limits);
  bool erase(std::string_view member) noexcept;

  void for_each(const Visit& visit) const;
  // Visits a few members (all of a packed set) and returns the next cursor, or 0 at the end. A walk
  // from 0 sees each member of an unchanged set once, and otherwise keeps SCAN's promise.
  std::uint64_t scan(std::uint64_t cursor, const Visit& visit) const;
  // The set is not empty.
  void sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const;

  // Whether it is packed and all its members are integers. The next two need that.
  bool has_integer_layout() const { return payload_.layout() == Layout::integers; }
  // In ascending order.
  std::vector<std::int64_t> integers() const;
  // Takes out of some ascending integers those that are no members.
  void keep_members(std::vector<std::int64_t>& integers) const;

  bool is_table() const { return payload_.is_table(); }
  void swap(Set& other) noexcept { payload_.swap(other.payload_); }

  std::string_view encoding() const override;

 private:
  const char* find_string(std::string_view member) const;
  bool insert_integer(std::int64_t value, const PackLimits& limits);
  bool can_pack(std::string_view member, const PackLimits& limits) const;
  void append_string(std::string_view member);
  void convert_to_strings(const PackLimits& limits);
};

}  // namespace inlay::detail
