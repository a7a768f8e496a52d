#include "server/net/spare_buffers.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <new>
#include <utility>

namespace inlay::detail {
namespace {

constexpr std::size_t kMostBytes = std::size_t{64} << 20;
constexpr std::size_t kMostBuffers = 64;
constexpr auto kKeptFor = std::chrono::seconds(1);

}  // namespace

SpareBuffers::SpareBuffers(Reactor& reactor)
    : expiry_(reactor, [this] {
        buffers_.clear();
        bytes_ = 0;
      }) {}

ByteBuffer SpareBuffers::take(std::size_t size) noexcept {
  const auto found = std::find_if(buffers_.rbegin(), buffers_.rend(), [size](const auto& spare) {
    return spare.capacity() >= size && spare.capacity() / 4 <= size;
  });
  if (found == buffers_.rend()) return {};
  ByteBuffer buffer = std::move(*found);
  buffers_.erase(std::next(found).base());
  bytes_ -= buffer.capacity();
  return buffer;
}

void SpareBuffers::keep(ByteBuffer buffer) noexcept try {
  const std::size_t size = buffer.capacity();
  if (size < kSmallest || size > kMostBytes) return;
  while (bytes_ + size > kMostBytes || buffers_.size() == kMostBuffers) {
    bytes_ -= buffers_.front().capacity();
    buffers_.erase(buffers_.begin());
  }
  if (expiry_.when() == Reactor::Time::max()) {
    expiry_.set(std::chrono::steady_clock::now() + kKeptFor);
  }
  buffer.clear();
  buffers_.push_back(std::move(buffer));
  bytes_ += size;
} catch (const std::bad_alloc&) {
  // The buffer has been freed.
}

}  // namespace inlay::detail
