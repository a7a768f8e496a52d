#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "storage/types/json/json_path.hpp"
#include "storage/types/json/work_limit.hpp"

namespace inlay::detail {

// A value in a document. It is valid until its parent gains or loses a child, or goes.
struct JsonMatch {
  const JsonValue* value;
  const JsonValue* parent = nullptr;
  std::size_t depth = 0;  // How many arrays and objects it lies in.
};

using JsonMatches = std::vector<JsonMatch>;

// The values that the segments lead to, in Redis's order. One may come more than once. Throws
// JsonError. Used under the command lock.
JsonMatches select_json(const JsonValue& root, std::span<const PathSegment> segments,
                        WorkLimit& work);

}  // namespace inlay::detail
