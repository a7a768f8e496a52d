#include "server/features/persistence/data_digest.hpp"

#include "server/core/engine.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/keyspace/inspection.hpp"

namespace inlay::detail {

std::uint64_t entry_digest(const Entry& entry, UnixTime now) {
  if (has_passed(entry.deadline(), now)) return 0;
  const std::uint64_t value =
      entry.is_string() ? digest_of(entry.string()) : entry.type().digest(entry.collection(), now);
  return value == 0 ? 0 : digest_of(entry.key(), entry.type().name, entry.deadline(), value);
}

std::uint64_t data_digest(Engine& engine, Scripting& scripting) {
  const UnixTime now = engine.clock().now();
  std::uint64_t sum = 0;
  engine.keyspace().for_each([&](DbIndex db, const Database& database) {
    database.table().for_each([&](const Entry* entry) {
      const std::uint64_t digest = entry_digest(*entry, now);
      if (digest != 0) sum += digest_of(static_cast<std::uint64_t>(db), digest);
    });
  });
  for (const std::string& source : scripting.library_sources()) {
    sum += digest_of(std::string_view(source));
  }
  return sum;
}

}  // namespace inlay::detail
