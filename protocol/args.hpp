#pragma once

#include <span>
#include <string>
#include <string_view>

namespace inlay::detail {

// A command's arguments, its name first. The caller owns the bytes.
using Args = std::span<const std::string_view>;

constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr char ascii_upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }

// Whether `arg` is `keyword` in any letter case, whatever the locale.
constexpr bool is_keyword(std::string_view arg, std::string_view keyword) {
  if (arg.size() != keyword.size()) return false;
  for (std::size_t i = 0; i < arg.size(); ++i) {
    if (ascii_lower(arg[i]) != ascii_lower(keyword[i])) return false;
  }
  return true;
}

inline std::string to_lower(std::string_view arg) {
  std::string result(arg);
  for (char& c : result) c = ascii_lower(c);
  return result;
}

inline std::string to_upper(std::string_view arg) {
  std::string result(arg);
  for (char& c : result) c = ascii_upper(c);
  return result;
}

}  // namespace inlay::detail
