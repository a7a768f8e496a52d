#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

struct CommandStats {
  std::uint64_t calls = 0;
  std::uint64_t rejected = 0;
  std::uint64_t failed = 0;
  // Reading a precise clock costs as much as a GET, so only some calls are timed.
  std::uint64_t timed_calls = 0;
  std::chrono::nanoseconds timed_total{0};
};

// The counters that INFO shows and CONFIG RESETSTAT clears. Used under the gate.
struct Stats {
  // Counts an error reply by its code.
  void count_error(std::string_view text) noexcept;
  void reset();

  std::vector<CommandStats> commands;  // By command id.
  std::map<std::string, std::uint64_t, std::less<>> errors;
  std::uint64_t error_replies = 0;
  std::uint64_t commands_processed = 0;
  std::uint64_t keyspace_hits = 0;
  std::uint64_t keyspace_misses = 0;
  std::uint64_t expired_keys = 0;
  std::uint64_t expired_fields = 0;
  std::uint64_t evicted_keys = 0;
  std::uint64_t evicted_scripts = 0;
  std::uint64_t connections_received = 0;
  std::uint64_t connections_rejected = 0;
  std::uint64_t input_limit_disconnections = 0;
  std::uint64_t output_limit_disconnections = 0;
  std::uint64_t net_input_bytes = 0;
  std::uint64_t net_output_bytes = 0;
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t denied_auth = 0;
  std::uint64_t denied_command = 0;
  std::uint64_t denied_key = 0;
  std::uint64_t denied_channel = 0;
};

}  // namespace inlay::detail
