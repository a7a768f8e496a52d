// In-process calls on a hot key, beside the map that a program would otherwise use.

#include <benchmark/benchmark.h>

#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>

#include "inlay/server.hpp"

namespace {

constexpr const char* kKey = "key:000000000042";
constexpr const char* kValue = "0123456789abcdef";

struct LockedMap {
  // Until a process has started a thread, glibc's mutexes skip their atomic operations.
  LockedMap() {
    std::thread([] {}).join();
  }

  std::mutex mutex;
  std::unordered_map<std::string, std::string> entries = {{kKey, kValue}};
};

void locked_map_get(benchmark::State& state) {
  LockedMap map;
  const std::string key = kKey;
  while (state.KeepRunning()) {
    const std::lock_guard lock(map.mutex);
    std::string value = map.entries.find(key)->second;
    benchmark::DoNotOptimize(value);
  }
}

void locked_map_set(benchmark::State& state) {
  LockedMap map;
  const std::string key = kKey;
  const std::string value = kValue;
  while (state.KeepRunning()) {
    const std::lock_guard lock(map.mutex);
    benchmark::DoNotOptimize(map.entries[key] = value);
  }
}

void in_process_get(benchmark::State& state) {
  const inlay::Server server;
  inlay::Client client = server.connect();
  client.call("SET", kKey, kValue);
  while (state.KeepRunning()) benchmark::DoNotOptimize(client.call("GET", kKey));
}

void in_process_set(benchmark::State& state) {
  const inlay::Server server;
  inlay::Client client = server.connect();
  while (state.KeepRunning()) benchmark::DoNotOptimize(client.call("SET", kKey, kValue));
}

void start_ping_stop(benchmark::State& state) {
  while (state.KeepRunning()) {
    const inlay::Server server;
    benchmark::DoNotOptimize(server.connect().call("PING"));
  }
}

void cluster_start_ping_stop(benchmark::State& state) {
  while (state.KeepRunning()) {
    const inlay::Server server({.directives = {"topology cluster", "shards 3", "replicas 1"}});
    benchmark::DoNotOptimize(server.connect().call("PING"));
  }
}

BENCHMARK(locked_map_get);
BENCHMARK(locked_map_set);
BENCHMARK(in_process_get);
BENCHMARK(in_process_set);
BENCHMARK(start_ping_stop)->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(cluster_start_ping_stop)->UseRealTime()->Unit(benchmark::kMicrosecond);

// The least that an error costs when a handler throws it.
void bare_exception(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    try {
      throw std::exception();
    } catch (const std::exception& error) {
      benchmark::DoNotOptimize(&error);
    }
  }
}
BENCHMARK(bare_exception);

}  // namespace
