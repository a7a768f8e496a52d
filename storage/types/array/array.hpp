#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/types/array/array_element.hpp"

namespace inlay::detail {

extern const ValueType kArrayType;

using ArrayIndex = std::uint64_t;
constexpr ArrayIndex kMaxArrayIndex = UINT64_MAX - 1;

// Both ends are included. If `start` is above `end`, it is read backwards.
struct ArrayRange {
  ArrayIndex start = 0;
  ArrayIndex end = kMaxArrayIndex;

  ArrayIndex low() const { return start < end ? start : end; }
  ArrayIndex high() const { return start < end ? end : start; }
};

// Strings at any indexes, with gaps that take no memory. Each run of `slice_size()` indexes that
// has elements keeps them in one sorted vector, where a run without gaps needs no search. A failed
// allocation changes nothing. Used under the command lock.
class Array final : public CollectionOf<Array, kArrayType> {
  using Slice = std::vector<ArrayElement, HeapAllocator<ArrayElement>>;
  // By their lowest possible index. None is empty.
  using Slices =
      std::map<ArrayIndex, Slice, std::less<>, HeapAllocator<std::pair<const ArrayIndex, Slice>>>;

 public:
  // Walks the elements in a range: `for (auto item = array.read(range); item.next();)`. It is valid
  // until the array changes, and a value until the next call.
  class Reader {
   public:
    bool next();
    ArrayIndex index() const { return slice_->first + slice_->second[current_].offset(); }
    const ArrayElement& element() const { return slice_->second[current_]; }
    std::string_view value() { return element().value(scratch_); }

   private:
    friend class Array;
    Reader(const Array& array, ArrayRange range);

    const Slices* slices_;
    Slices::const_iterator slice_;
    std::size_t boundary_ = 0;  // In the slice, between what has been read and what has not.
    std::size_t current_ = 0;
    ArrayRange range_;
    ArrayElement::Scratch scratch_{};
  };

  // Of the slices that have gaps, or of those that have none.
  struct SliceTotals {
    std::size_t count = 0;
    std::size_t elements = 0;
    std::size_t capacity = 0;
  };

  explicit Array(Heap& heap) : CollectionOf(heap), slices_(heap) {}
  ~Array() override { free_incrementally(SIZE_MAX); }

  std::size_t size() const override { return size_; }
  std::string_view encoding() const override { return "sliced-array"; }
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t elements) noexcept override;

  // One more than the highest index that has an element.
  std::uint64_t length() const;
  std::optional<std::string_view> get(ArrayIndex index, ArrayElement::Scratch& scratch) const;
  Reader read(ArrayRange range = {}) const { return {*this, range}; }

  // True if the index had no element. The first element fixes the size of the slices.
  bool set(ArrayIndex index, std::string_view value, const PackLimits& limits);
  // Returns how many elements went.
  std::size_t erase(ArrayRange range) noexcept;
  void swap(Array& other) noexcept;

  std::size_t slice_size() const { return slice_size_; }
  std::size_t slice_count() const { return slices_.size(); }
  SliceTotals slice_totals(bool with_gaps) const;

  // The index that ARINSERT fills next. Above `kMaxArrayIndex` once there is none.
  ArrayIndex cursor = 0;

 private:
  ArrayIndex slice_start(ArrayIndex index) const { return index & ~ArrayIndex{slice_size_ - 1}; }
  bool put(ArrayIndex start, ArrayElement element);
  void erase_elements(Slice& slice, std::size_t first, std::size_t end) noexcept;
  Slices::iterator shrink(Slices::iterator place) noexcept;

  Slices slices_;
  std::size_t slice_size_ = 1;  // A power of two.
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;     // Of all the slices, in elements.
  std::size_t block_bytes_ = 0;  // Of the values that lie outside their slice.
};

}  // namespace inlay::detail
