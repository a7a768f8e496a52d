#pragma once

namespace inlay::detail {

// Starts loading a cache line. GCC takes a function that only prefetches for one with no effect,
// and drops the calls to it; the empty statement of assembly prevents that.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace inlay::detail
