#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/types/hash/field_table.hpp"
#include "storage/types/payload.hpp"
#include "storage/types/sampling.hpp"

namespace inlay::detail {

extern const ValueType kHashType;

// Named values, each with an optional deadline. A small hash is packed in the order that Redis
// shows: fields with deadlines first, the soonest leading, then the rest as inserted. Past the
// limits it becomes a hash table for good. It reads no clock: a field stays until it is removed.
// A failed allocation leaves the fields as they were. No argument may point into the hash itself.
// Used under the command lock.
class Hash final : public PackedOrTable<Hash, FieldTable, kHashType> {
 public:
  using Visit = FieldTable::Visit;

  using PackedOrTable::PackedOrTable;

  std::optional<HashField> find(std::string_view name) const;
  // Gives the field this value and this deadline, or none. Returns whether it is new.
  bool put(const HashField& field, const PackLimits& limits);
  // The field must exist. Taking a deadline away never throws.
  void set_deadline(std::string_view name, std::optional<UnixTime> deadline);
  bool erase(std::string_view name) noexcept;

  // Stops packing now if `count` fields would not fit, as Redis does.
  void expect(std::size_t count, const PackLimits& limits);

  void for_each(const Visit& visit) const;
  // Visits a few fields (all of a packed hash) and returns the next cursor, or 0 at the end. A walk
  // from 0 sees each field of an unchanged hash once, and otherwise keeps SCAN's promise.
  std::uint64_t scan(std::uint64_t cursor, const Visit& visit) const;
  // The hash is not empty.
  void sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const;

  std::string_view encoding() const override;
  std::optional<UnixTime> next_deadline() const override;
  std::vector<std::string> remove_expired(UnixTime now, std::size_t limit) override;

 private:
  void make_room_for_deadlines();
};

}  // namespace inlay::detail
