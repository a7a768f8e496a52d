#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/rdb/format.hpp"
#include "storage/rdb/reader.hpp"

namespace inlay::detail {

// Reads every layout of a collection that Redis 5 and later, or Valkey, write for our types, and
// throws RdbError for anything else. It is used under the command lock if it is given a heap.
class CollectionReader {
 public:
  CollectionReader(RdbReader& in, RdbVersion version, const PackLimits& limits)
      : in_(in), version_(version), limits_(limits) {}

  // Gives nothing for a collection without elements, unless that is a stream. With no heap the
  // value is checked and passed over, and the result holds null.
  std::optional<Owned<>> read(RdbTag layout, Heap* heap);

  // `what` belongs to the module whose ID comes next.
  [[noreturn]] void refuse_module(std::string_view what);

 private:
  class Target;

  void read_into(Target& target, RdbTag layout);
  void read_list(Target& target, RdbTag layout);
  void read_set(Target& target, RdbTag layout);
  void read_sorted_set(Target& target, RdbTag layout);
  void read_hash(Target& target, RdbTag layout);
  void read_packed_hash(Target& target, RdbTag layout);
  double read_text_score();
  UnixTime field_deadline(std::uint64_t ms) const;

  RdbReader& in_;
  RdbVersion version_;
  PackLimits limits_;
  // What must outlast the next read.
  std::string name_;
  std::string value_;
};

}  // namespace inlay::detail
