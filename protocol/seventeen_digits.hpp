#pragma once

#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <string_view>

namespace inlay::detail {

// A double as Redis printed it before 7.2: "%.17g", whatever the locale.
class SeventeenDigits {
 public:
  explicit SeventeenDigits(double value)
      : size_(fmt::format_to_n(text_.data(), text_.size(), "{:.17g}", value).size) {}

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 32> text_{};
  std::size_t size_;
};

}  // namespace inlay::detail
