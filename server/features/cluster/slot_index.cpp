#include "server/features/cluster/slot_index.hpp"

#include <utility>

namespace inlay::detail {

std::vector<std::string> SlotIndex::keys(HashSlot slot, std::size_t most) {
  if (!names_) {
    decltype(names_)::value_type built;
    database().table().for_each(
        [&](const Entry* entry) { built[key_slot(entry->key())].emplace(entry->key()); });
    names_ = std::move(built);
    notes_left_ = 2 * database().size();
  }
  std::vector<std::string> found;
  auto& names = (*names_)[slot];
  for (auto name = names.begin(); name != names.end() && found.size() < most;) {
    if (database().find(*name).entry == nullptr) {
      name = names.erase(name);
    } else {
      found.push_back(*name++);
    }
  }
  return found;
}

void SlotIndex::note(std::string_view key) {
  if (!names_) return;
  if (notes_left_-- == 0) return drop();
  (*names_)[key_slot(key)].emplace(key);
}

}  // namespace inlay::detail
