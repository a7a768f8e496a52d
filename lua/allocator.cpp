#include "lua/allocator.hpp"

#include <cstdlib>
#include <new>
#include <utility>

namespace inlay::lua {
namespace {

constexpr std::size_t kGranule = 8;

// A cached block would hide a use after free from the address sanitizer.
#if defined(__SANITIZE_ADDRESS__)
constexpr std::size_t kCacheSize = 0;
#elif defined(__has_feature)
constexpr std::size_t kCacheSize = __has_feature(address_sanitizer) ? 0 : 128 * 1024;
#else
constexpr std::size_t kCacheSize = 128 * 1024;
#endif

constexpr std::size_t class_of(std::size_t size) { return (size + kGranule - 1) / kGranule; }

}  // namespace

Allocator::~Allocator() {
  for (FreeBlock* block : cache_) {
    while (block != nullptr) std::free(std::exchange(block, block->next));
  }
}

void* Allocator::allocate(std::size_t size) noexcept {
  const std::size_t size_class = class_of(size);
  if (size_class >= kClassCount || cache_[size_class] == nullptr) {
    return std::malloc(size_class * kGranule);
  }
  cached_ -= size_class * kGranule;
  return std::exchange(cache_[size_class], cache_[size_class]->next);
}

void Allocator::free(void* block, std::size_t size) noexcept {
  const std::size_t size_class = class_of(size);
  if (size_class >= kClassCount || cached_ + size_class * kGranule > kCacheSize) {
    return std::free(block);
  }
  cached_ += size_class * kGranule;
  cache_[size_class] = new (block) FreeBlock{cache_[size_class]};
}

void* Allocator::resize(void* block, std::size_t old_size, std::size_t new_size) noexcept {
  if (new_size == 0) {
    if (block != nullptr) free(block, old_size);
    used_ -= old_size;
    return nullptr;
  }
  void* result =
      block == nullptr ? allocate(new_size) : std::realloc(block, class_of(new_size) * kGranule);
  if (result == nullptr && new_size > old_size) return nullptr;
  used_ += new_size - old_size;
  return result != nullptr ? result : block;
}

}  // namespace inlay::lua
