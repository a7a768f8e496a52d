#include "server/core/arguments.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "protocol/long_double.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {

std::int64_t to_integer(std::string_view arg, std::string_view error) {
  const auto value = parse_integer(arg);
  if (!value) fail(error);
  return *value;
}

std::int64_t to_integer_in(std::string_view arg, std::int64_t min, std::int64_t max,
                           std::string_view error) {
  const std::int64_t value = to_integer(arg, error.empty() ? kErrNotInteger : error);
  if (value >= min && value <= max) return value;
  if (!error.empty()) fail(error);
  fail(fmt::format("ERR value is out of range, value must between {} and {}", min, max));
}

std::size_t to_count(std::string_view arg, std::string_view error) {
  return static_cast<std::size_t>(to_integer_in(arg, 0, INT64_MAX, error));
}

double to_double(std::string_view arg, std::string_view error) {
  const auto value = parse_double(arg);
  if (!value) fail(error);
  return *value;
}

std::optional<Millis> to_timeout(std::string_view arg, TimeUnit unit, UnixTime now) {
  constexpr std::string_view kErrRange = "ERR timeout is out of range";
  std::int64_t ms = 0;
  if (unit == TimeUnit::seconds) {
    const auto seconds = parse_long_double(arg);
    if (!seconds) fail("ERR timeout is not a float or out of range");
    const long double exact = std::ceil(to_x86_precision(*seconds * 1000));
    if (exact > static_cast<long double>(INT64_MAX)) fail(kErrRange);
    ms = exact < 0 ? -1 : static_cast<std::int64_t>(exact);
  } else {
    ms = to_integer(arg, "ERR timeout is not an integer or out of range");
  }
  if (ms < 0) fail("ERR timeout is negative");
  if (ms > INT64_MAX - to_unix_ms(now)) fail(kErrRange);
  return ms == 0 ? std::nullopt : std::optional(Millis(ms));
}

IndexRange clamp_range(std::int64_t start, std::int64_t stop, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  start = start < 0 ? std::max<std::int64_t>(start + length, 0) : start;
  stop = stop < 0 ? stop + length : std::min(stop, length - 1);
  if (start > stop) return {};
  return {static_cast<std::size_t>(start), static_cast<std::size_t>(stop - start + 1)};
}

}  // namespace inlay::detail
