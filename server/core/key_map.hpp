#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

using KeyName = std::pair<DbIndex, std::string>;
using KeyNameView = std::pair<DbIndex, std::string_view>;

struct KeyNameOrder {
  using is_transparent = void;
  bool operator()(KeyNameView a, KeyNameView b) const { return a < b; }
};

// Things kept per key name, found without copying the name. Being ordered, it has no worst case
// that a client's choice of names could reach.
template <class T>
using KeyMap = std::map<KeyName, T, KeyNameOrder>;

}  // namespace inlay::detail
