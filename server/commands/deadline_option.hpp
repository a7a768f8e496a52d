#pragma once

// How commands spell a key's deadline.

#include <cstdint>
#include <optional>
#include <string_view>

#include "server/core/call.hpp"

namespace inlay::detail {

// EX, PX, EXAT or PXAT.
struct TimeForm {
  TimeUnit unit;
  bool absolute;

  constexpr std::int64_t unit_ms() const { return unit == TimeUnit::seconds ? 1000 : 1; }
  bool operator==(const TimeForm&) const = default;
};

constexpr TimeForm kEx{TimeUnit::seconds, false}, kPx{TimeUnit::milliseconds, false},
    kExAt{TimeUnit::seconds, true}, kPxAt{TimeUnit::milliseconds, true};

// Takes one of those keywords, if a value follows it.
std::optional<TimeForm> accept_time_form(ArgReader& options);

// These reject an overflow with "invalid expire time"; the second, also if the number is
// not positive.
UnixTime to_deadline(const Call& call, std::int64_t amount, TimeForm form);
UnixTime to_positive_deadline(const Call& call, std::string_view arg, TimeForm form);

// Gives an existing key its deadline, or deletes it if that has passed, and logs which.
void expire_key_at(Call& call, KeyWrite& key, UnixTime deadline);

// Takes an existing key's deadline away, and logs it. False if it had none.
bool persist_key(Call& call, KeyWrite& key);

}  // namespace inlay::detail
