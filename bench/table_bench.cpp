#include <benchmark/benchmark.h>

#include <string>
#include <unordered_set>
#include <vector>

#include "storage/keyspace/hash_table.hpp"

namespace inlay::detail {
namespace {

struct Node {
  std::string name;
  std::string_view key() const { return name; }
};

std::vector<Node> make_nodes(const benchmark::State& state) {
  std::vector<Node> nodes;
  nodes.reserve(static_cast<std::size_t>(state.range()));
  for (std::int64_t i = 0; i < state.range(); ++i) nodes.push_back({"key:" + std::to_string(i)});
  return nodes;
}

void table_insert(benchmark::State& state) {
  std::vector<Node> nodes = make_nodes(state);
  Heap heap;
  while (state.KeepRunningBatch(state.range())) {
    HashTable<Node> table(heap);
    for (Node& node : nodes) table.insert(&node);
  }
}

void table_find(benchmark::State& state) {
  std::vector<Node> nodes = make_nodes(state);
  Heap heap;
  HashTable<Node> table(heap);
  for (Node& node : nodes) table.insert(&node);
  Random random(1);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(table.find(nodes[random.below(nodes.size())].name));
  }
}

void unordered_set_find(benchmark::State& state) {
  const std::vector<Node> nodes = make_nodes(state);
  std::unordered_set<std::string_view> table;
  for (const Node& node : nodes) table.insert(node.name);
  Random random(1);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(table.find(nodes[random.below(nodes.size())].name));
  }
}

BENCHMARK(table_insert)->Arg(1000)->Arg(1'000'000);
BENCHMARK(table_find)->Arg(1000)->Arg(1'000'000);
BENCHMARK(unordered_set_find)->Arg(1000)->Arg(1'000'000);

}  // namespace
}  // namespace inlay::detail
