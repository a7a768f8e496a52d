#pragma once

#include <string_view>

#include "storage/types/json/json_value.hpp"

namespace inlay::detail {

// A floating-point type that JSON.SET's FPHA can name.
struct FloatType {
  std::string_view name;
  int digits;        // Binary ones.
  int max_exponent;  // Two to this power is just out of range.
};

inline constexpr FloatType kFloatTypes[] = {
    {"FP16", 11, 16}, {"BF16", 8, 128}, {"FP32", 24, 128}, {"FP64", 53, 1024}};

// Rounds the items of every array that holds only numbers to that type. Throws JsonError, with the
// work half done, if one is out of its range.
void round_float_arrays(JsonValue& value, const FloatType& type);

}  // namespace inlay::detail
