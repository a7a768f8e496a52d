#pragma once

#include <array>
#include <string_view>

namespace inlay::detail {

// A SHA-1 digest in lower-case hexadecimal: the name of a script. Not for security.
struct Sha1 {
  std::array<char, 40> digits;

  static Sha1 of(std::string_view bytes);
  std::string_view view() const { return {digits.data(), digits.size()}; }
};

}  // namespace inlay::detail
