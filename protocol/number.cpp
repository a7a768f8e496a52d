#include "protocol/number.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <new>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "protocol/decimal_digits.hpp"
#include "protocol/long_double.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxLongDoubleText = 5 * 1024 - 1;

enum class Reading : bool { strict, loose };

// C's grammar for a real number, hexadecimal included, read in the "C" locale.
template <class Real>
std::optional<Real> parse_c_real(std::string_view text, Reading reading,
                                 Real (*convert)(const char*, char**, locale_t)) {
  const bool strict = reading == Reading::strict;
  if (strict && (text.empty() || text.front() <= ' ')) return std::nullopt;
  const std::string terminated(strict ? text : text.substr(0, text.find('\0')));
  locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  if (plain == nullptr) throw std::bad_alloc();
  char* end = nullptr;
  errno = 0;
  const Real value = convert(terminated.c_str(), &end, plain);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  freelocale(plain);
  if (end != terminated.data() + terminated.size() || std::isnan(value)) return std::nullopt;
  return strict && out_of_range ? std::nullopt : std::optional(value);
}

std::optional<double> read_double(std::string_view text, Reading reading) {
  if (text == "+inf" || text == "inf") return std::numeric_limits<double>::infinity();
  if (text == "-inf") return -std::numeric_limits<double>::infinity();
  // Most scores are whole numbers, and the conversion rounds as the parsers do.
  if (const auto whole = parse_integer(text)) return static_cast<double>(*whole);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
  // Any other result may hide an overflow or an underflow, which only C's reader reports.
  if (error == std::errc() && stop == end &&
      (std::isnormal(value) || text.find_first_not_of("0.") == std::string_view::npos)) {
    return value;
  }
  return parse_c_real(text, reading, strtod_l);
}

char* append(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

// Redis chooses between plain and scientific notation by how many zeros the plain one needs.
char* print_positive(char* out, double value) {
  const DecimalDigits decimal(value);
  const std::string_view digits = decimal.digits();
  const int scale = decimal.scale();
  const int before_point = static_cast<int>(digits.size()) + scale;
  const int exponent = before_point - 1;

  if (scale >= 0 && scale < 8) return std::fill_n(append(out, digits), scale, '0');
  if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (before_point <= 0)
      return append(std::fill_n(append(out, "0."), -before_point, '0'), digits);
    const auto split = static_cast<std::size_t>(before_point);
    return append(append(append(out, digits.substr(0, split)), "."), digits.substr(split));
  }
  *out++ = digits.front();
  if (digits.size() > 1) out = append(append(out, "."), digits.substr(1));
  out = append(out, exponent < 0 ? "e-" : "e+");
  return std::to_chars(out, out + 3, std::abs(exponent)).ptr;
}

char* print_double(char* out, char* end, double value) {
  if (std::isnan(value)) return append(out, "nan");
  if (std::signbit(value)) *out++ = '-';
  value = std::abs(value);
  if (std::isinf(value)) return append(out, "inf");
  if (value <= 0x1p62) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) == value) return std::to_chars(out, end, whole).ptr;
  }
  return print_positive(out, value);
}

}  // namespace

std::optional<double> parse_double(std::string_view text) {
  return read_double(text, Reading::strict);
}

std::optional<double> parse_loose_double(std::string_view text) {
  return read_double(text, Reading::loose);
}

std::optional<long double> parse_long_double(std::string_view text) {
  if (text.size() > kMaxLongDoubleText) return std::nullopt;
  const auto value = parse_c_real(text, Reading::strict, strtold_l);
  if (!value) return std::nullopt;
  const long double rounded = to_x86_precision(*value);
  const bool is_out_of_range = rounded != *value && (rounded == 0 || std::isinf(rounded));
  return is_out_of_range ? std::nullopt : std::optional(rounded);
}

std::string print_in_c_locale(const char* format, long double value) {
  std::array<char, kMaxLongDoubleText> buffer;
  locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  if (plain == nullptr) throw std::bad_alloc();
  locale_t before = uselocale(plain);
  const int size = std::snprintf(buffer.data(), buffer.size(), format, value);
  uselocale(before);
  freelocale(plain);
  if (size < 0) throw std::bad_alloc();
  return buffer.data();
}

std::string format_long_double(long double value) {
  value = to_x86_precision(value);
  std::string text = print_in_c_locale("%.17Lf", value);
  if (std::isfinite(value)) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return text == "-0" ? "0" : text;
}

NumberText::NumberText(std::int64_t value) {
  char* out = digits_.data();
  size_ = static_cast<std::uint8_t>(std::to_chars(out, out + digits_.size(), value).ptr - out);
}

NumberText::NumberText(std::uint64_t value) {
  char* out = digits_.data();
  size_ = static_cast<std::uint8_t>(std::to_chars(out, out + digits_.size(), value).ptr - out);
}

NumberText::NumberText(double value) {
  char* out = digits_.data();
  size_ = static_cast<std::uint8_t>(print_double(out, out + digits_.size(), value) - out);
}

}  // namespace inlay::detail
