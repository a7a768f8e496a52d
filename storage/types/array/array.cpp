#include "storage/types/array/array.hpp"

#include <algorithm>
#include <iterator>
#include <new>
#include <span>

namespace inlay::detail {
namespace {

using Elements = std::span<const ArrayElement>;

bool has_gaps(Elements slice) {
  return slice.back().offset() - slice.front().offset() + std::size_t{1} != slice.size();
}

// How many elements of the slice that begins at `start` lie below `index`.
std::size_t count_below(Elements slice, ArrayIndex start, ArrayIndex index) {
  if (index <= start + slice.front().offset()) return 0;
  const ArrayIndex offset = index - start;
  if (offset > slice.back().offset()) return slice.size();
  if (!has_gaps(slice)) return offset - slice.front().offset();
  return std::ranges::lower_bound(slice, static_cast<std::uint16_t>(offset), {},
                                  &ArrayElement::offset) -
         slice.begin();
}

}  // namespace

Array::Reader::Reader(const Array& array, ArrayRange range)
    : slices_(&array.slices_),
      slice_(array.slices_.lower_bound(array.slice_start(range.start))),
      range_(range) {
  if (slice_ == slices_->end()) return;
  const ArrayIndex boundary = range.start <= range.end ? range.start : range.start + 1;
  boundary_ = count_below(slice_->second, slice_->first, boundary);
}

bool Array::Reader::next() {
  if (range_.start <= range_.end) {
    if (slice_ != slices_->end() && boundary_ == slice_->second.size()) {
      ++slice_;
      boundary_ = 0;
    }
    current_ = boundary_++;
    return slice_ != slices_->end() && index() <= range_.end;
  }
  if (boundary_ == 0) {
    if (slice_ == slices_->begin()) return false;
    boundary_ = (--slice_)->second.size();
  }
  current_ = --boundary_;
  return index() >= range_.end;
}

std::size_t Array::memory_usage() const {
  constexpr std::size_t kNodeSize = 4 * sizeof(void*) + sizeof(Slices::value_type);
  return sizeof(Array) + slices_.size() * kNodeSize + capacity_ * sizeof(ArrayElement) +
         block_bytes_;
}

Owned<> Array::clone() const {
  auto copy = make_collection<Array>(heap());
  const PackLimits limits{.array_slice_size = static_cast<std::int64_t>(slice_size_)};
  for (Reader item = read(); item.next();) copy->set(item.index(), item.value(), limits);
  copy->cursor = cursor;
  return copy;
}

bool Array::free_incrementally(std::size_t elements) noexcept {
  while (elements > 0 && !slices_.empty()) {
    Slice& slice = slices_.begin()->second;
    const std::size_t count = std::min(elements, slice.size());
    erase_elements(slice, slice.size() - count, slice.size());
    elements -= count;
    if (slice.empty()) slices_.erase(slices_.begin());
  }
  return slices_.empty();
}

std::uint64_t Array::length() const {
  if (slices_.empty()) return 0;
  return slices_.rbegin()->first + slices_.rbegin()->second.back().offset() + 1;
}

std::optional<std::string_view> Array::get(ArrayIndex index, ArrayElement::Scratch& scratch) const {
  const auto found = slices_.find(slice_start(index));
  if (found == slices_.end()) return std::nullopt;
  const auto& [start, slice] = *found;
  const std::size_t at = count_below(slice, start, index);
  if (at == slice.size() || start + slice[at].offset() != index) return std::nullopt;
  return slice[at].value(scratch);
}

bool Array::set(ArrayIndex index, std::string_view value, const PackLimits& limits) {
  if (slices_.empty()) slice_size_ = static_cast<std::size_t>(limits.array_slice_size);
  const ArrayIndex start = slice_start(index);
  const ArrayElement element(heap(), static_cast<std::uint16_t>(index - start), value);
  bool is_new = false;
  try {
    is_new = put(start, element);
  } catch (...) {
    element.free(heap());
    throw;
  }
  size_ += is_new ? 1 : 0;
  block_bytes_ += element.heap_bytes();
  return is_new;
}

bool Array::put(ArrayIndex start, ArrayElement element) {
  const auto found = slices_.lower_bound(start);
  if (found == slices_.end() || found->first != start) {
    capacity_ += slices_.emplace_hint(found, start, Slice(1, element, heap()))->second.capacity();
    return true;
  }
  Slice& slice = found->second;
  const std::size_t at = count_below(slice, start, start + element.offset());
  if (at < slice.size() && slice[at].offset() == element.offset()) {
    block_bytes_ -= slice[at].heap_bytes();
    std::exchange(slice[at], element).free(heap());
    return false;
  }
  const std::size_t old_capacity = slice.capacity();
  if (slice.size() == old_capacity) {
    slice.reserve(std::min(old_capacity + old_capacity / 2 + 1, slice_size_));
  }
  capacity_ += slice.capacity() - old_capacity;
  slice.insert(slice.begin() + static_cast<std::ptrdiff_t>(at), element);
  return true;
}

std::size_t Array::erase(ArrayRange range) noexcept {
  const std::size_t old_size = size_;
  auto place = slices_.lower_bound(slice_start(range.low()));
  for (; place != slices_.end() && place->first <= range.high(); place = shrink(place)) {
    auto& [start, slice] = *place;
    erase_elements(slice, count_below(slice, start, range.low()),
                   count_below(slice, start, range.high() + 1));
  }
  return old_size - size_;
}

void Array::erase_elements(Slice& slice, std::size_t first, std::size_t end) noexcept {
  for (std::size_t at = first; at < end; ++at) {
    block_bytes_ -= slice[at].heap_bytes();
    slice[at].free(heap());
  }
  size_ -= end - first;
  slice.erase(slice.begin() + static_cast<std::ptrdiff_t>(first),
              slice.begin() + static_cast<std::ptrdiff_t>(end));
}

// Returns the next slice.
Array::Slices::iterator Array::shrink(Slices::iterator place) noexcept {
  Slice& slice = place->second;
  capacity_ -= slice.capacity();
  if (slice.empty()) return slices_.erase(place);
  try {
    if (slice.size() < slice.capacity() / 4) slice = Slice(slice.begin(), slice.end(), heap());
  } catch (const std::bad_alloc&) {
    // It keeps its spare room.
  }
  capacity_ += slice.capacity();
  return std::next(place);
}

void Array::swap(Array& other) noexcept {
  slices_.swap(other.slices_);
  std::swap(cursor, other.cursor);
  std::swap(slice_size_, other.slice_size_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(block_bytes_, other.block_bytes_);
}

Array::SliceTotals Array::slice_totals(bool with_gaps) const {
  SliceTotals totals;
  for (const auto& [start, slice] : slices_) {
    if (has_gaps(slice) != with_gaps) continue;
    ++totals.count;
    totals.elements += slice.size();
    totals.capacity += slice.capacity();
  }
  return totals;
}

}  // namespace inlay::detail
