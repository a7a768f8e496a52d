#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Keeps memory under `maxmemory`, and owns each entry's usage word. That word is the time of the
// last use, in ticks of 4 ms that wrap after 198 days. Under an LFU policy its low byte is a
// logarithmic count of uses instead. Used under the command lock.
class Eviction {
 public:
  explicit Eviction(Engine& engine);

  // For a key that was just created, and for each use of one.
  void stamp_new(Entry& entry) const { entry.set_usage(usage_for_new()); }
  void touch(Entry& entry) {
    entry.set_usage(counts_frequency() ? usage_after_use(entry) : ticks());
  }

  bool counts_frequency() const {
    const EvictionPolicy policy = engine_.config().maxmemory_policy;
    return policy == EvictionPolicy::allkeys_lfu || policy == EvictionPolicy::volatile_lfu;
  }
  std::chrono::seconds idle_time(const Entry& entry) const;
  int frequency(const Entry& entry) const;
  std::uint32_t usage_for_new() const {
    return counts_frequency() ? usage_for_frequency(kNewFrequency) : ticks();
  }
  std::uint32_t usage_for_idle(std::chrono::seconds idle) const;
  std::uint32_t usage_for_frequency(int frequency) const {
    return (ticks() & ~kCountMask) | static_cast<std::uint32_t>(frequency);
  }

  // What `maxmemory` is compared with: the data, and the size of an empty server.
  std::size_t used_memory() const { return engine_.heap().used() + fixed_memory_; }
  std::size_t fixed_memory() const { return fixed_memory_; }
  bool is_over_limit() const {
    const auto limit = static_cast<std::size_t>(engine_.config().maxmemory);
    return limit != 0 && used_memory() > limit;
  }

  // Before each command. It evicts one slice and leaves any debt to later ones, but while there is
  // a debt it also frees whatever was added since the last call, so that writers cannot outrun it.
  // False if memory is over the limit and nothing more can go.
  bool make_room() { return !is_over_limit() || evict_before_command(); }
  void tick();
  void apply_config(const Config& previous);

 private:
  struct Candidate {
    std::int64_t score;  // The highest goes first.
    DbIndex db;
    std::string key;
    std::uint32_t usage;
    Deadline deadline;
  };

  static constexpr std::size_t kNoDebt = SIZE_MAX;
  static constexpr Millis kTick{4};
  static constexpr std::uint32_t kCountMask = 0xff;
  // Above zero, so that a new key has time to be used before it is the first to go.
  static constexpr int kNewFrequency = 5;

  std::uint32_t ticks() const {
    return static_cast<std::uint32_t>(
        static_cast<std::uint64_t>(to_unix_ms(engine_.clock().roughly())) / kTick.count());
  }
  Millis time_since(std::uint32_t tick) const;
  [[gnu::noinline]] std::uint32_t usage_after_use(const Entry& entry);

  bool evict_before_command();
  bool evict_slice();
  bool evict_one();
  bool sample();
  void consider(DbIndex db, const Entry& entry);
  std::int64_t score(const Entry& entry) const;

  Engine& engine_;
  std::size_t fixed_memory_;
  // The memory that the last slice left behind, while that is over the limit.
  std::size_t debt_ceiling_ = kNoDebt;
  std::vector<Candidate> candidates_;  // The best of recent samples, by rising score.
};

}  // namespace inlay::detail
