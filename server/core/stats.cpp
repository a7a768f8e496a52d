#include "server/core/stats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <new>
#include <utility>

#include "server/core/process_sample.hpp"

namespace inlay::detail {

using std::chrono::nanoseconds;

namespace {

// The first sixteen buckets hold one value each.
std::size_t bucket_of(std::uint64_t value) {
  const int shift = std::max(static_cast<int>(std::bit_width(value)) - 4, 0);
  return 8 * static_cast<std::size_t>(shift) + (value >> shift);
}

nanoseconds upper_end(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / 8, 1) - 1;
  return nanoseconds(((bucket - 8 * shift + 1) << shift) - 1);
}

}  // namespace

void Histogram::add(nanoseconds duration) {
  ++buckets_[std::min(bucket_of(static_cast<std::uint64_t>(duration.count())),
                      buckets_.size() - 1)];
}

std::uint64_t Histogram::count_up_to(nanoseconds limit) const {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < buckets_.size() && upper_end(i) <= limit; ++i) total += buckets_[i];
  return total;
}

nanoseconds Histogram::percentile(double percent) const {
  const double rank = std::max(std::ceil(percent * static_cast<double>(count()) / 100), 1.0);
  std::size_t bucket = 0;
  for (std::uint64_t seen = 0; bucket + 1 < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) break;
  }
  return upper_end(bucket);
}

void CommandStats::add_timing(nanoseconds duration, bool with_histogram) noexcept {
  if (!timings) timings.reset(new (std::nothrow) Timings);
  if (!timings) return;
  ++timings->calls;
  timings->total += duration;
  if (!with_histogram) return;
  if (!timings->histogram) timings->histogram.reset(new (std::nothrow) Histogram);
  if (timings->histogram) timings->histogram->add(duration);
}

Traffic TrafficMeter::read(Time now, const Traffic& totals) {
  if (now - newer_.time >= std::chrono::seconds(1)) older_ = std::exchange(newer_, {now, totals});
  const double seconds = std::max(std::chrono::duration<double>(now - older_.time).count(), 1.0);
  return {(totals.commands - older_.totals.commands) / seconds,
          (totals.input_bytes - older_.totals.input_bytes) / seconds,
          (totals.output_bytes - older_.totals.output_bytes) / seconds,
          (totals.turns - older_.totals.turns) / seconds,
          (totals.turn_micros - older_.totals.turn_micros) / seconds};
}

void RecentClients::note(Time now, Time last, std::size_t input_size, std::size_t output_size) {
  input_.present = std::max(input_.at(now).present, input_size);
  output_.present = std::max(output_.at(now).present, output_size);
  const std::int64_t windows_since = active_.at(now).window - decltype(active_)::window_of(last);
  if (windows_since == 0) return;
  ++active_.present;
  if (windows_since == 1) --active_.previous;
}

void Stats::count_error(std::string_view text) noexcept {
  // Scripts choose their own codes, so the table is bounded.
  constexpr std::size_t kMaxCodes = 128;
  constexpr std::size_t kMaxCodeLength = 32;

  ++error_replies;
  const std::size_t space = text.substr(0, kMaxCodeLength).find(' ');
  const std::string_view code = space == std::string_view::npos ? "ERR" : text.substr(0, space);
  if (const auto found = errors.find(code); found != errors.end()) {
    ++found->second;
  } else if (errors.size() < kMaxCodes) {
    try {
      errors.emplace(code, 1);
    } catch (const std::bad_alloc&) {
      // `error_replies` still counts it.
    }
  }
}

const ProcessSample& Stats::process() {
  if (!last_process_sample ||
      std::chrono::steady_clock::now() - last_process_sample->taken >= ProcessSample::kLifetime) {
    last_process_sample = std::make_shared<ProcessSample>();
  }
  return *last_process_sample;
}

void Stats::reset() {
  for (CommandStats& command : commands) command = {};
  *this = {.commands = std::move(commands), .recent_clients = recent_clients};
}

}  // namespace inlay::detail
