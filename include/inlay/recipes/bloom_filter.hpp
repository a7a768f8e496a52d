#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/recipes/store_or_client.hpp"

namespace inlay {

struct BloomFilterOptions {
  // The number of items up to which the error rate holds. It must be given.
  std::int64_t capacity = 0;
  // The chance that an item which was never added seems to be there.
  double error_rate = 0.01;
};

// A set that takes about ten bits an item at an error rate of 1%. It never forgets an item, and
// cannot remove one. A call takes a round trip for each 4,096 bits that it sets, and one to test
// any number.
class INLAY_API BloomFilter {
 public:
  // Creates the filter, or opens it; UsageError if it was made with other options. Once it has been
  // deleted from the server, this object's calls throw Error.
  BloomFilter(const StoreOrClient& target, std::string_view name,
              const BloomFilterOptions& options);
  ~BloomFilter();

  // An item is a string, or a number, which stands for its text.

  // True if the item is new, to one caller only.
  template <detail::Arg Item>
  bool add(const Item& item) {
    return add_text(std::string_view(detail::ArgText<Item>(item)));
  }
  template <detail::Arg Item>
  bool may_contain(const Item& item) {
    return may_contain_each({std::string(std::string_view(detail::ArgText<Item>(item)))}).front();
  }

  // The same, with an answer for each item. Each item is handled atomically, but not the batch.
  std::vector<bool> add_all(const std::vector<std::string>& items);
  std::vector<bool> may_contain_each(const std::vector<std::string>& items);

  // Adds all that is in a filter with the same options, which may be on another server. Its bitmap
  // passes through this process.
  void merge(BloomFilter& other);

  std::int64_t bit_count() const;
  std::int64_t hash_count() const;

 private:
  struct State;

  bool add_text(std::string_view item);

  std::unique_ptr<State> state_;
};

}  // namespace inlay
