#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/keyspace/collection.hpp"

namespace inlay::detail {

extern const ValueType kBloomType;

// What a sub-filter is, apart from its bits.
struct SubFilterShape {
  std::uint64_t capacity = 0;
  std::uint64_t items = 0;
  double error_rate = 0;
  double bits_per_item = 0;
  std::uint64_t hashes = 0;
  std::uint64_t bytes = 0;

  // Whether one that came from outside is safe to use. `bits` and `log_bits` came with it, and a
  // `log_bits` above zero stands in for `bits`.
  bool is_sound(std::uint64_t bits, std::uint64_t log_bits) const;
};

// A scaling Bloom filter: a chain of sub-filters, each larger than the last and with half its error
// rate. Items go to the last, and set the bits that they would set in Redis. Used under the command
// lock.
class BloomChain final : public CollectionOf<BloomChain, kBloomType> {
 public:
  static constexpr std::uint64_t kMaxCapacity = std::uint64_t{1} << 30;
  static constexpr std::uint32_t kMaxExpansion = 32768;
  // A higher rate is taken as this.
  static constexpr double kMaxErrorRate = 0.25;

  struct SubFilter : SubFilterShape {
    char* data = nullptr;
    std::span<char> bits() const { return {data, bytes}; }
  };
  struct Item {
    explicit Item(std::string_view bytes);
    std::uint64_t first;
    std::uint64_t step;
  };

  explicit BloomChain(Heap& heap) : CollectionOf(heap), filters_(heap) {}
  ~BloomChain() override;

  // The number of sub-filters.
  std::size_t size() const override { return filters_.size(); }
  std::string_view encoding() const override { return "raw"; }
  std::size_t memory_usage() const override;
  Owned<> clone() const override;
  bool free_incrementally(std::size_t /*elements*/) noexcept override { return true; }

  // Zero for a filter that does not scale.
  std::uint32_t expansion() const { return expansion_; }
  void set_expansion(std::uint32_t expansion) { expansion_ = expansion; }
  std::span<const SubFilter> filters() const { return filters_; }
  // The sum over the sub-filters.
  std::uint64_t total(std::uint64_t SubFilterShape::* field) const;

  // The sub-filter to start with. The expansion has been set.
  SubFilterShape first_shape(std::uint64_t capacity, double error_rate) const;
  // The one to follow the last. None if its capacity or its error rate cannot be expressed.
  std::optional<SubFilterShape> next_shape() const;
  // Adds a sub-filter, and returns its bits, all clear.
  std::span<char> append(const SubFilterShape& shape);

  bool is_full() const { return filters_.back().items >= filters_.back().capacity; }
  bool contains(Item item) const;
  // For an item that it does not contain.
  void insert(Item item);

  // The sub-filters' bits taken as one run: from `offset` to the end of that sub-filter.
  std::span<char> bits_from(std::uint64_t offset) const;

 private:
  std::vector<SubFilter, HeapAllocator<SubFilter>> filters_;
  std::uint32_t expansion_ = 0;
};

// The flags that Redis keeps with a filter, which its files and chunks hold.
struct BloomFlags {
  static constexpr std::uint32_t kExactSize = 1;
  static constexpr std::uint32_t kWideHash = 4;
  static constexpr std::uint32_t kNonScaling = 8;

  static std::uint32_t of(const BloomChain& chain) {
    return kExactSize | kWideHash | (chain.expansion() == 0 ? kNonScaling : 0);
  }
};

}  // namespace inlay::detail
