#include "server/features/eviction/eviction.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"
#include "server/features/blocking/pause.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kSliceSteps = 256;
constexpr std::size_t kElementsPerStep = 32;
constexpr std::size_t kMaxCandidates = 16;
constexpr int kMaxFrequency = 255;
// Ages beyond this are read as uses in the future, which a clock that was set back leaves behind.
constexpr std::uint32_t kMaxAgeInTicks = 0xf0000000;

bool needs_deadline(EvictionPolicy policy) {
  return policy == EvictionPolicy::volatile_lru || policy == EvictionPolicy::volatile_lfu ||
         policy == EvictionPolicy::volatile_random || policy == EvictionPolicy::volatile_ttl;
}

bool is_random(EvictionPolicy policy) {
  return policy == EvictionPolicy::allkeys_random || policy == EvictionPolicy::volatile_random;
}

}  // namespace

Eviction::Eviction(Engine& engine)
    : engine_(engine),
      fixed_memory_(sizeof(Engine) + engine.keyspace().database_count() * sizeof(Database)) {}

Millis Eviction::time_since(std::uint32_t tick) const {
  const std::uint32_t age = ticks() - tick;
  return age > kMaxAgeInTicks ? Millis(0) : age * kTick;
}

std::chrono::seconds Eviction::idle_time(const Entry& entry) const {
  return std::chrono::floor<std::chrono::seconds>(time_since(entry.usage()));
}

std::uint32_t Eviction::usage_for_idle(std::chrono::seconds idle) const {
  constexpr auto kLongest = std::chrono::floor<std::chrono::seconds>(kMaxAgeInTicks / 2 * kTick);
  return ticks() - static_cast<std::uint32_t>(std::min(idle, kLongest) / kTick);
}

int Eviction::frequency(const Entry& entry) const {
  const std::int64_t count = entry.usage() & kCountMask;
  const std::int64_t period = engine_.config().lfu_decay_time;
  const auto idle =
      std::chrono::floor<std::chrono::minutes>(time_since(entry.usage() & ~kCountMask));
  const std::int64_t decay = period == 0 ? 0 : idle.count() / period;
  return static_cast<int>(std::max<std::int64_t>(count - decay, 0));
}

std::uint32_t Eviction::usage_after_use(const Entry& entry) {
  int count = frequency(entry);
  const double odds =
      std::max(count - kNewFrequency, 0) * static_cast<double>(engine_.config().lfu_log_factor);
  if (count < kMaxFrequency && engine_.random().fraction() * (odds + 1) < 1) ++count;
  return usage_for_frequency(count);
}

void Eviction::tick() {
  if (is_over_limit()) evict_slice();
}

void Eviction::apply_config(const Config& previous) {
  const Config& config = engine_.config();
  if (config.maxmemory_policy == previous.maxmemory_policy &&
      config.maxmemory == previous.maxmemory) {
    return;
  }
  candidates_.clear();
  debt_ceiling_ = kNoDebt;
  if (is_over_limit()) engine_.wake_soon();
}

// What eviction tells the running client comes before its reply, since its command has not begun.
bool Eviction::evict_before_command() {
  Session* const client = engine_.dispatcher().exchange_current(nullptr);
  bool has_room = false;
  try {
    has_room = evict_slice();
  } catch (const std::bad_alloc&) {
    // Commands that free memory must still run.
  }
  engine_.dispatcher().exchange_current(client);
  if (client != nullptr) client->connection->replies().begin_reply();
  return has_room;
}

bool Eviction::evict_slice() {
  if (engine_.keys().is_replaying()) return true;
  const bool may_evict = engine_.config().maxmemory_policy != EvictionPolicy::noeviction;
  if (engine_.pause().active()) return may_evict;

  Keyspace& keyspace = engine_.keyspace();
  for (std::size_t steps = 0; is_over_limit(); ++steps) {
    if (steps >= kSliceSteps && used_memory() <= debt_ceiling_) {
      debt_ceiling_ = used_memory();
      engine_.wake_soon();
      return may_evict;
    }
    // A large value is freed bit by bit, and no other key should go for memory that is on its way.
    if (keyspace.may_have_garbage() && (keyspace.reclaim(kElementsPerStep) || !is_over_limit())) {
      continue;
    }
    if (!may_evict || !evict_one()) {
      debt_ceiling_ = used_memory();
      return false;
    }
  }
  debt_ceiling_ = kNoDebt;
  return true;
}

bool Eviction::evict_one() {
  while (sample()) {
    const Candidate best = std::move(candidates_.back());
    candidates_.pop_back();
    Slot slot = engine_.keyspace()[best.db].find(best.key);
    // It may have gone, or been used, since an earlier sample found it.
    if (slot.entry == nullptr || slot.entry->usage() != best.usage ||
        slot.entry->deadline() != best.deadline) {
      continue;
    }
    engine_.keys().drop(best.db, slot, EventClass::evicted, "evicted");
    ++engine_.stats().evicted_keys;
    return true;
  }
  return false;
}

// Draws keys from one database, picked in proportion to its size. False if no key may go.
bool Eviction::sample() {
  const EvictionPolicy policy = engine_.config().maxmemory_policy;
  const auto eligible = [&](const Database& database) {
    return needs_deadline(policy) ? database.deadline_count() : database.size();
  };
  Keyspace& keyspace = engine_.keyspace();
  std::size_t total = 0;
  keyspace.for_each([&](DbIndex, const Database& database) { total += eligible(database); });
  if (total == 0) return false;

  Random& random = engine_.random();
  std::uint32_t number = 0;
  for (std::size_t rank = random.below(total); rank >= eligible(keyspace[DbIndex{number}]);) {
    rank -= eligible(keyspace[DbIndex{number++}]);
  }
  const DbIndex db{number};
  const Database& database = keyspace[db];
  const ExpiryIndex& timers = database.timers();

  if (policy == EvictionPolicy::volatile_ttl) consider(db, *timers[0].entry());
  for (auto left = is_random(policy) ? 1 : engine_.config().maxmemory_samples; left > 0; --left) {
    consider(db, needs_deadline(policy) ? *timers[random.below(timers.size())].entry()
                                        : *database.table().random(random));
  }
  return true;
}

void Eviction::consider(DbIndex db, const Entry& entry) {
  const std::int64_t value = score(entry);
  if (candidates_.size() == kMaxCandidates) {
    if (value <= candidates_.front().score) return;
    candidates_.erase(candidates_.begin());
  }
  candidates_.insert(std::ranges::upper_bound(candidates_, value, {}, &Candidate::score),
                     {value, db, std::string(entry.key()), entry.usage(), entry.deadline()});
}

// Scores taken at different times must compare, so they go by the time of last use, not by age.
std::int64_t Eviction::score(const Entry& entry) const {
  if (counts_frequency()) return -frequency(entry);
  if (engine_.config().maxmemory_policy == EvictionPolicy::volatile_ttl) {
    return -std::max<std::int64_t>(to_unix_ms(*entry.deadline()), 0);
  }
  return -to_unix_ms(engine_.clock().roughly() - time_since(entry.usage()));
}

}  // namespace inlay::detail
