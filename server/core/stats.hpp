#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

struct ProcessSample;

// Counts durations in buckets that are an eighth of a power of two wide.
class Histogram {
 public:
  void add(std::chrono::nanoseconds duration);
  std::uint64_t count() const { return count_up_to(std::chrono::nanoseconds::max()); }
  // Of those whose whole bucket is within `limit`.
  std::uint64_t count_up_to(std::chrono::nanoseconds limit) const;
  // The upper end of the bucket that this share of the durations, from 0 to 100, do not pass.
  std::chrono::nanoseconds percentile(double percent) const;

 private:
  std::array<std::uint64_t, 320> buckets_{};
};

// A server has one for every command, so what only a command in use needs is allocated apart.
struct CommandStats {
  // Reading a precise clock costs as much as a GET, so only some calls are timed.
  struct Timings {
    std::uint64_t calls = 0;
    std::chrono::nanoseconds total{0};
    std::unique_ptr<Histogram> histogram;
  };

  void add_timing(std::chrono::nanoseconds duration, bool with_histogram) noexcept;
  const Histogram* histogram() const { return timings ? timings->histogram.get() : nullptr; }

  std::uint64_t calls = 0;
  std::uint64_t rejected = 0;
  std::uint64_t failed = 0;
  std::unique_ptr<Timings> timings;
};

// Commands, bytes and turns of the event loop, in all or per second.
struct Traffic {
  double commands = 0;
  double input_bytes = 0;
  double output_bytes = 0;
  double turns = 0;
  double turn_micros = 0;
};

// Gives rates without a timer, which would wake an idle server: each is the mean since an earlier
// reading, at least a second ago if there is one.
class TrafficMeter {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit TrafficMeter(Time start) : older_{start, {}}, newer_{start, {}} {}
  Traffic read(Time now, const Traffic& totals);

 private:
  struct Reading {
    Time time;
    Traffic totals;
  };

  Reading older_;
  Reading newer_;
};

// A figure for the present window of time and one for the window before, so that what is older
// drops out without a timer. A window lasts 2 to the power of `kBits` nanoseconds.
template <int kBits>
struct RecentWindows {
  using Time = std::chrono::steady_clock::time_point;

  static std::int64_t window_of(Time time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count() >> kBits;
  }
  RecentWindows& at(Time now) {
    if (window_of(now) != window) {
      *this = {.window = window_of(now), .previous = window_of(now) == window + 1 ? present : 0};
    }
    return *this;
  }
  std::size_t sum() const { return present + previous; }
  std::size_t max() const { return std::max(present, previous); }

  std::int64_t window = 0;
  std::size_t present = 0;
  std::size_t previous = 0;
};

// What socket connections have done lately, so that INFO need not look at each.
class RecentClients {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // `last` is the time that this connection gave before, if any.
  void note(Time now, Time last, std::size_t input_size, std::size_t output_size);
  // Within the last half second or more.
  std::size_t active(Time now) { return active_.at(now).sum(); }
  // Within the last four seconds or more.
  std::size_t largest_input(Time now) { return input_.at(now).max(); }
  std::size_t largest_output(Time now) { return output_.at(now).max(); }

 private:
  RecentWindows<29> active_;
  RecentWindows<32> input_;
  RecentWindows<32> output_;
};

// The core's counters, which INFO shows and CONFIG RESETSTAT clears. Used under the command lock.
struct Stats {
  // Counts an error reply by its code.
  void count_error(std::string_view text) noexcept;
  void reset();
  const ProcessSample& process();

  std::vector<CommandStats> commands;  // By command id.
  std::map<std::string, std::uint64_t, std::less<>> errors;
  std::uint64_t error_replies = 0;
  std::uint64_t commands_processed = 0;
  std::uint64_t keyspace_hits = 0;
  std::uint64_t keyspace_misses = 0;
  std::uint64_t expired_keys = 0;
  std::uint64_t expired_fields = 0;
  std::uint64_t keys_expired_unprompted = 0;
  std::uint64_t fields_expired_unprompted = 0;
  std::uint64_t expiry_slices_cut_short = 0;
  std::chrono::nanoseconds expiry_time{0};
  std::uint64_t payloads_checked = 0;
  std::uint64_t evicted_clients = 0;
  std::uint64_t connections_received = 0;
  std::uint64_t connections_rejected = 0;
  std::uint64_t input_limit_disconnections = 0;
  std::uint64_t output_limit_disconnections = 0;
  std::uint64_t net_input_bytes = 0;
  std::uint64_t net_output_bytes = 0;
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t ticks = 0;
  std::uint64_t pipelines = 0;  // Runs of requests that a socket delivered together.
  std::uint64_t pipelined_requests = 0;
  std::uint64_t prefetch_batches = 0;
  std::uint64_t prefetched_keys = 0;
  RecentClients recent_clients;
  TrafficMeter meter{std::chrono::steady_clock::now()};
  std::shared_ptr<const ProcessSample> last_process_sample;
};

}  // namespace inlay::detail
