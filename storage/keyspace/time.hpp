#pragma once

#include <chrono>
#include <cstdint>

namespace inlay::detail {

using Millis = std::chrono::milliseconds;
using Micros = std::chrono::microseconds;

// A moment on the server's clock.
using UnixTime = std::chrono::sys_time<Millis>;

constexpr UnixTime from_unix_ms(std::int64_t ms) { return UnixTime(Millis(ms)); }
constexpr std::int64_t to_unix_ms(UnixTime time) { return time.time_since_epoch().count(); }

}  // namespace inlay::detail
