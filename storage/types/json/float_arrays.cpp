#include "storage/types/json/float_arrays.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

double round_to(double number, const FloatType& type) {
  if (type.digits == std::numeric_limits<double>::digits) return number;
  int exponent = 0;
  std::frexp(number, &exponent);
  const int unit = std::max(exponent, 3 - type.max_exponent) - type.digits;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(number, -unit)), unit);
  if (std::abs(rounded) >= std::ldexp(1.0, type.max_exponent)) {
    throw JsonError("value out of range for " + std::string(type.name));
  }
  // The double that prints as this float does, so that 1.1 is still 1.1 in FP32.
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(),
                                  static_cast<float>(rounded), std::chars_format::scientific)
                        .ptr;
  return parse_double({text.data(), end}).value();
}

}  // namespace

void round_float_arrays(JsonValue& value, const FloatType& type) {
  if (value.is(JsonValue::Kind::array) &&
      std::ranges::all_of(value.items(), &JsonValue::is_number)) {
    for (JsonValue& item : value.items()) item = JsonValue(round_to(item.real(), type));
    return;
  }
  for (std::size_t i = 0; i < value.size(); ++i) round_float_arrays(value.child(i), type);
}

}  // namespace inlay::detail
