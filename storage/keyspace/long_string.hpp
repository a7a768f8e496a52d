#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "protocol/shared_bytes.hpp"
#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/packed_word.hpp"

namespace inlay::detail {

// A string in a block of its own, behind this header. It has one owner on the heap's side: a key or
// a snapshot. A large one may also be shared with replies that have yet to be sent. It must not
// change while it is, and whoever lets go last frees it. Used under the command lock, but for the
// SharedBytes.
class LongString {
 public:
  // The least size that can be shared. Below it, a copy is as cheap.
  static constexpr std::size_t kMinShared = Heap::kMaxSmall;

  struct Release {
    Heap* heap = nullptr;
    void operator()(LongString* text) const noexcept;
  };

  // The caller fills all `size` bytes.
  static std::unique_ptr<LongString, Release> make(Heap& heap, std::size_t size);
  // Extends one that is not shared with zeros, and returns where it is now.
  static LongString* extend(Heap& heap, LongString* text, std::size_t size);

  char* data() { return reinterpret_cast<char*>(this + 1); }
  std::string_view view() const { return {reinterpret_cast<const char*>(this + 1), size_.value()}; }
  std::size_t block_size() const { return block_size_.value(); }

  // It has at least `kMinShared` bytes.
  SharedBytes share();
  bool is_shared() const { return owners_.load(std::memory_order_acquire) > 1; }

 private:
  LongString(std::size_t size, std::size_t block_size) : size_(size), block_size_(block_size) {}

  void drop_owner() noexcept;

  PackedWord size_;
  PackedWord block_size_;
  std::atomic<std::uint32_t> owners_ = 1;
};

static_assert(sizeof(LongString) == 16);

using OwnedBlock = std::unique_ptr<LongString, LongString::Release>;

}  // namespace inlay::detail
