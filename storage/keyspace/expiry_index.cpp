#include "storage/keyspace/expiry_index.hpp"

#include <algorithm>
#include <new>

namespace inlay::detail {
namespace {

constexpr std::size_t kWays = 4;
constexpr std::size_t kMinCapacity = 16;

}  // namespace

void ExpiryIndex::remove(const Entry& entry) noexcept {
  const std::size_t position = entry.timer_position();
  if (position != --size_) settle(position, timers_[size_].due(), *timers_[size_].entry());
}

void ExpiryIndex::clear() noexcept {
  if (timers_ != nullptr) heap_.free(timers_, memory_usage());
  timers_ = nullptr;
  size_ = capacity_ = 0;
}

void ExpiryIndex::shrink() noexcept {
  if (capacity_ <= kMinCapacity || size_ > capacity_ / 2) return;
  try {
    set_capacity(std::max(kMinCapacity, capacity_ - capacity_ / 4));
  } catch (const std::bad_alloc&) {
    // The larger block serves as well.
  }
}

void ExpiryIndex::grow() {
  if (capacity_ > UINT32_MAX / 2) throw std::bad_alloc();  // Entries hold 32-bit positions.
  set_capacity(std::max(kMinCapacity, capacity_ + capacity_ / 4));
}

void ExpiryIndex::set_capacity(std::size_t capacity) {
  const std::size_t bytes = capacity * sizeof(Timer);
  timers_ =
      static_cast<Timer*>(timers_ == nullptr ? heap_.allocate(bytes)
                                             : heap_.reallocate(timers_, memory_usage(), bytes));
  capacity_ = capacity;
}

void ExpiryIndex::settle(std::size_t position, UnixTime due, Entry& entry) noexcept {
  due = Timer::clamp(due);
  const auto fill = [&](const Timer& with) {
    timers_[position] = with;
    with.entry()->set_timer_position(static_cast<std::uint32_t>(position));
  };
  while (position > 0) {
    const std::size_t parent = (position - 1) / kWays;
    if (timers_[parent].due() <= due) break;
    fill(timers_[parent]);
    position = parent;
  }
  while (position * kWays + 1 < size_) {
    const Timer* first = timers_ + position * kWays + 1;
    const Timer* earliest = std::ranges::min_element(
        first, first + std::min(kWays, size_ - (position * kWays + 1)), {}, &Timer::due);
    if (due <= earliest->due()) break;
    fill(*earliest);
    position = static_cast<std::size_t>(earliest - timers_);
  }
  new (timers_ + position) Timer(due, entry);
  entry.set_timer_position(static_cast<std::uint32_t>(position));
}

}  // namespace inlay::detail
