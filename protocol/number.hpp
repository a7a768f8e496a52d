#pragma once

// Numbers as Redis reads and prints them. Nothing here depends on the locale.

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::detail {

// Only the canonical spelling: no '+', spaces, leading zeros or "-0". It is inline because an
// `optional` that is returned from a call stalls the processor.
[[gnu::always_inline]] inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  const bool negative = !text.empty() && text.front() == '-';
  if (negative) text.remove_prefix(1);
  // Nineteen digits cannot overflow the unsigned sum.
  if (text.empty() || text.size() > 19) return std::nullopt;
  if (text.front() == '0' && (negative || text.size() > 1)) return std::nullopt;
  std::uint64_t magnitude = 0;
  for (const char c : text) {
    const auto digit = static_cast<unsigned>(c - '0');
    if (digit > 9) return std::nullopt;
    magnitude = magnitude * 10 + digit;
  }
  constexpr auto kMax = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
  if (magnitude > (negative ? kMax + 1 : kMax)) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
}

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
