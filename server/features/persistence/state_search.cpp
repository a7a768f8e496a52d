#include "server/features/persistence/state_search.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "server/features/persistence/data_digest.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kLeastWork = 10'000'000;
constexpr std::int64_t kWorkPerElement = 16;
constexpr std::int64_t kWorkPerCommand = 64;
constexpr std::size_t kBytesPerElement = 64;

std::size_t elements_in(const Entry& entry) {
  if (entry.is_string()) return entry.string().size() / kBytesPerElement;
  return entry.collection().size();
}

bool changes_unnamed_keys(std::string_view command) {
  return is_keyword(command, "FLUSHALL") || is_keyword(command, "FLUSHDB") ||
         is_keyword(command, "SWAPDB");
}

}  // namespace

StateSearch::StateSearch(const Keyspace& keyspace, UnixTime now)
    : keyspace_(keyspace), now_(now), work_left_(kLeastWork) {
  keyspace.for_each([&](DbIndex db, const Database& database) {
    database.table().for_each([&](const Entry* entry) {
      const std::uint64_t digest = entry_digest(*entry, now);
      if (digest == 0) return;
      wanted_.push_back({db, std::string(entry->key()), digest, elements_in(*entry)});
      work_left_ += kWorkPerElement * static_cast<std::int64_t>(1 + wanted_.back().elements);
    });
  });
}

void StateSearch::before_command(Args command) {
  if (has_found_ || work_left_ < 0) return;
  work_left_ += kWorkPerCommand;
  if (watched_may_have_changed_ && (!watched_ || matches(*watched_))) watched_ = find_difference();
  has_found_ = !watched_;
  watched_may_have_changed_ = watched_ && (changes_unnamed_keys(command[0]) ||
                                           std::ranges::count(command, watched_->name) > 0);
}

bool StateSearch::matches(const Key& key) {
  --work_left_;
  const Entry* entry = keyspace_[key.db].find(key.name).entry;
  if (entry == nullptr) return key.digest == 0;
  // Fields that have expired count in a size, but not in a digest.
  const bool size_tells =
      key.digest != 0 && (entry->is_string() || !entry->collection().next_deadline());
  if (size_tells && elements_in(*entry) != key.elements) return false;
  work_left_ -= static_cast<std::int64_t>(elements_in(*entry));
  return entry_digest(*entry, now_) == key.digest;
}

std::optional<StateSearch::Key> StateSearch::find_difference() {
  for (std::size_t compared = 0; compared < wanted_.size(); ++compared) {
    next_ = (next_ + 1) % wanted_.size();
    if (!matches(wanted_[next_])) return wanted_[next_];
  }
  return find_extra_key();
}

std::optional<StateSearch::Key> StateSearch::find_extra_key() {
  std::optional<Key> extra;
  auto next = wanted_.begin();
  keyspace_.for_each([&](DbIndex db, const Database& database) {
    std::unordered_set<std::string_view> names;
    for (; next != wanted_.end() && next->db == db; ++next) names.insert(next->name);
    work_left_ -= static_cast<std::int64_t>(database.size());
    database.table().for_each([&](const Entry* entry) {
      if (extra || names.contains(entry->key()) || entry_digest(*entry, now_) == 0) return;
      extra = Key{.db = db, .name = std::string(entry->key())};
    });
  });
  return extra;
}

}  // namespace inlay::detail
