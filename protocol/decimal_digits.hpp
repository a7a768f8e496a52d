#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace inlay::detail {

// A positive, finite double as `digits` times ten to the power of `scale`, by Loitsch's Grisu2.
// The digits always read back as the same double. They are the shortest for all but about one
// double in a thousand; Redis prints those longer too, which is why std::to_chars will not do.
class DecimalDigits {
 public:
  explicit DecimalDigits(double value);

  std::string_view digits() const { return {digits_.data(), size_}; }
  int scale() const { return scale_; }

 private:
  std::array<char, 20> digits_;
  std::size_t size_ = 0;
  int scale_ = 0;
};

}  // namespace inlay::detail
