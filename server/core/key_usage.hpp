#pragma once

#include <chrono>
#include <cstdint>

#include "server/config/config.hpp"
#include "server/core/clock.hpp"
#include "storage/keyspace/entry.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

// Keeps the LRU or LFU field of each entry. It is the time of the last use, in ticks of 4 ms that
// wrap after 198 days. Under an LFU policy its low byte is a logarithmic count of uses instead,
// and under an LRM policy only a change counts as a use.
// Used under the command lock.
class KeyUsage {
 public:
  KeyUsage(const Config& config, const Clock& clock, Random& random)
      : config_(config), clock_(clock), random_(random) {}

  // For a key that was just created, and for each use of one.
  void stamp_new(Entry& entry) const { entry.set_usage(usage_for_new()); }
  void touch(Entry& entry) {
    entry.set_usage(counts_frequency() || counts_only_changes() ? usage_after_use(entry) : ticks());
  }
  void note_change(Entry& entry) const {
    if (counts_only_changes()) entry.set_usage(ticks());
  }

  bool counts_frequency() const {
    const EvictionPolicy policy = config_.maxmemory_policy;
    return policy == EvictionPolicy::allkeys_lfu || policy == EvictionPolicy::volatile_lfu;
  }
  Millis idle_time(const Entry& entry) const { return time_since(entry.usage()); }
  int frequency(const Entry& entry) const;
  std::uint32_t usage_for_new() const {
    return counts_frequency() ? usage_for_frequency(kNewFrequency) : ticks();
  }
  std::uint32_t usage_for_idle(std::chrono::seconds idle) const;
  std::uint32_t usage_for_frequency(int frequency) const {
    return (ticks() & ~kCountMask) | static_cast<std::uint32_t>(frequency);
  }

 private:
  static constexpr Millis kTick{4};
  static constexpr std::uint32_t kCountMask = 0xff;
  // Above zero, so that a new key has time to be used before it is the first to go.
  static constexpr int kNewFrequency = 5;

  bool counts_only_changes() const {
    const EvictionPolicy policy = config_.maxmemory_policy;
    return policy == EvictionPolicy::allkeys_lrm || policy == EvictionPolicy::volatile_lrm;
  }
  std::uint32_t ticks() const {
    return static_cast<std::uint32_t>(static_cast<std::uint64_t>(to_unix_ms(clock_.roughly())) /
                                      kTick.count());
  }
  Millis time_since(std::uint32_t tick) const;
  [[gnu::noinline]] std::uint32_t usage_after_use(const Entry& entry);

  const Config& config_;
  const Clock& clock_;
  Random& random_;
};

}  // namespace inlay::detail
