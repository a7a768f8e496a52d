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

// Keeps memory under `maxmemory`, and refuses what would add to it when nothing more can go.
class Eviction final : public Feature {
 public:
  explicit Eviction(Engine& engine) : Feature(engine) { apply_config(); }
  static void add_directives(DirectiveTable& table);

  // Before each command. It evicts one slice and leaves any debt to later ones, but while there is
  // a debt it also frees whatever was added since the last call, so that writers cannot outrun it.
  // False if memory is over the limit and nothing more can go.
  bool make_room() { return !engine_.is_over_maxmemory() || evict_before_command(); }

  std::optional<std::string> refusal(Call& call) override;
  void tick() override;
  void apply_config() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override { evicted_keys_ = 0; }

 private:
  struct Candidate {
    std::int64_t score;  // The highest goes first.
    DbIndex db;
    std::string key;
    std::uint32_t usage;
    Deadline deadline;
  };

  static constexpr std::size_t kNoDebt = SIZE_MAX;

  bool evict_before_command();
  bool evict_slice();
  bool evict_one();
  bool sample();
  void consider(DbIndex db, const Entry& entry);
  std::int64_t score(const Entry& entry) const;

  // The settings that the two below were made under.
  std::int64_t maxmemory_ = 0;
  EvictionPolicy policy_ = EvictionPolicy::noeviction;
  // The memory that the last slice left behind, while that is over the limit.
  std::size_t debt_ceiling_ = kNoDebt;
  std::vector<Candidate> candidates_;  // The best of recent samples, by rising score.
  std::uint64_t evicted_keys_ = 0;
};

}  // namespace inlay::detail
