#include "storage/keyspace/heap.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "platform/pages.hpp"
#include "storage/keyspace/packed_word.hpp"

namespace inlay::detail {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kPooled = false;
#elif defined(__has_feature)
// NOLINTNEXTLINE(misc-redundant-expression): both are numbers by now
constexpr bool kPooled = !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer);
#else
constexpr bool kPooled = true;
#endif

constexpr std::size_t kKiB = 1024;
// From here on a block is a mapping of its own, which grows without being copied.
constexpr std::size_t kMinMapped = 128 * kKiB;
constexpr std::size_t kMappingStep = 16 * kKiB;
constexpr std::size_t kSlabHeader = 64;
constexpr std::size_t kHugePage = 2048 * kKiB;
constexpr std::size_t kSegmentSize = kHugePage;
// A huge page spares a large heap its TLB misses, but faulting one in can take a virtual machine
// milliseconds. So what grows bit by bit starts on small pages, and the kernel joins those of a
// full segment in its own time. Only a block of this size, which is about to be filled, asks at
// once.
constexpr std::size_t kMinHugeMapping = 4 * kHugePage;

// Classes rise by 8 bytes up to 128, then in eight steps for each doubling.
constexpr std::size_t class_of(std::size_t size) {
  if (size <= 128) return (size - 1) / 8;
  const auto shift = static_cast<std::size_t>(std::bit_width(size - 1)) - 4;
  return 8 * (shift - 3) + ((size - 1) >> shift);
}

constexpr std::size_t size_of(std::size_t size_class) {
  if (size_class < 16) return (size_class + 1) * 8;
  return (size_class % 8 + 9) << (size_class / 8 + 2);
}

static_assert(size_of(class_of(129)) == 144 &&
              size_of(class_of(Heap::kMaxSmall)) == Heap::kMaxSmall);

// `step` is a power of two.
constexpr std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) & ~(step - 1);
}

bool is_small(std::size_t size) { return kPooled && size <= Heap::kMaxSmall; }
bool is_mapped(std::size_t size) { return kPooled && size > kMinMapped; }

void* advise(void* block, std::size_t size, bool wants_huge_pages) {
  if (size >= kMinHugeMapping) allow_huge_pages(block, size, wants_huge_pages);
  return block;
}

char* start_of(void* inside, std::size_t alignment) {
  return static_cast<char*>(inside) - reinterpret_cast<std::uintptr_t>(inside) % alignment;
}

}  // namespace

// Blocks of one size. It is aligned to its own size, so a block's address leads to it.
struct Heap::Slab {
  Slab* previous;
  Slab* next;
  void* freed;      // A list, linked through the blocks.
  char* untouched;  // Blocks from here on have never been used, so their pages cost nothing.
  std::uint32_t block_size;
  std::uint32_t capacity;
  std::uint32_t live;
  std::uint32_t size_class;

  void link(Slab*& list) {
    previous = nullptr;
    next = list;
    if (next != nullptr) next->previous = this;
    list = this;
  }
  void unlink(Slab*& list) const {
    (previous != nullptr ? previous->next : list) = next;
    if (next != nullptr) next->previous = previous;
  }
};

// It lies at the start of the mapping, which is given back from its end.
struct Heap::FreedMapping {
  FreedMapping* next;
  std::size_t size;
};

Heap::~Heap() {
  is_trimming_ = true;
  give_back(freed_bytes_);
  for (void* segment : segments_) unmap_pages(segment, kSegmentSize);
}

std::size_t Heap::good_size(std::size_t size) {
  static_assert(class_of(kMaxSmall) + 1 == kClassCount);
  if (size <= kMaxSmall) return size_of(class_of(size));
  return round_up(size, size > kMinMapped ? kMappingStep : 16);
}

bool Heap::is_pooled() { return kPooled; }

std::size_t Heap::free_in_slabs() const {
  std::size_t bytes = 0;
  for (const Slab* slab : open_slabs_) {
    for (; slab != nullptr; slab = slab->next) {
      const auto touched = slab->untouched - reinterpret_cast<const char*>(slab);
      bytes += static_cast<std::size_t>(touched) - std::size_t{slab->live} * slab->block_size;
    }
  }
  return bytes;
}

std::size_t Heap::free_in_pages() const { return warm_bytes() + freed_bytes_; }

void Heap::count_allocation() {
  if (allocations_before_failure_-- == 0) [[unlikely]] {
    throw std::bad_alloc();
  }
}

void Heap::add_used(std::size_t size) {
  used_ += size;
  peak_ = std::max(peak_, used_);
}

void* Heap::allocate(std::size_t size) {
  count_allocation();
  if (is_small(size)) [[likely]] {
    return allocate_small(class_of(size));
  }
  size = good_size(size);
  void* block = is_mapped(size) ? advise(reuse_or_map(size), size, true) : std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  if (reinterpret_cast<std::uintptr_t>(block) > PackedWord::kMax) [[unlikely]] {
    // Only from a malloc that tags its pointers.
    std::free(block);
    throw std::bad_alloc();
  }
  // At a new peak, malloc has most likely had to get new pages.
  if (kPooled && !is_mapped(size) && used_ + size > peak_) prefault_pages(block, size);
  add_used(size);
  return block;
}

void* Heap::reallocate(void* block, std::size_t old_size, std::size_t new_size) {
  old_size = good_size(old_size);
  new_size = good_size(new_size);
  if (old_size == new_size) return block;
  if (is_mapped(old_size) && is_mapped(new_size)) {
    count_allocation();
    if (new_size > old_size) give_back(new_size - old_size);
    void* moved = resize_pages(block, old_size, new_size);
    used_ -= old_size;
    add_used(new_size);
    return advise(moved, new_size, new_size / 2 >= old_size);
  }
  void* moved = allocate(new_size);
  std::memcpy(moved, block, std::min(old_size, new_size));
  free(block, old_size);
  return moved;
}

void Heap::free(void* block, std::size_t size) noexcept {
  if (is_small(size)) [[likely]] {
    return free_small(block);
  }
  size = good_size(size);
  used_ -= size;
  if (is_mapped(size)) {
    freed_mappings_ = new (block) FreedMapping{freed_mappings_, size};
    freed_bytes_ += size;
  } else {
    std::free(block);
  }
}

void Heap::free_disowned(void* block, std::size_t size) noexcept {
  size = good_size(size);
  if (is_mapped(size)) {
    unmap_pages(block, size);
  } else {
    std::free(block);
  }
}

void* Heap::allocate_small(std::size_t size_class) {
  Slab* slab = open_slabs_[size_class];
  if (slab == nullptr) [[unlikely]] {
    slab = new_slab(size_class);
  }
  void* block = slab->freed;
  if (block != nullptr) {
    slab->freed = *static_cast<void**>(block);
  } else {
    block = slab->untouched;
    slab->untouched += slab->block_size;
  }
  if (++slab->live == slab->capacity) slab->unlink(open_slabs_[size_class]);
  add_used(slab->block_size);
  return block;
}

void Heap::free_small(void* block) noexcept {
  auto* slab = reinterpret_cast<Slab*>(start_of(block, kSlabSize));
  used_ -= slab->block_size;
  *static_cast<void**>(block) = slab->freed;
  slab->freed = block;
  if (slab->live-- == slab->capacity) slab->link(open_slabs_[slab->size_class]);
  // A class keeps its last slab, or one key that comes and goes would make a slab each time.
  if (slab->live == 0 && (slab->previous != nullptr || slab->next != nullptr)) retire(slab);
}

Heap::Slab* Heap::new_slab(std::size_t size_class) {
  if (warm_slabs_.empty() && cold_slabs_.empty()) map_segment();
  std::vector<void*>& source = warm_slabs_.empty() ? cold_slabs_ : warm_slabs_;
  void* memory = source.back();
  source.pop_back();
  const std::size_t block_size = size_of(size_class);
  auto* slab = new (memory)
      Slab{.untouched = static_cast<char*>(memory) + kSlabHeader,
           .block_size = static_cast<std::uint32_t>(block_size),
           .capacity = static_cast<std::uint32_t>((kSlabSize - kSlabHeader) / block_size),
           .size_class = static_cast<std::uint32_t>(size_class)};
  slab->link(open_slabs_[size_class]);
  return slab;
}

void Heap::retire(Slab* slab) noexcept {
  slab->unlink(open_slabs_[slab->size_class]);
  warm_slabs_.push_back(slab);
}

void Heap::give_back(std::size_t bytes) noexcept {
  std::size_t done = 0;
  while (done < bytes && freed_bytes_ > kept_bytes()) {
    FreedMapping* mapping = freed_mappings_;
    // A mapping can be cut only between pages, and its size may be no multiple of the page size.
    const std::size_t rest =
        (mapping->size - std::min(mapping->size, bytes - done)) / kHugePage * kHugePage;
    const std::size_t part = std::exchange(mapping->size, rest) - rest;
    if (rest == 0) freed_mappings_ = mapping->next;
    unmap_pages(reinterpret_cast<char*>(mapping) + rest, part);
    freed_bytes_ -= part;
    done += part;
  }
  for (; done < bytes && warm_bytes() > kept_bytes(); done += kSlabSize) {
    // Or the kernel would fill the gap again, to make a huge page.
    allow_huge_pages(start_of(warm_slabs_.back(), kSegmentSize), kSegmentSize, false);
    discard_pages(warm_slabs_.back(), kSlabSize);
    cold_slabs_.push_back(warm_slabs_.back());
    warm_slabs_.pop_back();
  }
  if (free_in_pages() == 0) is_trimming_ = false;
}

void Heap::trim() noexcept {
  for (Slab* slab : open_slabs_) {
    while (slab != nullptr) {
      Slab* next = slab->next;
      if (slab->live == 0) retire(slab);
      slab = next;
    }
  }
  is_trimming_ = free_in_pages() > 0;
}

// Takes the nearest in size of the mappings that were freed last, if that is near enough.
void* Heap::reuse_or_map(std::size_t size) {
  constexpr int kLookedAt = 32;
  FreedMapping** nearest = nullptr;
  std::size_t least = size / 4;
  FreedMapping** link = &freed_mappings_;
  for (int i = 0; i < kLookedAt && *link != nullptr && least > 0; ++i, link = &(*link)->next) {
    const std::size_t difference = std::max(size, (*link)->size) - std::min(size, (*link)->size);
    if (difference >= least) continue;
    least = difference;
    nearest = link;
  }
  if (nearest == nullptr) {
    // Surplus goes first, so that it cannot pile up while a script keeps the owner from giving it
    // back.
    give_back(size);
    void* block = map_pages(size);
    if (size < kMinHugeMapping) prefault_pages(block, size);
    return block;
  }
  const auto [next, old_size] = **nearest;
  void* block = old_size == size ? *nearest : resize_pages(*nearest, old_size, size);
  *nearest = next;
  freed_bytes_ -= old_size;
  return block;
}

// Every slab of the segment is in use, or no new one would be needed.
void Heap::offer_if_full(char* segment) noexcept {
  std::size_t touched = 0;
  for (char* slab = segment; slab < segment + kSegmentSize; slab += kSlabSize) {
    touched += static_cast<std::size_t>(reinterpret_cast<Slab*>(slab)->untouched - slab);
  }
  if (touched >= kSegmentSize - kSlabSize) allow_huge_pages(segment, kSegmentSize, true);
}

void Heap::map_segment() {
  constexpr std::size_t kSlabsPerSegment = kSegmentSize / kSlabSize;
  // Freeing must not allocate, so the lists have room for every slab.
  const std::size_t segment_count = std::bit_ceil(segments_.size() + 1);
  segments_.reserve(segment_count);
  cold_slabs_.reserve(segment_count * kSlabsPerSegment);
  warm_slabs_.reserve(segment_count * kSlabsPerSegment);

  give_back(2 * kSegmentSize);
  char* area = static_cast<char*>(map_pages(2 * kSegmentSize));
  const std::size_t lead = kSegmentSize - reinterpret_cast<std::uintptr_t>(area) % kSegmentSize;
  char* segment = area + lead;
  unmap_pages(area, lead);
  if (lead < kSegmentSize) unmap_pages(segment + kSegmentSize, kSegmentSize - lead);
  allow_huge_pages(segment, kSegmentSize, false);
  if (!segments_.empty()) offer_if_full(static_cast<char*>(segments_.back()));

  segments_.push_back(segment);
  for (std::size_t i = kSlabsPerSegment; i-- > 0;) cold_slabs_.push_back(segment + i * kSlabSize);
}

}  // namespace inlay::detail
