#pragma once

#include <charconv>
#include <string>
#include <vector>

namespace inlay::detail {

// The lines of a file under /proc, each split at its spaces. Empty if the file cannot be read.
std::vector<std::vector<std::string>> read_system_table(const std::string& path);

// Zero if the field is no number.
template <class Number>
Number number_in(const std::string& text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace inlay::detail
