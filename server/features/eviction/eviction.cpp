#include "server/features/eviction/eviction.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "server/config/codecs.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"
#include "server/core/keys.hpp"
#include "server/core/latency_timer.hpp"
#include "server/core/registry.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kSliceSteps = 256;
constexpr std::size_t kElementsPerStep = 32;
constexpr std::size_t kMaxCandidates = 16;

bool is_volatile(EvictionPolicy policy) {
  return policy == EvictionPolicy::volatile_lru || policy == EvictionPolicy::volatile_lfu ||
         policy == EvictionPolicy::volatile_random || policy == EvictionPolicy::volatile_ttl ||
         policy == EvictionPolicy::volatile_lrm;
}

bool is_random(EvictionPolicy policy) {
  return policy == EvictionPolicy::allkeys_random || policy == EvictionPolicy::volatile_random;
}

}  // namespace

std::optional<std::string> Eviction::refusal(Call& call) {
  const bool has_room = engine_.admission().is_busy() || make_room();
  time_excess();
  if (has_room) return std::nullopt;
  // Queueing takes memory too.
  const bool is_queued = call.session().queueing && !call.command().flags.any(kNotQueued);
  if (!is_queued && !call.flags().any(kDenyOom)) return std::nullopt;
  return std::string(kErrOverMaxmemory);
}

void Eviction::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::stats) {
    time_excess();
    const UnixTime now = engine_.clock().roughly();
    const Millis current = std::max(now - over_limit_since_.value_or(now), Millis(0));
    report.add("evicted_keys", evicted_keys_);
    report.add("total_eviction_exceeded_time", (earlier_time_over_limit_ + current).count());
    report.add("current_eviction_exceeded_time", current.count());
  }
  if (section != InfoSection::memory) return;
  report.add_bytes("maxmemory", static_cast<std::size_t>(maxmemory_));
  report.add("maxmemory_policy",
             engine_.registry().directives.find("maxmemory-policy")->get(engine_.config()));
  report.add("mem_not_counted_for_evict", 0);
}

void Eviction::reset_stats() noexcept {
  evicted_keys_ = 0;
  over_limit_since_.reset();
  earlier_time_over_limit_ = {};
}

// Notes when memory has gone over the limit, or back under it.
void Eviction::time_excess() {
  if (engine_.is_over_maxmemory() == over_limit_since_.has_value()) return;
  const UnixTime now = engine_.clock().roughly();
  earlier_time_over_limit_ += std::max(now - over_limit_since_.value_or(now), Millis(0));
  over_limit_since_ = over_limit_since_ ? std::nullopt : std::optional(now);
}

void Eviction::tick() {
  if (engine_.is_over_maxmemory()) evict_slice();
  time_excess();
}

void Eviction::apply_config() {
  const Config& config = engine_.config();
  if (config.maxmemory_policy == policy_ && config.maxmemory == maxmemory_) return;
  maxmemory_ = config.maxmemory;
  policy_ = config.maxmemory_policy;
  subscribe(Hook::before_command, maxmemory_ != 0);
  candidates_.clear();
  memory_after_slice_ = kUnderLimit;
  time_excess();
  if (engine_.is_over_maxmemory()) engine_.wake_soon();
}

// Invalidations and events that eviction sends to the current client go before its reply, since its
// command has not begun.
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
  if (engine_.admission().loading || engine_.admission().is_replica) return true;
  const bool may_evict = engine_.config().maxmemory_policy != EvictionPolicy::noeviction;
  if (engine_.admission().paused) return may_evict;

  const LatencyTimer timer(engine_, "eviction-cycle");
  Keyspace& keyspace = engine_.keyspace();
  for (std::size_t steps = 0; engine_.is_over_maxmemory(); ++steps) {
    if (steps >= kSliceSteps && engine_.used_memory() <= memory_after_slice_) {
      memory_after_slice_ = engine_.used_memory();
      engine_.wake_soon();
      return may_evict;
    }
    // Large values are freed incrementally. Finish that first, so that no key is evicted for memory
    // that is about to be freed.
    if (keyspace.may_have_garbage() &&
        (keyspace.reclaim(kElementsPerStep) || !engine_.is_over_maxmemory())) {
      continue;
    }
    if (!may_evict || !evict_one()) {
      memory_after_slice_ = engine_.used_memory();
      return false;
    }
  }
  memory_after_slice_ = kUnderLimit;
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
    ++evicted_keys_;
    return true;
  }
  return false;
}

// Draws keys from one database, picked in proportion to its size. False if no key can be evicted.
bool Eviction::sample() {
  const EvictionPolicy policy = engine_.config().maxmemory_policy;
  const auto eligible = [&](const Database& database) {
    return is_volatile(policy) ? database.deadline_count() : database.size();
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

  if (policy == EvictionPolicy::volatile_ttl) add_candidate(db, *timers[0].entry());
  for (auto left = is_random(policy) ? 1 : engine_.settings<EvictionSettings>().maxmemory_samples;
       left > 0; --left) {
    add_candidate(db, is_volatile(policy) ? *timers[random.below(timers.size())].entry()
                                          : *database.table().random(random));
  }
  return true;
}

void Eviction::add_candidate(DbIndex db, const Entry& entry) {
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
  const KeyUsage& usage = engine_.key_usage();
  if (usage.counts_frequency()) return -usage.frequency(entry);
  if (engine_.config().maxmemory_policy == EvictionPolicy::volatile_ttl) {
    return -std::max<std::int64_t>(to_unix_ms(*entry.deadline()), 0);
  }
  return -to_unix_ms(engine_.clock().roughly() - usage.idle_time(entry));
}

void Eviction::add_directives(DirectiveTable& table) {
  using namespace codec;
  static constexpr Directive kRows[] = {
      {"maxmemory", bytes<&Config::maxmemory>(), "The memory that data may take; 0 is no limit."},
      {"maxmemory-policy",
       choice<&Config::maxmemory_policy>(
           "volatile-lru|volatile-lfu|volatile-random|volatile-ttl|volatile-lrm|"
           "allkeys-lru|allkeys-lfu|allkeys-random|allkeys-lrm|noeviction"),
       "Which keys are evicted when maxmemory is reached. LRM is least recently modified."},
      {"maxmemory-samples", integer<&EvictionSettings::maxmemory_samples, 1, 64>(),
       "How many keys are compared for each eviction."},
      {"lfu-log-factor", integer<&Config::lfu_log_factor, 0, kInt32Max>(),
       "The higher, the more uses it takes to raise a key's frequency."},
      {"lfu-decay-time", integer<&Config::lfu_decay_time, 0, kInt32Max>("minutes"),
       "How often an unused key's frequency drops; 0 is never."},
  };
  table.effective.push_back({"Memory", kRows});
}

}  // namespace inlay::detail
