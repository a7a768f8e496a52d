#include "platform/pages.hpp"

#include <unistd.h>

#include <cstdint>

namespace inlay::detail {

void prefault_pages(void* block, std::size_t size) {
  // MADV_POPULATE_WRITE, which Linux has since 5.14 and glibc 2.28 does not name.
  constexpr int kPopulateWrite = 23;
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(block) % static_cast<std::size_t>(::getpagesize());
  ::madvise(static_cast<char*>(block) - lead, lead + size, kPopulateWrite);
}

void* resize_pages(void* pages, std::size_t old_size, std::size_t new_size) {
  return checked_mapping(::mremap(pages, old_size, new_size, MREMAP_MAYMOVE));
}

void discard_pages(void* pages, std::size_t size) { ::madvise(pages, size, MADV_DONTNEED); }

void allow_huge_pages(void* pages, std::size_t size, bool allowed) {
  ::madvise(pages, size, allowed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace inlay::detail
