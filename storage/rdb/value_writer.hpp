#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "storage/keyspace/entry.hpp"
#include "storage/rdb/format.hpp"
#include "storage/rdb/stream_writer.hpp"
#include "storage/rdb/writer.hpp"
#include "storage/types/list.hpp"

namespace inlay::detail {

// What may be done before a pause. Small elements cost by their number, large ones by their bytes.
struct Allowance {
  std::int64_t elements = INT64_MAX;
  std::size_t output_size = SIZE_MAX;

  bool is_spent(const RdbWriter& out) const { return elements <= 0 || out.size() >= output_size; }
};

// The oldest version that has this layout, and that we write.
RdbVersion version_for(RdbTag layout);

// Writes an entry's value, in as many turns as it takes. The value must not change until the end;
// the entry may go if a collection or a long string stays. Used under the command lock.
class ValueWriter {
 public:
  explicit ValueWriter(const Entry& entry);

  RdbTag layout() const { return layout_; }
  // Writes until the allowance is spent, and at least one element. True once all is written.
  bool write(RdbWriter& out, Allowance& allowance);

 private:
  template <class T>
  const T& as() const {
    return static_cast<const T&>(*collection_);
  }
  void begin(RdbWriter& out);
  // These write a little, and say whether there is more.
  bool step(RdbWriter& out, Allowance& allowance);
  bool step_string(RdbWriter& out);
  bool step_sorted_set(RdbWriter& out, Allowance& allowance);
  bool step_hash(RdbWriter& out, Allowance& allowance);

  RdbTag layout_ = RdbTag::string;
  std::string_view string_;
  const Collection* collection_ = nullptr;
  bool begun_ = false;
  std::uint64_t position_ = 0;  // An offset, a rank or a cursor.
  List::Iterator item_;
  std::optional<StreamWriter> stream_;
};

}  // namespace inlay::detail
