#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/random.hpp"
#include "storage/keyspace/time.hpp"
#include "storage/types/payload.hpp"
#include "storage/types/repeats.hpp"

namespace inlay::detail {

class FieldTable;

// The views last until the hash changes.
struct HashField {
  std::string_view name;
  std::string_view value;
  std::optional<UnixTime> deadline;
};

// Named values, each with an optional deadline. A small hash is packed in the order that Redis
// shows: fields with deadlines first, the soonest leading, then the rest as inserted. Past the
// limits it becomes a hash table for good. It reads no clock: a field stays until it is removed.
// A failed allocation leaves the fields as they were. No argument may point into the hash itself.
// Used under the command lock.
class Hash final : public Collection {
 public:
  static constexpr ValueType kType = ValueType::hash;

  // The visitor must not change the hash.
  using Visit = std::function<void(const HashField& field)>;

  explicit Hash(Heap& heap) : Collection(heap) {}
  ~Hash() override;

  std::optional<HashField> find(std::string_view name) const;
  // Gives the field this value and this deadline, or none. Returns whether it is new.
  bool put(const HashField& field, const PackLimits& limits);
  // The field must exist. Taking a deadline away never throws.
  void set_deadline(std::string_view name, std::optional<UnixTime> deadline);
  bool erase(std::string_view name) noexcept;

  void for_each(const Visit& visit) const;
  // Visits a few fields (all of a packed hash) and returns the next cursor, or 0 at the end. A walk
  // from 0 sees each field of an unchanged hash once, and otherwise keeps SCAN's promise.
  std::uint64_t scan(std::uint64_t cursor, const Visit& visit) const;
  // The hash is not empty.
  void sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const;

  ValueType type() const override { return kType; }
  std::size_t size() const override;
  std::string_view encoding() const override;
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t elements) noexcept override;
  void reseed() override;
  std::optional<UnixTime> next_deadline() const override;
  std::vector<std::string> remove_expired(UnixTime now, std::size_t limit) override;
  std::size_t object_size() const noexcept override { return sizeof(Hash); }

 private:
  using Layout = Payload::Layout;

  FieldTable& table() const;
  void make_room_for_deadlines();
  void convert_to_table();
  void copy_into_table(Hash& empty) const;

  Payload payload_;
};

}  // namespace inlay::detail
