#include <benchmark/benchmark.h>

#include <array>
#include <string>

#include "protocol/number.hpp"
#include "protocol/request_parser.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kPipeline = 32;

void parse_pipeline_of_sets(benchmark::State& state) {
  const std::string value(static_cast<std::size_t>(state.range(0)), 'v');
  ByteBuffer input;
  for (std::size_t i = 0; i < kPipeline; ++i) {
    append_request(input, std::array<std::string_view, 3>{"SET", "session:00012345", value});
  }
  RequestParser parser;
  RequestBatch batch;
  for ([[maybe_unused]] auto round : state) {
    parser.parse(input.view(), {}, batch, kPipeline);
    benchmark::DoNotOptimize(batch[kPipeline - 1].data());
  }
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(kPipeline));
}
BENCHMARK(parse_pipeline_of_sets)->Arg(16)->Arg(4096);

// The time for an argument stays level as the request grows, since nothing is rescanned.
void parse_long_request_in_packets(benchmark::State& state) {
  constexpr std::size_t kPacket = 1400;
  ByteBuffer input;
  append_request(input,
                 std::vector<std::string_view>(static_cast<std::size_t>(state.range(0)), "member"));
  RequestParser parser;
  RequestBatch batch;
  for ([[maybe_unused]] auto round : state) {
    batch.clear();
    for (std::size_t size = kPacket; batch.empty(); size += kPacket) {
      parser.parse(input.view().substr(0, size), {}, batch, 1);
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(parse_long_request_in_packets)->Arg(1000)->Arg(1000000);

void write_bulk_replies(benchmark::State& state) {
  RespWriter writer;
  for ([[maybe_unused]] auto round : state) {
    for (std::size_t i = 0; i < kPipeline; ++i) {
      writer.begin_reply();
      writer.bulk("sixteen byte val");
    }
    benchmark::DoNotOptimize(writer.bytes().data());
    writer.buffer().clear();
  }
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(kPipeline));
}
BENCHMARK(write_bulk_replies);

void print_and_parse_double(benchmark::State& state) {
  double value = 0.1;
  for ([[maybe_unused]] auto round : state) {
    value += 1.37;
    benchmark::DoNotOptimize(parse_double(NumberText(value)));
  }
}
BENCHMARK(print_and_parse_double);

}  // namespace
}  // namespace inlay::detail
