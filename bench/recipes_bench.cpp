// The recipes, in-process.

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>

#include "inlay/recipes.hpp"
#include "inlay/server.hpp"

namespace {

using namespace std::chrono_literals;

// The time of `take` alone, beside so many jobs that are taken and not acknowledged.
void work_queue_take(benchmark::State& state) {
  const inlay::Server server({.listen = false});
  inlay::Client client = server.connect();
  inlay::WorkQueue queue(client, "jobs", {.visibility_timeout = 1h});
  for (std::int64_t i = 0; i < state.range(0); ++i) {
    queue.push("payload");
    queue.take();
  }
  while (state.KeepRunning()) {
    queue.push("payload");
    const auto start = std::chrono::steady_clock::now();
    const auto job = queue.take();
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (!job || !queue.ack(*job)) state.SkipWithError("the job was not delivered");
  }
}

void lock_and_unlock(benchmark::State& state) {
  const inlay::Server server({.listen = false});
  inlay::Client client = server.connect();
  inlay::Lock lock(client, "ledger");
  while (state.KeepRunning()) {
    lock.lock();
    lock.unlock();
  }
}

void bloom_filter_add(benchmark::State& state) {
  const inlay::Server server({.listen = false});
  inlay::Client client = server.connect();
  inlay::BloomFilter seen(client, "seen", {.capacity = 10'000'000});
  std::int64_t item = 0;
  while (state.KeepRunning()) benchmark::DoNotOptimize(seen.add(++item));
}

BENCHMARK(work_queue_take)
    ->Arg(0)
    ->Arg(1000)
    ->Arg(10'000)
    ->Arg(100'000)
    ->Iterations(2000)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(lock_and_unlock)->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(bloom_filter_add)->Unit(benchmark::kMicrosecond);

}  // namespace
