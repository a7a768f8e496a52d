#include "protocol/decimal_digits.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>

namespace inlay::detail {
namespace {

using Wide = unsigned __int128;

// significand * 2^exponent
struct Binary {
  std::uint64_t significand;
  int exponent;
};

constexpr Binary normalized(Binary x) {
  const int shift = std::countl_zero(x.significand);
  return {x.significand << shift, x.exponent - shift};
}

std::uint64_t rounded_product(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>((Wide{a} * b + (Wide{1} << 63)) >> 64);
}

constexpr int kFirstPower = -348;
constexpr int kPowerStep = 8;
constexpr std::size_t kPowerCount = 87;

// Every eighth power of ten, rounded to 64 bits. Working with 124 leaves the rounding exact.
constexpr std::array<Binary, kPowerCount> make_powers() {
  std::array<Binary, kPowerCount> powers{};
  for (const int direction : {-1, 1}) {
    Wide significand = Wide{1} << 123;
    int exponent = -123;
    for (int power = 0; power >= kFirstPower && power < -kFirstPower; power += direction) {
      if ((power - kFirstPower) % kPowerStep == 0) {
        powers[static_cast<std::size_t>((power - kFirstPower) / kPowerStep)] = {
            static_cast<std::uint64_t>(((significand >> 59) + 1) >> 1), exponent + 60};
      }
      significand = direction > 0 ? significand * 10 : (significand << 4) / 10;
      if (direction < 0) exponent -= 4;
      for (; significand >> 124 != 0; ++exponent) significand >>= 1;
    }
  }
  return powers;
}

constexpr std::array<Binary, kPowerCount> kPowers = make_powers();

// The power of ten that leaves a number with 32 to 60 bits after the point.
std::size_t scaling_power(int exponent) {
  constexpr double kLog10Of2 = 0.30102999566398114;
  const int estimate = static_cast<int>(-(exponent + static_cast<int>(kPowerCount)) * kLog10Of2);
  auto index = static_cast<std::size_t>((estimate - kFirstPower) / kPowerStep);
  while (exponent + kPowers[index].exponent + 64 < -60) ++index;
  while (exponent + kPowers[index].exponent + 64 > -32) --index;
  return index;
}

}  // namespace

DecimalDigits::DecimalDigits(double value) {
  constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto biased = static_cast<int>(bits >> 52);
  const Binary exact = {(bits & (kHiddenBit - 1)) | (biased > 0 ? kHiddenBit : 0),
                        std::max(biased, 1) - 1075};

  // All between the midpoints to the two neighbouring doubles reads back as `value`.
  const Binary above = normalized({2 * exact.significand + 1, exact.exponent - 1});
  const int shift = exact.exponent - above.exponent;
  const std::uint64_t middle = exact.significand << shift;
  const int closeness = exact.significand == kHiddenBit ? 2 : 1;
  const std::uint64_t below = middle - (std::uint64_t{1} << (shift - closeness));

  // Scaling is inexact, so the interval is narrowed by one unit at each end.
  const std::size_t index = scaling_power(above.exponent);
  const Binary power = kPowers[index];
  const std::uint64_t top = rounded_product(above.significand, power.significand) - 1;
  std::uint64_t width = top - (rounded_product(below, power.significand) + 1);
  std::uint64_t distance = top - rounded_product(middle, power.significand);
  const int point = -(above.exponent + power.exponent + 64);
  scale_ = -(kFirstPower + static_cast<int>(index) * kPowerStep);

  // Take the digits of `top` until what is left of it fits the interval. `step` is the worth of
  // the last digit taken.
  std::uint64_t step = std::uint64_t{1} << point;
  char* out = digits_.data();
  size_ = static_cast<std::size_t>(std::to_chars(out, out + 10, top >> point).ptr - out);
  std::uint64_t rest = top & (step - 1);
  for (; size_ > 1; --size_, ++scale_, step *= 10) {
    const std::uint64_t wider = rest + step * static_cast<unsigned>(digits_[size_ - 1] - '0');
    if (wider > width) break;
    rest = wider;
  }
  for (bool fits = rest <= width; !fits; fits = rest < width) {
    rest *= 10;
    width *= 10;
    distance *= 10;
    digits_[size_++] = static_cast<char>('0' + (rest >> point));
    rest &= step - 1;
    --scale_;
  }

  // Walk the last digit down while that comes closer to the value.
  while (rest < distance && width - rest >= step &&
         (rest + step < distance || distance - rest > rest + step - distance)) {
    --digits_[size_ - 1];
    rest += step;
  }
}

}  // namespace inlay::detail
