#pragma once

#include <chrono>
#include <map>
#include <string_view>
#include <vector>

#include "storage/keyspace/time.hpp"

namespace inlay::detail {

class CommandTable;

// The latest times at which one kind of work reached `latency-monitor-threshold`.
struct LatencyHistory {
  struct Sample {
    std::chrono::sys_seconds time;
    Millis took;  // The longest in that second.
  };

  void add(UnixTime now, Millis took);

  std::vector<Sample> samples;  // Oldest first.
  Millis longest{0};            // Of those that have been dropped too.
};

// By the event's name, which is a constant.
using LatencyEvents = std::map<std::string_view, LatencyHistory>;

void add_latency_commands(CommandTable& table);

}  // namespace inlay::detail
