#include "storage/keyspace/long_string.hpp"

#include <algorithm>
#include <new>

namespace inlay::detail {

OwnedBlock LongString::make(Heap& heap, std::size_t size) {
  const std::size_t bytes = Heap::good_size(sizeof(LongString) + size);
  return {new (heap.allocate(bytes)) LongString(size, bytes), Release{&heap}};
}

LongString* LongString::extend(Heap& heap, LongString* text, std::size_t size) {
  const std::size_t old_size = text->view().size();
  if (sizeof(LongString) + size > text->block_size()) {
    // The slack makes a run of small appends linear.
    const std::size_t bytes = Heap::good_size(sizeof(LongString) + size + old_size / 8);
    text = static_cast<LongString*>(heap.reallocate(text, text->block_size(), bytes));
    text->block_size_ = PackedWord(bytes);
  }
  std::fill(text->data() + old_size, text->data() + size, '\0');
  text->size_ = PackedWord(size);
  return text;
}

SharedBytes LongString::share() {
  owners_.fetch_add(1, std::memory_order_relaxed);
  // If this throws, it has called the deleter.
  return {view(), std::shared_ptr<LongString>(this, [](LongString* text) { text->drop_owner(); })};
}

// Owners are added only under the command lock, so a string that is not shared stays so.
void LongString::Release::operator()(LongString* text) const noexcept {
  if (!text->is_shared()) return heap->free(text, text->block_size());
  heap->disown(text->block_size());
  text->drop_owner();
}

void LongString::drop_owner() noexcept {
  if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) Heap::free_disowned(this, block_size());
}

}  // namespace inlay::detail
