#include "server/features/test_controls/keyspace_dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "protocol/number.hpp"
#include "protocol/split_args.hpp"
#include "server/core/keys.hpp"
#include "storage/types/hash.hpp"
#include "storage/types/list.hpp"
#include "storage/types/set.hpp"
#include "storage/types/sorted_set.hpp"
#include "storage/types/stream.hpp"

namespace inlay::detail {
namespace {

using Parts = std::vector<std::string>;

std::string time_left(Deadline deadline, UnixTime now) {
  return deadline ? fmt::format(" (expires in {} ms)", (*deadline - now).count()) : "";
}

Parts parts_of(const Stream& stream) {
  Parts parts;
  for (Stream::Reader reader = stream.read(); reader.next();) {
    std::string& part = parts.emplace_back(StreamIdText(reader.id()).view());
    for (const std::string_view arg : reader.fields()) part += ' ' + quote_arg(arg);
  }
  for (const auto& [name, group] : stream.groups()) {
    parts.push_back(
        fmt::format("group {} with {} pending", quote_arg(name), group.pending().size()));
  }
  return parts;
}

std::string describe(const Entry& entry, UnixTime now) {
  Parts parts;
  switch (entry.type()) {
    case ValueType::string: return quote_arg(entry.string());
    case ValueType::list:
      for (const std::string_view item : entry.as<List>()) parts.push_back(quote_arg(item));
      break;
    case ValueType::set:
      entry.as<Set>().for_each(
          [&](std::string_view member) { parts.push_back(quote_arg(member)); });
      std::ranges::sort(parts);
      break;
    case ValueType::zset:
      entry.as<SortedSet>().for_each([&](ScoredMember item) {
        parts.push_back(
            fmt::format("{}: {}", quote_arg(item.member), NumberText(item.score).view()));
      });
      break;
    case ValueType::hash:
      entry.as<Hash>().for_each([&](const HashField& field) {
        parts.push_back(quote_arg(field.name) + ": " + quote_arg(field.value) +
                        time_left(field.deadline, now));
      });
      std::ranges::sort(parts);
      break;
    case ValueType::stream: parts = parts_of(entry.as<Stream>()); break;
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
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
      text += fmt::format("db{} {} {}{} = {}\n", to_number(db), quote_arg(entry->key()),
                          type_name(entry->type()), time_left(entry->deadline(), now),
                          describe(*entry, now));
    }
  });
  return text;
}

}  // namespace inlay::detail
