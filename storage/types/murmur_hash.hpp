#pragma once

#include <cstdint>
#include <string_view>

#include "storage/rdb/format.hpp"

namespace inlay::detail {

inline constexpr std::uint64_t kMurmurFactor = 0xc6a4a7935bd1e995;

// Austin Appleby's MurmurHash64A, which Redis's HyperLogLogs and Bloom filters are defined by.
inline std::uint64_t murmur_hash(std::string_view bytes, std::uint64_t seed) {
  const auto fold = [](std::uint64_t value) { return value ^ (value >> 47); };

  std::uint64_t hash = seed ^ (bytes.size() * kMurmurFactor);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash ^= fold(little_endian({bytes.data(), 8}) * kMurmurFactor) * kMurmurFactor;
    hash *= kMurmurFactor;
  }
  if (!bytes.empty()) hash = (hash ^ little_endian(bytes)) * kMurmurFactor;
  return fold(fold(hash) * kMurmurFactor);
}

}  // namespace inlay::detail
