#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace inlay::detail {

// One server's memory for keys and values: it counts what is in use, packs small blocks by size
// class with no header, and can give empty pages back to the system. Blocks are 8-byte aligned, and
// are freed with the size that they were asked for (or its `good_size`). Failure throws
// std::bad_alloc and changes nothing. Under sanitizers every block comes from malloc.
// Used under the command lock.
class Heap {
 public:
  // The largest block that lies in a slab.
  static constexpr std::size_t kMaxSmall = std::size_t{16} << 10;

  explicit Heap(std::uint64_t hash_seed = 0) : hash_seed_(hash_seed) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // `size` is above zero.
  void* allocate(std::size_t size);
  void* reallocate(void* block, std::size_t old_size, std::size_t new_size);
  void free(void* block, std::size_t size) noexcept;

  // Stops counting a block of over `kMaxSmall` bytes. Any thread may then free it with
  // `free_disowned`, without the command lock and even after the heap is gone.
  void disown(std::size_t size) noexcept { used_ -= good_size(size); }
  static void free_disowned(void* block, std::size_t size) noexcept;

  // The room that a request for `size` bytes really takes, all of which may be used.
  static std::size_t good_size(std::size_t size);

  // False under sanitizers.
  static bool is_pooled();

  std::size_t used() const { return used_; }
  std::size_t peak() const { return peak_; }
  // Beside `used`: the freed blocks of slabs that are in use, and the empty pages that are kept.
  std::size_t free_in_slabs() const;
  std::size_t free_in_pages() const;

  // Freeing returns no pages to the system, since one call could then take milliseconds. Some are
  // kept for reuse, as new pages cost five times as much to fill. The rest are surplus, and the
  // owner returns them with `give_back`, about `bytes` at a time.
  bool has_surplus() const { return freed_bytes_ > kept_bytes() || warm_bytes() > kept_bytes(); }
  void give_back(std::size_t bytes) noexcept;
  // Whether enough is free to be worth a `trim` after a while.
  bool has_spare_pages() const { return freed_bytes_ > 0 || warm_slabs_.size() > kFewSlabs; }
  // Makes surplus of all the empty pages, until they are gone.
  void trim() noexcept;

  // The seed for the hash tables that are made on this heap.
  std::uint64_t hash_seed() const { return hash_seed_; }
  void set_hash_seed(std::uint64_t seed) { hash_seed_ = seed; }

  // For tests: lets `count` more allocations succeed and fails the one after them.
  void fail_after(std::size_t count) { allocations_before_failure_ = count; }
  void stop_failing() { allocations_before_failure_ = std::numeric_limits<std::size_t>::max(); }

 private:
  struct Slab;
  struct FreedMapping;
  static constexpr std::size_t kClassCount = 72;
  static constexpr std::size_t kSlabSize = std::size_t{256} << 10;
  static constexpr std::size_t kFewSlabs = 8;
  // Of empty slabs, and of freed mappings.
  static constexpr std::size_t kKeptBytes = std::size_t{32} << 20;

  std::size_t kept_bytes() const { return is_trimming_ ? 0 : kKeptBytes; }
  std::size_t warm_bytes() const { return warm_slabs_.size() * kSlabSize; }
  void count_allocation();
  void add_used(std::size_t size);
  void* allocate_small(std::size_t size_class);
  void free_small(void* block) noexcept;
  Slab* new_slab(std::size_t size_class);
  void retire(Slab* slab) noexcept;
  void* reuse_or_map(std::size_t size);
  void map_segment();
  static void offer_if_full(char* segment) noexcept;

  std::array<Slab*, kClassCount> open_slabs_{};  // Per class, a list of the slabs with room.
  std::vector<void*> segments_;
  std::vector<void*> warm_slabs_;  // Empty, with their pages still resident.
  std::vector<void*> cold_slabs_;  // Empty, with no pages.
  FreedMapping* freed_mappings_ = nullptr;
  std::size_t freed_bytes_ = 0;  // Of those.
  bool is_trimming_ = false;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::size_t allocations_before_failure_ = std::numeric_limits<std::size_t>::max();
  std::uint64_t hash_seed_;
};

// Puts a standard container on a heap.
template <class T>
class HeapAllocator {
 public:
  using value_type = T;

  // Never defined. Clang needs it to find out whether a libstdc++ 16 string can be made from `{}`.
  HeapAllocator();
  HeapAllocator(Heap& heap) : heap_(&heap) {}
  template <class U>
  HeapAllocator(const HeapAllocator<U>& other) : heap_(&other.heap()) {}

  // NOLINTBEGIN(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  T* allocate(std::size_t count) { return static_cast<T*>(heap_->allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { heap_->free(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  Heap& heap() const { return *heap_; }
  friend bool operator==(const HeapAllocator&, const HeapAllocator&) = default;

 private:
  Heap* heap_;
};

}  // namespace inlay::detail
