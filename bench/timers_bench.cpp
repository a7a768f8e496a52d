// How late things come on the real clock. The time shown is the mean lateness; the counters give
// its spread, in microseconds.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "inlay/server.hpp"

namespace {

using namespace std::chrono_literals;
using Micros = std::chrono::duration<double, std::micro>;

constexpr int kSamples = 500;

template <class Measure>
void report_lateness(benchmark::State& state, Measure measure) {
  std::vector<double> samples;
  while (state.KeepRunning()) {
    const Micros late = measure();
    samples.push_back(late.count());
    state.SetIterationTime(std::chrono::duration<double>(late).count());
  }
  std::ranges::sort(samples);
  state.counters["min"] = samples.front();
  state.counters["p50"] = samples[samples.size() / 2];
  state.counters["p99"] = samples[samples.size() * 99 / 100];
  state.counters["max"] = samples.back();
}

// Among so many keys whose deadlines are far off. A key lives through the millisecond of its
// deadline, so a whole millisecond of this figure is by definition.
void expired_event_lateness(benchmark::State& state) {
  const inlay::Server server({.directives = {"notify-keyspace-events Ex"}});
  inlay::Client writer = server.connect();
  inlay::Client listener = server.connect();
  for (int key = 0; key < state.range(0); ++key) writer.call("SET", key, "v", "EX", 3600);
  listener.call("SUBSCRIBE", "__keyevent@0__:expired");

  using Clock = std::chrono::system_clock;
  report_lateness(state, [&] {
    const auto due = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() + 5ms);
    writer.call("SET", "key", "v", "PXAT", due.time_since_epoch().count());
    listener.receive();
    return Clock::now() - due;
  });
}

void blpop_timeout_lateness(benchmark::State& state) {
  const inlay::Server server;
  inlay::Client client = server.connect();

  using Clock = std::chrono::steady_clock;
  report_lateness(state, [&] {
    const auto due = Clock::now() + 5ms;
    client.call("BLPOP", "x", "0.005");
    return Clock::now() - due;
  });
}

BENCHMARK(expired_event_lateness)
    ->Arg(0)
    ->Arg(100'000)
    ->Iterations(kSamples)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(blpop_timeout_lateness)
    ->Iterations(kSamples)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
