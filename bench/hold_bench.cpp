// The workloads of pauses.py, in CPU time: the longest that one command or tick holds the loop.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "bench/thread_cpu.hpp"
#include "platform/temporary_folder.hpp"
#include "server/api/assembly.hpp"
#include "server/api/embedded_engine.hpp"
#include "server/api/local_client.hpp"
#include "tests/support/stepped_client.hpp"

namespace inlay::detail {
namespace {

using Commands = std::vector<std::vector<std::string_view>>;

constexpr std::string_view kLargeHash = "for i = 1, 3e6 do call('HSET', 'k', 'f' .. i, i) end";
constexpr std::string_view kDueFields =
    "for i = 1, 1e6 do call('HSETEX', 'k', 'PX', 1000, 'FIELDS', 1, i, i) end";
constexpr std::string_view kPending = R"(
  for i = 1, 1e6 do call('XADD', 'k', i, 'f', 'v') end
  call('XGROUP', 'CREATE', 'k', 'g', 0)
  for i = 1, 1000 do call('XREADGROUP', 'GROUP', 'g', 'c', 'COUNT', 1000, 'STREAMS', 'k', '>') end)";

// `setup` is Lua, after which a second passes. The commands then run one by one, with the ticks
// that do their work.
void hold(benchmark::State& state, std::string_view setup, const Commands& commands,
          int tracked_keys = 0) {
  constexpr int kLaterTicks = 5000;
  const TemporaryFolder folder("inlay-bench-");
  const auto engine = start_engine(
      standard_registry(), {.listen = false, .dir = folder.path(), .directives = {"save \"\""}});
  if (const CommandScope scope(*engine); true) engine->clock().freeze();
  connect_locally(engine).call("EVAL", "local call = redis.call " + std::string(setup), 0);

  const CommandScope scope(*engine);
  test::SteppedClient client(*engine);
  if (tracked_keys > 0) client.is_answered({"CLIENT", "TRACKING", "ON"});
  for (int i = 0; i < tracked_keys; ++i) client.is_answered({"GET", std::to_string(i)});
  engine->clock().set(engine->clock().after(Millis(1001)));

  double longest = 0;
  const auto time = [&](auto work) {
    const double start = thread_cpu_ms();
    work();
    longest = std::max(longest, thread_cpu_ms() - start);
  };
  while (state.KeepRunning()) {
    for (const auto& command : commands) {
      time([&] { client.is_answered(command); });
      while (client.is_waiting()) time([&] { engine->tick(); });
    }
    for (int i = 0; i < kLaterTicks; ++i) time([&] { engine->tick(); });
  }
  state.counters["longest_ms"] = longest;
}

void once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(hold, hset, kLargeHash, {{"BGSAVE"}, {"HSET", "k", "f", "v"}})->Apply(once);
BENCHMARK_CAPTURE(hold, expire, kLargeHash, {{"BGREWRITEAOF"}, {"EXPIRE", "k", "9"}})->Apply(once);
BENCHMARK_CAPTURE(hold, xadd, kPending, {{"BGSAVE"}, {"XADD", "k", "*", "f", "v"}})->Apply(once);
BENCHMARK_CAPTURE(hold, setbit, "call('SETRANGE', 'k', 3e8, 'x')",
                  {{"BGSAVE"}, {"SETBIT", "k", "1", "1"}})
    ->Apply(once);
BENCHMARK_CAPTURE(hold, hget, kDueFields, {{"HGET", "k", "f"}})->Apply(once);
BENCHMARK_CAPTURE(hold, flushall, "", {{"FLUSHALL", "ASYNC"}}, 1'000'000)->Apply(once);
BENCHMARK_CAPTURE(hold, unlink, std::string(kPending) + " call('XTRIM', 'k', 'MAXLEN', 0)",
                  {{"UNLINK", "k"}})
    ->Apply(once);

}  // namespace
}  // namespace inlay::detail
