#pragma once

// Numbers as Redis reads and prints them. Nothing here depends on the locale.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::detail {

// Only the canonical spelling: no '+', spaces, leading zeros or "-0".
std::optional<std::int64_t> parse_integer(std::string_view text);

// The whole text, as ZADD takes a score: infinities pass; NaN, overflow and spaces do not.
std::optional<double> parse_double(std::string_view text);

// As the bounds of ZRANGEBYSCORE and the weights of SORT are read: the text ends at a NUL, may be
// empty or start with spaces, and may overflow or underflow.
std::optional<double> parse_loose_double(std::string_view text);

// As INCRBYFLOAT takes and prints its numbers.
std::optional<long double> parse_long_double(std::string_view text);
std::string format_long_double(long double value);

// A number's text, held without allocating. A double is printed as ZSCORE prints it.
class NumberText {
 public:
  explicit NumberText(std::int64_t value);
  explicit NumberText(std::uint64_t value);
  explicit NumberText(double value);

  std::string_view view() const { return {digits_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::array<char, 39> digits_;
  std::uint8_t size_;
};

}  // namespace inlay::detail
