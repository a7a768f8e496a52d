#include "server/features/test_controls/keyspace_dump.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "server/core/keys.hpp"
#include "storage/keyspace/inspection.hpp"

namespace inlay::detail {
namespace {

std::string describe(const Entry& entry, UnixTime now) {
  if (entry.is_string()) return quote_arg(entry.string());
  return fmt::format("[{}]", fmt::join(entry.type().describe(entry.collection(), now), ", "));
}

}  // namespace

std::string dump_keyspace(Engine& engine) {
  const UnixTime now = engine.clock().now();
  std::string text;
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    std::vector<const Entry*> entries;
    database.table().for_each([&](const Entry* entry) {
      if (!engine.keys().is_expired(*entry)) entries.push_back(entry);
    });
    std::ranges::sort(entries, {}, &Entry::key);
    for (const Entry* entry : entries) {
      text +=
          fmt::format("db{} {} {}{} = {}\n", to_number(db), quote_arg(entry->key()),
                      entry->type().name, time_left(entry->deadline(), now), describe(*entry, now));
    }
  });
  return text;
}

}  // namespace inlay::detail
