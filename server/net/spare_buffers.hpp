#pragma once

#include <cstddef>
#include <vector>

#include "platform/reactor.hpp"
#include "protocol/byte_buffer.hpp"

namespace inlay::detail {

// Large buffers that connections are done with, kept for a second. malloc would give their pages
// back to the system, and new pages cost five times as much to fill. Used on the reactor's thread.
class SpareBuffers {
 public:
  // Smaller ones are left to malloc.
  static constexpr std::size_t kSmallest = std::size_t{64} << 10;

  explicit SpareBuffers(Reactor& reactor);

  // An empty buffer with room for `size` bytes and not far more, or else one with no memory.
  ByteBuffer take(std::size_t size) noexcept;
  // Frees it if it is small or huge. The oldest make room for it.
  void keep(ByteBuffer buffer) noexcept;

 private:
  std::vector<ByteBuffer> buffers_;  // The latest, which is likeliest to be in the cache, is last.
  std::size_t bytes_ = 0;
  Reactor::Timer expiry_;
};

}  // namespace inlay::detail
