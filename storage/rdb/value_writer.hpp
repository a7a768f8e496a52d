#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "storage/keyspace/entry.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {

// What may be done before a pause. Small elements cost by their number, large ones by their bytes.
struct Allowance {
  std::int64_t elements = INT64_MAX;
  std::size_t output_size = SIZE_MAX;

  bool is_spent(const RdbWriter& out) const { return elements <= 0 || out.size() >= output_size; }
};

// What a type's `save` works with. `position` and `state` are the type's own, kept between calls.
struct ValueOutput {
  RdbWriter& out;
  Allowance& allowance;  // One element is taken off for each call; the type takes off any more.
  bool is_start;
  std::uint64_t& position;
  std::any& state;
  RdbTag tag;
  RdbTarget target;
};

// Nothing if the target cannot hold the value.
std::optional<RdbLayout> layout_for(const Entry& entry, RdbTarget target);

// Writes an entry's value, in as many calls as it takes. The value must not change until the end;
// the entry may go if a collection or a long string stays. Used under the command lock.
class ValueWriter {
 public:
  // A value that the target cannot hold is written in its usual layout.
  explicit ValueWriter(const Entry& entry, RdbTarget target = {});

  RdbLayout layout() const { return layout_; }
  // Writes until the allowance is spent, and at least one element. True once all is written.
  bool write(RdbWriter& out, Allowance& allowance);

 private:
  // These write a little, and say whether there is more.
  bool step_string(RdbWriter& out);
  bool step_collection(RdbWriter& out, Allowance& allowance);

  RdbLayout layout_{RdbTag::string};
  RdbTarget target_;
  std::string_view string_;
  const Collection* collection_ = nullptr;
  bool begun_ = false;
  std::uint64_t position_ = 0;
  std::any state_;
};

}  // namespace inlay::detail
