#include "server/features/persistence/data_digest.hpp"

#include <array>
#include <bit>
#include <functional>
#include <string_view>

#include "server/core/engine.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/types/hash.hpp"
#include "storage/types/list.hpp"
#include "storage/types/set.hpp"
#include "storage/types/sorted_set.hpp"
#include "storage/types/stream.hpp"

namespace inlay::detail {
namespace {

// Of a sequence. Things that have no order are added up instead.
class Digest {
 public:
  Digest& operator<<(std::uint64_t number) {
    const std::array<std::uint64_t, 2> pair = {value_, number};
    value_ = hash({reinterpret_cast<const char*>(pair.data()), sizeof pair});
    return *this;
  }
  Digest& operator<<(std::string_view text) { return *this << hash(text); }
  Digest& operator<<(Deadline deadline) {
    return *this << static_cast<std::uint64_t>(deadline ? to_unix_ms(*deadline) : -1);
  }
  Digest& operator<<(StreamId id) { return *this << StreamIdText(id).view(); }

  std::uint64_t value() const { return value_; }

 private:
  static std::uint64_t hash(std::string_view text) { return std::hash<std::string_view>()(text); }

  std::uint64_t value_ = 0;
};

template <class... Parts>
std::uint64_t digest_of(const Parts&... parts) {
  Digest digest;
  return (digest << ... << parts).value();
}

bool has_passed(Deadline deadline, UnixTime now) { return deadline && *deadline < now; }

std::uint64_t stream_digest(const Stream& stream) {
  Digest digest;
  digest << stream.last_id();
  for (Stream::Reader reader = stream.read(); reader.next();) {
    digest << reader.id();
    for (const std::string_view word : reader.fields()) digest << word;
  }
  for (const auto& [name, group] : stream.groups()) {
    digest << std::string_view(name) << group.last_id << std::uint64_t{group.pending().size()};
  }
  return digest.value();
}

// Zero for a hash whose fields have all expired.
std::uint64_t value_digest(const Entry& entry, UnixTime now) {
  std::uint64_t result = 0;
  switch (entry.type()) {
    case ValueType::string: return digest_of(entry.string());
    case ValueType::stream: return stream_digest(entry.as<Stream>());
    case ValueType::list:
      for (const std::string_view item : entry.as<List>()) result = digest_of(result, item);
      break;
    case ValueType::set:
      entry.as<Set>().for_each([&](std::string_view member) { result += digest_of(member); });
      break;
    case ValueType::zset:
      entry.as<SortedSet>().for_each([&](ScoredMember item) {
        // Adding zero makes a negative zero positive, as a snapshot may.
        result += digest_of(item.member, std::bit_cast<std::uint64_t>(item.score + 0.0));
      });
      break;
    case ValueType::hash:
      entry.as<Hash>().for_each([&](const HashField& field) {
        if (has_passed(field.deadline, now)) return;
        result += digest_of(field.name, field.value, field.deadline);
      });
      break;
  }
  return result;
}

}  // namespace

std::uint64_t entry_digest(const Entry& entry, UnixTime now) {
  const std::uint64_t value = has_passed(entry.deadline(), now) ? 0 : value_digest(entry, now);
  if (value == 0) return 0;
  return digest_of(entry.key(), static_cast<std::uint64_t>(entry.type()), entry.deadline(), value);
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
