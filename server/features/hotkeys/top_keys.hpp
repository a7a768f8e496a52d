#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inlay::detail {

// The heaviest keys of a stream, in bounded memory: the Space-Saving algorithm. A new key takes the
// place of the lightest one, and starts from its weight. So every key that has more than one
// `kCapacity`th of the total is kept, and weights are exact until there are more keys than that.
// Used by one thread at a time.
class TopKeys {
 public:
  static constexpr std::size_t kCapacity = 1024;

  void add(std::string_view key, std::uint64_t weight);
  // The heaviest first, each with the weight that it is known to have.
  std::vector<std::pair<std::string_view, std::uint64_t>> top(std::size_t count) const;

 private:
  using ByWeight = std::multimap<std::uint64_t, std::string>;
  struct Counter {
    ByWeight::iterator place;
    std::uint64_t inherited;
  };

  ByWeight by_weight_;
  std::map<std::string_view, Counter> by_key_;  // The keys lie in `by_weight_`.
};

}  // namespace inlay::detail
