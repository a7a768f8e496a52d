#include "protocol/byte_buffer.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace inlay::detail {

ByteBuffer::~ByteBuffer() { std::free(storage_); }

void ByteBuffer::grow(std::size_t wanted) {
  constexpr std::size_t kMinCapacity = 256;
  const std::size_t held = size();
  auto consumed = static_cast<std::size_t>(front_ - storage_);

  // Moving the bytes down is paid for by those consumed since the last move.
  if (consumed > 0 && consumed >= held) {
    std::memmove(storage_, front_, held);
    front_ = storage_;
    back_ = front_ + held;
    consumed = 0;
    if (wanted <= room()) return;
  }

  // realloc extends a large block by remapping it, so it needs neither a copy nor twice the memory.
  const std::size_t used = consumed + held;
  const std::size_t total = std::max({used + wanted, used + used / 2, kMinCapacity});
  auto* storage = static_cast<char*>(std::realloc(storage_, total));
  if (storage == nullptr) throw std::bad_alloc();
  storage_ = storage;
  front_ = storage + consumed;
  back_ = storage + used;
  limit_ = storage + total;
}

}  // namespace inlay::detail
