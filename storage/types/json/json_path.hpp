#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/types/json/json_document.hpp"

namespace inlay::detail {

inline constexpr std::size_t kMaxJsonPathSize = 64 * 1024;
// Of filters and parentheses inside each other.
inline constexpr std::size_t kMaxJsonPathDepth = 16;

struct PathCondition;

// Chooses among a value's children.
struct PathSelector {
  enum class Kind : std::uint8_t { name, index, slice, all, filter };

  Kind kind = Kind::all;
  std::string name;
  std::int64_t index = 0;  // Or a slice's start.
  std::int64_t end = INT64_MAX;
  std::int64_t step = 1;
  std::unique_ptr<PathCondition> filter;
};

struct PathSegment {
  bool is_recursive = false;  // It applies to the value and to all that lies in it.
  std::vector<PathSelector> selectors;

  // Whether it is one name or one index.
  bool is_static() const {
    return !is_recursive && selectors.size() == 1 && selectors[0].kind <= PathSelector::Kind::index;
  }
};

struct PathOperand {
  Owned<JsonDocument> literal;  // Or else a path.
  bool is_from_root = false;
  std::vector<PathSegment> segments;
};

struct PathCondition {
  enum class Kind : std::uint8_t {
    any_of,
    all_of,
    exists,
    equal,
    not_equal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    matches,
  };

  Kind kind = Kind::exists;
  std::vector<PathCondition> parts;  // For `any_of` and `all_of`.
  PathOperand left;
  PathOperand right;
};

// A JSONPath, or a legacy path, which is the same but for its start and the shape of the replies.
// Its literals lie on the heap, so it is used under the command lock.
struct JsonPath {
  // Throws JsonError.
  JsonPath(std::string_view text, Heap& heap);

  bool is_root() const { return segments.empty(); }

  bool is_legacy;
  std::vector<PathSegment> segments;
};

}  // namespace inlay::detail
