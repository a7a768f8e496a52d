#include "server/features/hotkeys/top_keys.hpp"

#include <algorithm>

namespace inlay::detail {

void TopKeys::add(std::string_view key, std::uint64_t weight) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    auto node = by_weight_.extract(found->second.place);
    node.key() += weight;
    found->second.place = by_weight_.insert(std::move(node));
    return;
  }
  const bool is_full = by_key_.size() == kCapacity;
  const auto lightest = by_weight_.begin();
  const std::uint64_t inherited = is_full ? lightest->first : 0;
  // It joins `by_weight_` only once nothing more can fail.
  ByWeight fresh;
  const auto place = fresh.emplace(inherited + weight, key);
  Counter& counter = by_key_.emplace(place->second, Counter{{}, inherited}).first->second;
  counter.place = by_weight_.insert(fresh.extract(place));
  if (!is_full) return;
  by_key_.erase(lightest->second);
  by_weight_.erase(lightest);
}

std::vector<std::pair<std::string_view, std::uint64_t>> TopKeys::top(std::size_t count) const {
  using Item = std::pair<std::string_view, std::uint64_t>;
  std::vector<Item> keys;
  keys.reserve(by_key_.size());
  for (const auto& [key, counter] : by_key_) {
    keys.emplace_back(key, counter.place->first - counter.inherited);
  }
  std::ranges::sort(keys, [](const Item& a, const Item& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  });
  keys.resize(std::min(count, keys.size()));
  return keys;
}

}  // namespace inlay::detail
