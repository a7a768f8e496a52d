#pragma once

// Redis keeps some of an array's texts as doubles. That shows in its files, and in how AROP rounds.

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/number.hpp"

namespace inlay::detail {

inline std::string array_double_text(double value) {
  std::string text(NumberText(value).view());
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

// It keeps those that are plain decimals, read back the same, and can spare their two lowest bits.
inline std::optional<double> as_array_double(std::string_view text) {
  if (text.find_first_not_of("-.0123456789") != std::string_view::npos) return std::nullopt;
  const std::optional<double> value = parse_double(text);
  const bool fits = value && std::bit_cast<std::uint64_t>(*value) % 4 == 0;
  return fits && array_double_text(*value) == text ? value : std::nullopt;
}

}  // namespace inlay::detail
