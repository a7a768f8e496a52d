#pragma once

// Classes of ASCII characters, whatever the locale.

#include "protocol/args.hpp"

namespace inlay::lua {

constexpr bool within(char c, char low, char high) {
  const auto byte = [](char value) { return static_cast<unsigned char>(value); };
  return byte(c) >= byte(low) && byte(c) <= byte(high);
}

constexpr bool is_digit(char c) { return within(c, '0', '9'); }
constexpr bool is_letter(char c) { return within(detail::ascii_lower(c), 'a', 'z'); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_line_break(char c) { return c == '\r' || c == '\n'; }

}  // namespace inlay::lua
