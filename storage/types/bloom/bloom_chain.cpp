#include "storage/types/bloom/bloom_chain.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "storage/types/murmur_hash.hpp"

namespace inlay::detail {
namespace {

// The square of ln 2, to the digits that give Redis's bits per item.
constexpr double kLn2Squared = 0.480453013918201;
constexpr double kTightening = 0.5;
// More than the smallest error rate needs.
constexpr std::uint64_t kMostHashes = 2048;
constexpr std::uint64_t kMostItems = std::uint64_t{1} << 48;

// Sized by the textbook's formula alone, a full filter errs more often than was asked: a little
// more if it is large, and many times more if it is small. Files state each sub-filter's size, so
// Redis reads one that has more bits.
std::uint64_t bytes_for(const SubFilterShape& shape, double spare_bits, std::size_t position,
                        double chain_error_rate) {
  constexpr double kMostBitsAgainstCollisions = 1 << 20;
  const auto capacity = static_cast<double>(shape.capacity);
  // An item's bits follow from two numbers below the count of bits, m. So about capacity / m^2 of
  // all items share their bits with one that was added, however many hashes there are.
  const double against_collisions =
      static_cast<double>(position + 1) * std::sqrt(16 * capacity / chain_error_rate);
  const double bits = std::max(capacity * (shape.bits_per_item + spare_bits),
                               std::min(against_collisions, kMostBitsAgainstCollisions));
  const std::uint64_t words = (static_cast<std::uint64_t>(bits) + 63) / 64;
  // Modulo a power of two, many steps lead back to the same few bits.
  return 8 * (words > 1 && std::has_single_bit(words) ? words + 1 : words);
}

SubFilterShape shape_for(std::uint64_t capacity, double error_rate) {
  const double bits_per_item = -std::log(error_rate) / kLn2Squared;
  return {.capacity = capacity,
          .error_rate = error_rate,
          .bits_per_item = bits_per_item,
          .hashes = static_cast<std::uint64_t>(std::ceil(std::numbers::ln2 * bits_per_item))};
}

// Calls `visit` with the byte and the mask of each of the item's bits, until it returns false.
template <class Visit>
bool all_bits(const BloomChain::SubFilter& filter, BloomChain::Item item, Visit visit) {
  const std::uint64_t bits = 8 * filter.bytes;
  auto* const bytes = reinterpret_cast<unsigned char*>(filter.data);
  for (std::uint64_t left = filter.hashes; left > 0; --left, item.first += item.step) {
    const std::uint64_t bit = item.first % bits;
    if (!visit(bytes[bit / 8], 1U << (bit % 8))) return false;
  }
  return true;
}

}  // namespace

bool SubFilterShape::is_sound(std::uint64_t bits, std::uint64_t log_bits) const {
  if (log_bits > 63) return false;
  if (log_bits > 0) bits = std::uint64_t{1} << log_bits;
  return bytes > 0 && bits % 8 == 0 && bits / 8 == bytes && hashes > 0 && hashes <= kMostHashes &&
         error_rate > 0 && error_rate < 1 && capacity > 0 && capacity <= kMostItems &&
         items <= kMostItems;
}

BloomChain::Item::Item(std::string_view bytes)
    : first(murmur_hash(bytes, kMurmurFactor)), step(murmur_hash(bytes, first)) {}

BloomChain::~BloomChain() {
  for (const SubFilter& filter : filters_) heap().free(filter.data, filter.bytes);
}

std::size_t BloomChain::memory_usage() const {
  std::size_t bytes = sizeof(BloomChain) + filters_.capacity() * sizeof(SubFilter);
  for (const SubFilter& filter : filters_) bytes += Heap::good_size(filter.bytes);
  return bytes;
}

Owned<> BloomChain::clone() const {
  Owned<BloomChain> copy = make_collection<BloomChain>(heap());
  copy->expansion_ = expansion_;
  for (const SubFilter& filter : filters_) {
    std::ranges::copy(filter.bits(), copy->append(filter).begin());
  }
  return copy;
}

std::uint64_t BloomChain::total(std::uint64_t SubFilterShape::* field) const {
  std::uint64_t sum = 0;
  for (const SubFilter& filter : filters_) sum += filter.*field;
  return sum;
}

SubFilterShape BloomChain::first_shape(std::uint64_t capacity, double error_rate) const {
  const bool scales = expansion_ > 0;
  error_rate = std::clamp(error_rate, std::numeric_limits<double>::min(), kMaxErrorRate);
  SubFilterShape shape = shape_for(capacity, scales ? error_rate * kTightening : error_rate);
  // The first of a chain has only half of the rate to keep, so it can be just as Redis makes it.
  shape.bytes = bytes_for(shape, scales ? 0 : 1, 0, error_rate);
  return shape;
}

std::optional<SubFilterShape> BloomChain::next_shape() const {
  const SubFilter& last = filters_.back();
  const double error_rate = last.error_rate * kTightening;
  if (error_rate == 0 || last.capacity > kMostItems / expansion_) return std::nullopt;
  SubFilterShape shape = shape_for(last.capacity * expansion_, error_rate);
  shape.bytes = bytes_for(shape, 1, filters_.size(), filters_.front().error_rate / kTightening);
  return shape;
}

std::span<char> BloomChain::append(const SubFilterShape& shape) {
  if (filters_.size() == filters_.capacity()) filters_.reserve(2 * filters_.size() + 1);
  auto* const data = static_cast<char*>(heap().allocate(shape.bytes));
  std::memset(data, 0, shape.bytes);
  filters_.push_back({shape, data});
  return filters_.back().bits();
}

bool BloomChain::contains(Item item) const {
  // The later sub-filters hold more of the items.
  return std::any_of(filters_.rbegin(), filters_.rend(), [&](const SubFilter& filter) {
    return all_bits(filter, item, [](unsigned char byte, unsigned mask) { return byte & mask; });
  });
}

void BloomChain::insert(Item item) {
  all_bits(filters_.back(), item, [](unsigned char& byte, unsigned mask) {
    byte |= mask;
    return true;
  });
  ++filters_.back().items;
}

std::span<char> BloomChain::bits_from(std::uint64_t offset) const {
  for (const SubFilter& filter : filters_) {
    if (offset < filter.bytes) return filter.bits().subspan(offset);
    offset -= filter.bytes;
  }
  return {};
}

}  // namespace inlay::detail
