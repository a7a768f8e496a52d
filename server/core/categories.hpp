#pragma once

// The names of the ACL categories, in the order in which they are listed.

#include <optional>
#include <string_view>

#include "server/core/command.hpp"

namespace inlay::detail {

struct NamedCategory {
  std::string_view name;
  Categories category;
};

inline constexpr NamedCategory kCategoryNames[] = {
    {"keyspace", kAclKeyspace},
    {"read", kAclRead},
    {"write", kAclWrite},
    {"set", kAclSet},
    {"sortedset", kAclSortedSet},
    {"list", kAclList},
    {"hash", kAclHash},
    {"string", kAclString},
    {"array", kAclArray},
    {"bitmap", kAclBitmap},
    {"hyperloglog", kAclHyperLogLog},
    {"geo", kAclGeo},
    {"stream", kAclStream},
    {"pubsub", kAclPubSub},
    {"admin", kAclAdmin},
    {"fast", kAclFast},
    {"slow", kAclSlow},
    {"blocking", kAclBlocking},
    {"dangerous", kAclDangerous},
    {"connection", kAclConnection},
    {"transaction", kAclTransaction},
    {"scripting", kAclScripting},
    {"bloom", kAclBloom},
    {"json", kAclJson},
};

constexpr std::optional<Categories> find_category(std::string_view name) {
  for (const NamedCategory& known : kCategoryNames) {
    if (is_keyword(name, known.name)) return known.category;
  }
  return std::nullopt;
}

}  // namespace inlay::detail
