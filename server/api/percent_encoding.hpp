#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "protocol/args.hpp"

namespace inlay::detail {

// A path as it is written in a URL.
inline std::string percent_encoded(std::string_view path) {
  std::string text;
  for (const char c : path) {
    const bool is_plain = (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') ||
                          (c >= '-' && c <= '9') || c == '_' || c == '~';
    text += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return text;
}

}  // namespace inlay::detail
