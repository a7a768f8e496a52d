#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "bench/thread_cpu.hpp"
#include "storage/keyspace/keyspace.hpp"
#include "storage/rdb/crc64.hpp"
#include "storage/rdb/loader.hpp"
#include "storage/rdb/snapshot.hpp"
#include "storage/types/set/set.hpp"

namespace inlay::detail {
namespace {

struct Data {
  void add_small_keys(std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string key = fmt::format("key:{:012}", i);
      Slot slot = database.find(key);
      database.put(slot, fmt::format("value:{:010}", i), std::nullopt);
    }
  }
  void add_one_set(std::int64_t members) {
    auto set = make_collection<Set>(heap);
    for (std::int64_t i = 0; i < members; ++i) set->insert(fmt::format("member:{:09}", i), {});
    Slot slot = database.find("set");
    database.put(slot, std::move(set), std::nullopt);
  }

  Heap heap;
  Keyspace keyspace{heap, 1};
  Database& database = keyspace[DbIndex{0}];
};

// The part of a save that holds the command lock. Starting counts as a slice.
void walk(benchmark::State& state, Data& data) {
  double longest = 0;
  for ([[maybe_unused]] auto _ : state) {
    double before = thread_cpu_ms();
    for (Snapshot snapshot(data.keyspace, {}); !snapshot.done();) {
      benchmark::DoNotOptimize(snapshot.next());
      const double after = thread_cpu_ms();
      longest = std::max(longest, after - std::exchange(before, after));
    }
  }
  state.counters["longest_slice_ms"] = longest;
}

void snapshot_small_keys(benchmark::State& state) {
  Data data;
  data.add_small_keys(state.range());
  walk(state, data);
}

void snapshot_one_set(benchmark::State& state) {
  Data data;
  data.add_one_set(state.range());
  walk(state, data);
}

// The pause of a write to a huge value that a running snapshot has yet to save.
void snapshot_write_to_unsaved_set(benchmark::State& state) {
  Data data;
  data.add_one_set(state.range());
  for ([[maybe_unused]] auto _ : state) {
    const Snapshot snapshot(data.keyspace, {});
    data.database.edit_collection(data.database.find("set"));
  }
}

void snapshot_load_small_keys(benchmark::State& state) {
  std::string file;
  {
    Data data;
    data.add_small_keys(state.range());
    SnapshotEncoder encoder({});
    for (Snapshot snapshot(data.keyspace, {}); !snapshot.done();) {
      file += encoder.encode(snapshot.next());
    }
    file += encoder.finish();
  }
  std::optional<Data> data;
  for ([[maybe_unused]] auto _ : state) {
    state.PauseTiming();
    data.emplace();
    state.ResumeTiming();
    load_snapshot(bytes_source(file), {}, data->keyspace, {});
  }
}

void snapshot_checksum(benchmark::State& state) {
  const std::string bytes(128 * 1024, 'x');
  std::uint64_t crc = 0;
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(crc = crc64(crc, bytes));
  state.SetBytesProcessed(state.iterations() * std::ssize(bytes));
}

// bench/persistence.py asks for these sizes.
void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(100'000)->Arg(1'000'000)->Arg(5'000'000);
  benchmark->Iterations(3)->Unit(benchmark::kMillisecond);
}

BENCHMARK(snapshot_small_keys)->Apply(sizes);
BENCHMARK(snapshot_one_set)->Apply(sizes);
BENCHMARK(snapshot_write_to_unsaved_set)->Apply(sizes);
BENCHMARK(snapshot_load_small_keys)->Apply(sizes);
BENCHMARK(snapshot_checksum);

}  // namespace
}  // namespace inlay::detail
