#include "platform/pages.hpp"

namespace inlay::detail {

void* map_pages_to_fill(std::size_t size) {
  return checked_mapping(::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
}

void* resize_pages(void* pages, std::size_t old_size, std::size_t new_size) {
  return checked_mapping(::mremap(pages, old_size, new_size, MREMAP_MAYMOVE));
}

void discard_pages(void* pages, std::size_t size) { ::madvise(pages, size, MADV_DONTNEED); }

void allow_huge_pages(void* pages, std::size_t size, bool allowed) {
  ::madvise(pages, size, allowed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace inlay::detail
