#pragma once

// The checks on what a program gives to a recipe. Each throws UsageError that names the parameter.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "client/transport.hpp"
#include "inlay/error.hpp"

namespace inlay::detail {

// "inlay:<kind>:{<name>}", with which all of a recipe's keys start.
inline std::string key_prefix(std::string_view kind, std::string_view name) {
  // Either would make the hash tag empty, and so scatter the keys.
  if (name.empty() || name.starts_with('}')) {
    throw UsageError("a recipe's name must not be empty or start with '}'");
  }
  return "inlay:" + std::string(kind) + ":{" + std::string(name) + '}';
}

inline std::int64_t positive(std::string_view parameter, std::int64_t value) {
  if (value <= 0) {
    throw UsageError(std::string(parameter) + " must be positive, not " + std::to_string(value));
  }
  return value;
}

inline std::chrono::milliseconds positive(std::string_view parameter,
                                          std::chrono::milliseconds span) {
  positive(parameter, span.count());
  return std::min(span, kLongestSpan);
}

inline std::int64_t not_negative(std::string_view parameter, std::int64_t value) {
  if (value < 0) {
    throw UsageError(std::string(parameter) + " must not be negative, but is " +
                     std::to_string(value));
  }
  return value;
}

// A lease that is not given is the default one, and is renewed.
struct LeaseTerms {
  static constexpr std::chrono::seconds kDefaultLength{30};

  LeaseTerms(std::optional<std::chrono::milliseconds> lease, std::optional<bool> auto_renew)
      : length(positive("lease", lease.value_or(kDefaultLength))),
        renews(auto_renew.value_or(!lease)) {}

  std::chrono::milliseconds length;
  bool renews;
};

// A delay or a timeout as a script takes it. One that is already over counts as zero.
inline std::string span_text(std::chrono::milliseconds span) {
  return std::to_string(std::clamp(span, {}, kLongestSpan).count());
}

inline std::string limit_text(std::size_t limit) {
  return std::to_string(std::min<std::size_t>(limit, std::numeric_limits<std::int32_t>::max()));
}

}  // namespace inlay::detail
