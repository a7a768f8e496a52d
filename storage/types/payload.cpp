#include "storage/types/payload.hpp"

#include <algorithm>
#include <cstring>

namespace inlay::detail {

std::size_t Payload::block_size(std::size_t bytes) {
  return std::min(Heap::good_size(sizeof(Header) + bytes), sizeof(Header) + kMaxBytes);
}

void Payload::start(Heap& heap, Layout layout, std::size_t bytes, std::uint8_t width) {
  const auto size = static_cast<std::uint16_t>(block_size(bytes));
  header_ = new (heap.allocate(size))
      Header{.layout = layout, .width = width, .count = 0, .bytes = 0, .allocated = size};
}

void Payload::start_copy(Heap& heap, const Payload& other) {
  if (other.header_ == nullptr) return;
  start(heap, other.layout(), other.bytes(), other.header_->width);
  header_->count = other.header_->count;
  header_->bytes = other.header_->bytes;
  std::memcpy(header_ + 1, other.header_ + 1, other.bytes());
}

void Payload::release(Heap& heap) noexcept {
  if (header_ != nullptr) heap.free(header_, header_->allocated);
  header_ = nullptr;
}

void Payload::reallocate(Heap& heap, std::size_t bytes) {
  const std::size_t size = block_size(bytes);
  header_ = static_cast<Header*>(heap.reallocate(header_, header_->allocated, size));
  header_->allocated = static_cast<std::uint16_t>(size);
}

char* Payload::resize(Heap& heap, std::size_t offset, std::size_t old_bytes,
                      std::size_t new_bytes) {
  if (old_bytes == new_bytes) return data() + offset;
  const std::size_t total = bytes() - old_bytes + new_bytes;
  if (sizeof(Header) + total > header_->allocated) reallocate(heap, total);
  char* gap = reinterpret_cast<char*>(header_ + 1) + offset;
  std::memmove(gap + new_bytes, gap + old_bytes, bytes() - offset - old_bytes);
  header_->bytes = static_cast<std::uint16_t>(total);
  if (new_bytes < old_bytes && total > 0 && block_size(total) < header_->allocated * 3U / 4) {
    try {
      reallocate(heap, total);
    } catch (const std::bad_alloc&) {
      // The larger block still serves.
    }
  }
  return data() + offset;
}

char* Payload::insert(Heap& heap, std::size_t offset, std::size_t record_bytes) {
  char* gap = resize(heap, offset, 0, record_bytes);
  ++header_->count;
  return gap;
}

void Payload::erase(Heap& heap, std::size_t offset, std::size_t run_bytes,
                    std::size_t records) noexcept {
  resize(heap, offset, run_bytes, 0);
  header_->count -= static_cast<std::uint16_t>(records);
}

}  // namespace inlay::detail
