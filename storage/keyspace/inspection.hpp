#pragma once

// What the types' `digest` and `describe` functions are made of.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "protocol/split_args.hpp"
#include "storage/keyspace/deadline.hpp"

namespace inlay::detail {

// A hash of a sequence, valid within one process. For things that have no order, add their digests.
class Digest {
 public:
  Digest& operator<<(std::uint64_t number) {
    const std::array<std::uint64_t, 2> pair = {value_, number};
    value_ = hash({reinterpret_cast<const char*>(pair.data()), sizeof pair});
    return *this;
  }
  Digest& operator<<(std::string_view text) { return *this << hash(text); }
  Digest& operator<<(Deadline deadline) {
    return *this << static_cast<std::uint64_t>(deadline ? to_unix_ms(*deadline) : -1);
  }

  std::uint64_t value() const { return value_; }

 private:
  static std::uint64_t hash(std::string_view text) { return std::hash<std::string_view>()(text); }

  std::uint64_t value_ = 0;
};

template <class... Parts>
std::uint64_t digest_of(const Parts&... parts) {
  Digest digest;
  return (digest << ... << parts).value();
}

inline bool has_passed(Deadline deadline, UnixTime now) { return deadline && *deadline < now; }

inline std::string time_left(Deadline deadline, UnixTime now) {
  return deadline ? " (expires in " + std::to_string((*deadline - now).count()) + " ms)" : "";
}

}  // namespace inlay::detail
