#pragma once

// A module type's value is a run of fields, each with its kind in front.

#include <cstdint>

#include "storage/rdb/reader.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {

enum class ModuleField : std::uint8_t { unsigned_number = 2, real = 4, string = 5 };

// Each returns the stream, for the field's content.
inline RdbWriter& begin_field(RdbWriter& out, ModuleField kind) {
  out.length(static_cast<std::uint64_t>(kind));
  return out;
}

inline RdbReader& begin_field(RdbReader& in, ModuleField kind) {
  if (in.length() != static_cast<std::uint64_t>(kind)) {
    in.damaged("a module's value with a field of the wrong kind");
  }
  return in;
}

}  // namespace inlay::detail
