#include "server/features/cluster/slot_map.hpp"

namespace inlay::detail {

SlotMap::SlotMap(std::size_t shard_count) : counts_(shard_count), moves_(shard_count) {
  owners_.reserve(kSlotCount);
  for (std::size_t shard = 0; shard < shard_count; ++shard) {
    const std::size_t end = ((shard + 1) * kSlotCount + shard_count / 2) / shard_count;
    counts_[shard] = end - owners_.size();
    owners_.resize(end, static_cast<std::uint8_t>(shard));
  }
}

std::vector<SlotMap::Range> SlotMap::ranges() const {
  std::vector<Range> all;
  for (HashSlot slot = 0; slot < kSlotCount; ++slot) {
    if (owners_[slot] == kNoOwner) continue;
    if (slot > 0 && owners_[slot - 1] == owners_[slot]) {
      all.back().last = slot;
    } else {
      all.push_back({slot, slot, owners_[slot]});
    }
  }
  return all;
}

void SlotMap::assign(HashSlot slot, std::optional<std::size_t> shard) {
  if (const auto former = owner(slot)) --counts_[*former];
  if (shard) ++counts_[*shard];
  owners_[slot] = static_cast<std::uint8_t>(shard.value_or(kNoOwner));
  for (Moves& moves : moves_) {
    moves.migrating.erase(slot);
    moves.importing.erase(slot);
  }
}

}  // namespace inlay::detail
