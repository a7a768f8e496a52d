#pragma once

#include "storage/rdb/format.hpp"
#include "storage/rdb/reader.hpp"

namespace inlay::detail {

class Stream;

// Reads a stream in any of its five layouts into an empty one, or with none only checks it.
// Throws RdbError.
void read_stream(RdbReader& in, RdbTag layout, Stream* stream);

}  // namespace inlay::detail
