#pragma once

// Reads JSON text, as RFC 8259 defines it. Of two members with one name the later value is kept.
// Each throws JsonError, with the line and column. Used under the command lock if given a heap.

#include <cstddef>
#include <optional>
#include <string_view>

#include "storage/types/json/json_document.hpp"

namespace inlay::detail {

// Fails if the document would take more than `most_bytes`.
Owned<JsonDocument> parse_json(std::string_view text, Heap& heap, std::size_t most_bytes);
void check_json(std::string_view text);

// A whole text as a number. None if it is no number, or too large for a double.
std::optional<JsonValue> parse_json_number(std::string_view text);

}  // namespace inlay::detail
