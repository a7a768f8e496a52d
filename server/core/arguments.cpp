#include "server/core/arguments.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <string>

#include "protocol/long_double.hpp"
#include "protocol/number.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// Why `arg` is no integer from `min` to `max`.
[[gnu::noinline]] std::string range_error(std::string_view arg, std::int64_t min, std::int64_t max,
                                          std::string_view error) {
  if (!error.empty()) return std::string(error);
  if (!parse_integer(arg)) return std::string(kErrNotInteger);
  return fmt::format("ERR value is out of range, value must between {} and {}", min, max);
}

[[gnu::noinline]] void reject_integer(const Call& call, std::string_view arg, std::int64_t min,
                                      std::int64_t max, std::string_view error) {
  call.reject(range_error(arg, min, max, error));
}

std::optional<Millis> no_timeout(const Call& call, std::string_view error) {
  call.reject(error);
  return std::nullopt;
}

}  // namespace

std::int64_t to_integer(std::string_view arg, std::string_view error) {
  return to_integer_in(arg, INT64_MIN, INT64_MAX, error);
}

std::int64_t to_integer_in(std::string_view arg, std::int64_t min, std::int64_t max,
                           std::string_view error) {
  const auto value = parse_integer(arg);
  if (!value || *value < min || *value > max) fail(range_error(arg, min, max, error));
  return *value;
}

std::size_t to_count(std::string_view arg, std::string_view error) {
  return static_cast<std::size_t>(to_integer_in(arg, 0, INT64_MAX, error));
}

double to_double(std::string_view arg, std::string_view error) {
  const auto value = parse_double(arg);
  if (!value) fail(error);
  return *value;
}

std::int64_t to_integer(const Call& call, std::string_view arg, std::string_view error) {
  const auto value = parse_integer(arg);
  if (!value) call.reject(error);
  return value.value_or(0);
}

std::int64_t to_integer_in(const Call& call, std::string_view arg, std::int64_t min,
                           std::int64_t max, std::string_view error) {
  const auto value = parse_integer(arg);
  if (value && *value >= min && *value <= max) return *value;
  reject_integer(call, arg, min, max, error);
  return std::clamp<std::int64_t>(0, min, max);
}

std::size_t to_count(const Call& call, std::string_view arg, std::string_view error) {
  return static_cast<std::size_t>(to_integer_in(call, arg, 0, INT64_MAX, error));
}

double to_double(const Call& call, std::string_view arg, std::string_view error) {
  const auto value = parse_double(arg);
  if (!value) call.reject(error);
  return value.value_or(0);
}

std::optional<Millis> to_timeout(const Call& call, std::string_view arg, TimeUnit unit) {
  constexpr std::string_view kErrRange = "ERR timeout is out of range";
  std::int64_t ms = 0;
  if (unit == TimeUnit::seconds) {
    const auto seconds = parse_long_double(arg);
    if (!seconds) return no_timeout(call, "ERR timeout is not a float or out of range");
    const long double exact = std::ceil(to_x86_precision(*seconds * 1000));
    if (exact > static_cast<long double>(INT64_MAX)) return no_timeout(call, kErrRange);
    ms = exact < 0 ? -1 : static_cast<std::int64_t>(exact);
  } else {
    ms = to_integer(call, arg, "ERR timeout is not an integer or out of range");
  }
  if (ms < 0) return no_timeout(call, "ERR timeout is negative");
  if (ms > INT64_MAX - to_unix_ms(call.now())) return no_timeout(call, kErrRange);
  return ms == 0 ? std::nullopt : std::optional(Millis(ms));
}

bool ArgReader::has_failed() const { return call_ != nullptr && call_->has_failed(); }

Args ArgReader::refuse() const {
  call_ != nullptr ? call_->reject(kErrSyntax) : fail(kErrSyntax);
  return {};
}

IndexRange clamp_range(std::int64_t start, std::int64_t stop, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  start = start < 0 ? std::max<std::int64_t>(start + length, 0) : start;
  stop = stop < 0 ? stop + length : std::min(stop, length - 1);
  if (start > stop) return {};
  return {static_cast<std::size_t>(start), static_cast<std::size_t>(stop - start + 1)};
}

}  // namespace inlay::detail
