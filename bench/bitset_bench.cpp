#include "storage/types/string/bitset.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <string>

namespace inlay::detail {
namespace {

// The arguments are the size in bytes and the kernel.
void sizes_and_kernels(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"bytes", "kernel"});
  benchmark->ArgsProduct({{16 << 10, 64 << 20},
                          benchmark::CreateDenseRange(0, static_cast<int>(best_bit_kernel()), 1)});
}

BitKernel kernel_of(const benchmark::State& state) {
  return static_cast<BitKernel>(state.range(1));
}

void bitset_count(benchmark::State& state) {
  const std::string bytes(state.range(0), 'x');
  const BitView bits(bytes);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(bits.count({0, bits.size()}, kernel_of(state)));
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(bitset_count)->Apply(sizes_and_kernels);

void bitset_find_last_bit(benchmark::State& state) {
  std::string bytes(state.range(0), '\0');
  bytes.back() = 1;
  const BitView bits(bytes);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(bits.find(true, {0, bits.size()}, kernel_of(state)));
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(bitset_find_last_bit)->Apply(sizes_and_kernels);

void bitset_combine(benchmark::State& state, BitOperation operation) {
  const std::string first(state.range(0), 'x');
  const std::string second(state.range(0), 'y');
  const std::array<std::string_view, 2> sources{first, second};
  std::string out(state.range(0), '\0');
  while (state.KeepRunning()) {
    BitSpan(out).combine(operation, sources, kernel_of(state));
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK_CAPTURE(bitset_combine, all, BitOperation::all)->Apply(sizes_and_kernels);
BENCHMARK_CAPTURE(bitset_combine, exactly_one, BitOperation::exactly_one)->Apply(sizes_and_kernels);

}  // namespace
}  // namespace inlay::detail
