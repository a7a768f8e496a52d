#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "protocol/key_slot.hpp"

namespace inlay::detail {

using HashSlot = std::uint16_t;

// Which shard owns each hash slot, and which slots are on the move. All of a cluster's nodes share
// one. Used under the command lock.
class SlotMap {
 public:
  // A run of slots that have one owner, `last` included.
  struct Range {
    HashSlot first;
    HashSlot last;
    std::size_t shard;
  };
  // A shard's open slots, each with the shard at the other end.
  struct Moves {
    std::map<HashSlot, std::size_t> migrating;
    std::map<HashSlot, std::size_t> importing;
  };

  // Shares the slots out as `redis-cli --cluster create` does.
  explicit SlotMap(std::size_t shard_count);

  std::optional<std::size_t> owner(HashSlot slot) const {
    return owners_[slot] == kNoOwner ? std::nullopt : std::optional<std::size_t>(owners_[slot]);
  }
  std::size_t count(std::size_t shard) const { return counts_[shard]; }
  std::vector<Range> ranges() const;
  Moves& moves(std::size_t shard) { return moves_[shard]; }

  // Also ends any move of the slot.
  void assign(HashSlot slot, std::optional<std::size_t> shard);

 private:
  static constexpr std::uint8_t kNoOwner = UINT8_MAX;

  std::vector<std::uint8_t> owners_;
  std::vector<std::size_t> counts_;
  std::vector<Moves> moves_;
};

}  // namespace inlay::detail
