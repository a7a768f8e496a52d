#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/core/engine.hpp"

namespace inlay::detail {

struct EvictionSettings {
  std::int64_t maxmemory_samples = 5;
};

// Evicts keys to keep memory under `maxmemory`. When no key can be evicted, it refuses the commands
// that would use more.
class Eviction final : public Feature {
 public:
  explicit Eviction(Engine& engine) : Feature(engine) { apply_config(); }
  static void add_directives(DirectiveTable& table);

  // Evicts one slice if memory is over the limit. False if it still is, and no key can be evicted.
  bool make_room() { return !engine_.is_over_maxmemory() || evict_before_command(); }

  std::optional<std::string> refusal(Call& call) override;
  void tick() override;
  void apply_config() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override;

 private:
  struct Candidate {
    std::int64_t score;  // The highest goes first.
    DbIndex db;
    std::string key;
    std::uint32_t usage;
    Deadline deadline;
  };

  static constexpr std::size_t kUnderLimit = SIZE_MAX;

  void time_excess();
  bool evict_before_command();
  // Evicts a bounded number of keys and leaves the rest to later calls. It always frees at least
  // what was allocated since the last call, so that writers cannot outrun it.
  bool evict_slice();
  bool evict_one();
  bool sample();
  void add_candidate(DbIndex db, const Entry& entry);
  std::int64_t score(const Entry& entry) const;

  // The settings under which the next two members were computed.
  std::int64_t maxmemory_ = 0;
  EvictionPolicy policy_ = EvictionPolicy::noeviction;
  // The memory that the last slice left behind, while that is over the limit.
  std::size_t memory_after_slice_ = kUnderLimit;
  std::vector<Candidate> candidates_;  // The best of recent samples, by rising score.
  std::uint64_t evicted_keys_ = 0;
  std::optional<UnixTime> over_limit_since_;
  Millis earlier_time_over_limit_{0};
};

}  // namespace inlay::detail
