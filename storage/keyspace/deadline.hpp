#pragma once

#include <optional>

#include "storage/keyspace/time.hpp"

namespace inlay::detail {

// When a key goes, if ever. It reads like std::optional<UnixTime> but is one word: GCC copies an
// optional through memory in a way that stalls the processor, which cost SET a fifth of its time.
class Deadline {
 public:
  constexpr Deadline() = default;
  constexpr Deadline(std::nullopt_t /*none*/) {}
  constexpr Deadline(UnixTime time) : time_(time) {}
  constexpr Deadline(std::optional<UnixTime> time) : time_(time.value_or(kNone)) {}

  constexpr bool has_value() const { return time_ != kNone; }
  constexpr explicit operator bool() const { return has_value(); }
  constexpr operator std::optional<UnixTime>() const {
    return has_value() ? std::optional(time_) : std::nullopt;
  }
  constexpr UnixTime operator*() const { return time_; }
  constexpr UnixTime value_or(UnixTime other) const { return has_value() ? time_ : other; }

  friend constexpr bool operator==(Deadline, Deadline) = default;

 private:
  static constexpr UnixTime kNone = UnixTime::min();

  UnixTime time_ = kNone;
};

}  // namespace inlay::detail
