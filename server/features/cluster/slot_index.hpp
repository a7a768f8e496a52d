#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/features/cluster/slot_map.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

// A node's keys by hash slot, which only a reshard asks for. So it is built when first asked, and
// dropped once keeping it has cost as much as building it again. Used under the command lock.
class SlotIndex {
 public:
  explicit SlotIndex(const Keyspace& keyspace) : keyspace_(keyspace) {}

  // Up to `most` of the slot's keys, those that are past their deadline too.
  std::vector<std::string> keys(HashSlot slot, std::size_t most);

  bool is_built() const { return names_.has_value(); }
  // While it is built, this must follow whatever may have created the key.
  void note(std::string_view key);
  void drop() noexcept { names_.reset(); }

 private:
  const Database& database() const { return keyspace_[DbIndex{}]; }

  const Keyspace& keyspace_;
  // Some of them may have gone since.
  std::optional<std::map<HashSlot, std::set<std::string, std::less<>>>> names_;
  std::size_t notes_left_ = 0;
};

}  // namespace inlay::detail
