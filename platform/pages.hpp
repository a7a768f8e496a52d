#pragma once

// Memory straight from the system, in whole pages. Any thread may use these.

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace inlay::detail {

inline void* checked_mapping(void* pages) {
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

inline void* map_pages(std::size_t size) {
  return checked_mapping(
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// For new memory that is about to be written, at any address. Where it can, the system provides its
// pages in one go, which is quicker than a fault for each.
void prefault_pages(void* block, std::size_t size);

// The pages may move. Linux does not copy them.
void* resize_pages(void* pages, std::size_t old_size, std::size_t new_size);

inline void unmap_pages(void* pages, std::size_t size) { ::munmap(pages, size); }

// Frees the memory and keeps the addresses.
void discard_pages(void* pages, std::size_t size);

void allow_huge_pages(void* pages, std::size_t size, bool allowed);

}  // namespace inlay::detail
