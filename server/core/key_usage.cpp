#include "server/core/key_usage.hpp"

#include <algorithm>

namespace inlay::detail {
namespace {

constexpr int kMaxFrequency = 255;
// Ages beyond this are read as uses in the future, which a clock that was set back leaves behind.
constexpr std::uint32_t kMaxAgeInTicks = 0xf0000000;

}  // namespace

Millis KeyUsage::time_since(std::uint32_t tick) const {
  const std::uint32_t age = ticks() - tick;
  return age > kMaxAgeInTicks ? Millis(0) : age * kTick;
}

std::uint32_t KeyUsage::usage_for_idle(std::chrono::seconds idle) const {
  constexpr auto kLongest = std::chrono::floor<std::chrono::seconds>(kMaxAgeInTicks / 2 * kTick);
  return ticks() - static_cast<std::uint32_t>(std::min(idle, kLongest) / kTick);
}

int KeyUsage::frequency(const Entry& entry) const {
  const std::int64_t count = entry.usage() & kCountMask;
  const std::int64_t period = config_.lfu_decay_time;
  const auto idle =
      std::chrono::floor<std::chrono::minutes>(time_since(entry.usage() & ~kCountMask));
  const std::int64_t decay = period == 0 ? 0 : idle.count() / period;
  return static_cast<int>(std::max<std::int64_t>(count - decay, 0));
}

std::uint32_t KeyUsage::usage_after_use(const Entry& entry) {
  if (counts_only_changes()) return entry.usage();
  int count = frequency(entry);
  const double odds =
      std::max(count - kNewFrequency, 0) * static_cast<double>(config_.lfu_log_factor);
  if (count < kMaxFrequency && random_.fraction() * (odds + 1) < 1) ++count;
  return usage_for_frequency(count);
}

}  // namespace inlay::detail
