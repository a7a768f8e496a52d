#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

namespace inlay::detail {

// Redis computes in `long double`, whose last digits show in its replies. This rounds a wider one,
// such as Linux has on aarch64, to the 64 bits and the range that it has on x86-64.
inline long double to_x86_precision(long double value) {
  constexpr int kBits = 64;
  if constexpr (std::numeric_limits<long double>::digits > kBits) {
    constexpr int kLowestExponent = -16381;
    if (!std::isfinite(value)) return value;
    int exponent = 0;
    std::frexp(value, &exponent);
    const int shift = kBits - std::max(exponent, kLowestExponent);
    return std::ldexp(std::nearbyint(std::ldexp(value, shift)), -shift);
  }
  return value;
}

// As `printf` does, since libc++'s `to_chars` narrows a long double to a double.
std::string print_in_c_locale(const char* format, long double value);

}  // namespace inlay::detail
