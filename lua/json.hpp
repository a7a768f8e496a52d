#pragma once

// JSON as lua-cjson reads and writes it, with its error texts. Neither direction is recursive.
// Both raise on bad input, and may throw std::bad_alloc.

#include <string_view>

struct lua_State;

namespace inlay::lua {

// Switches are ints too, since scripts set them all in one way.
struct JsonSettings {
  enum Switch : int { kOff, kOn, kAsNull };

  int encode_sparse_as_object = kOff;
  int encode_sparse_ratio = 2;
  int encode_sparse_safe = 10;
  int encode_max_depth = 1000;
  int encode_number_precision = 14;
  int encode_invalid_numbers = kOff;
  int encode_keep_buffer = kOn;  // Has no effect.
  int decode_max_depth = 1000;
  int decode_invalid_numbers = kOn;
  int decode_marks_arrays = kOff;
};

// The characters that have a short escape, and the letter for each.
inline constexpr std::string_view kJsonEscaped = "\"\\/\b\f\n\r\t";
inline constexpr std::string_view kJsonEscapes = "\"\\/bfnrt";

// Pushes the text of the value at `index`, which is positive.
void encode_json(lua_State* state, int index, const JsonSettings& settings);

// Pushes the value. `text` is a Lua string, and so is followed by a NUL.
void decode_json(lua_State* state, std::string_view text, const JsonSettings& settings);

}  // namespace inlay::lua
