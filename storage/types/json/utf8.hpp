#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string_view>

namespace inlay::detail {

// Takes a character off a text that is not empty. Invalid UTF-8 gives some number, safely.
inline char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t size = std::min({std::max<std::size_t>(ones, 1), std::size_t{4}, text.size()});
  char32_t character = lead & (0x7fU >> ones);
  for (const char byte : text.substr(1, size - 1)) character = character << 6 | (byte & 0x3f);
  text.remove_prefix(size);
  return character;
}

}  // namespace inlay::detail
