#pragma once

#include <array>
#include <cstddef>

namespace inlay::lua {

// One interpreter's memory: malloc, with a count, and a bounded cache of the small blocks that each
// run makes and the collector frees in bursts. Used by one thread at a time.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  // As Lua's allocation function: a size of zero frees, shrinking never fails, and failure returns
  // null and leaves the block alone.
  void* resize(void* block, std::size_t old_size, std::size_t new_size) noexcept;

  std::size_t used() const { return used_; }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  static constexpr std::size_t kClassCount = 17;

  void* allocate(std::size_t size) noexcept;
  void free(void* block, std::size_t size) noexcept;

  std::array<FreeBlock*, kClassCount> cache_{};
  std::size_t cached_ = 0;
  std::size_t used_ = 0;
};

}  // namespace inlay::lua
