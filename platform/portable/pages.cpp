#include "platform/pages.hpp"

#include <cstring>

namespace inlay::detail {

void prefault_pages(void* /*block*/, std::size_t /*size*/) {}

void* resize_pages(void* pages, std::size_t old_size, std::size_t new_size) {
  if (new_size <= old_size) {
    if (new_size < old_size) unmap_pages(static_cast<char*>(pages) + new_size, old_size - new_size);
    return pages;
  }
  void* moved = map_pages(new_size);
  std::memcpy(moved, pages, old_size);
  unmap_pages(pages, old_size);
  return moved;
}

// On macOS, MADV_DONTNEED frees nothing. Fresh pages in the same place do.
void discard_pages(void* pages, std::size_t size) {
  [[maybe_unused]] const void* same =
      ::mmap(pages, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void allow_huge_pages(void* /*pages*/, std::size_t /*size*/, bool /*allowed*/) {}

}  // namespace inlay::detail
