#pragma once

#include <string_view>

namespace inlay::detail {

// What C sees of a string. Redis reads some arguments, and quotes all in its errors, that way.
constexpr std::string_view up_to_nul(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

}  // namespace inlay::detail
