// What size does to a server: the cost of an item, and the longest that the command lock is held.

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

#include "bench/thread_cpu.hpp"
#include "inlay/server.hpp"
#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kMillion = 1'000'000;
constexpr std::int64_t kSixteenDigits = 1'000'000'000'000'000;

double resident_bytes() {
  double size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

class Subject {
 public:
  explicit Subject(benchmark::State& state) : state_(state) {}
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() { state_.counters["longest_ms"] = longest_ms_; }

  template <class Work>
  void time(Work&& work) {
    const double start = thread_cpu_ms();
    work();
    longest_ms_ = std::max(longest_ms_, thread_cpu_ms() - start);
  }

  // Runs the ticks that `cause` brings about here, in place of the loop, so that each is timed.
  template <class Cause>
  void time_ticks(Cause&& cause) {
    const detail::CommandScope scope(*engine);
    time(cause);
    while (engine->keyspace()[DbIndex{}].size() > 0 || engine->keyspace().may_have_garbage() ||
           engine->heap().has_surplus()) {
      time([&] { engine->tick(); });
    }
  }

  std::shared_ptr<Engine> engine = std::make_shared<Engine>(
      detail::standard_registry(), Config{.listen = false}, Services{.frozen_at = PreciseTime()});
  Client client = connect_locally(engine);

 private:
  benchmark::State& state_;
  double longest_ms_ = 0;
};

// Reading a thread's CPU time is a system call, so the adds are timed fifty together.
template <void (*add)(Client&, std::int64_t)>
void growth(benchmark::State& state) {
  constexpr std::int64_t kTogether = 50;
  Subject subject(state);
  const double before = resident_bytes();
  while (state.KeepRunningBatch(state.range())) {
    for (std::int64_t first = 0; first < state.range(); first += kTogether) {
      subject.time([&] {
        for (std::int64_t i = first; i < first + kTogether; ++i)
          add(subject.client, kSixteenDigits + i);
      });
    }
  }
  state.counters["bytes_per_item"] =
      (resident_bytes() - before) / static_cast<double>(state.range());
}

void key(Client& client, std::int64_t name) { client.call("SET", name, name); }
void scored_member(Client& client, std::int64_t name) {
  client.call("ZADD", "zset", static_cast<std::uint32_t>(name) * 2654435761U, name);
}

void expiry_of_a_million_keys(benchmark::State& state) {
  Subject subject(state);
  for (std::int64_t i = 0; i < kMillion; ++i) subject.client.call("SET", i, i, "PX", 1000);
  while (state.KeepRunning()) {
    subject.time_ticks([&] { subject.engine->clock().set(PreciseTime(Millis(2000))); });
  }
}

void unlink_of_a_million_members(benchmark::State& state) {
  Subject subject(state);
  for (std::int64_t i = 0; i < kMillion; ++i) scored_member(subject.client, kSixteenDigits + i);
  Database& database = subject.engine->keyspace()[DbIndex{}];
  while (state.KeepRunning()) {
    subject.time_ticks([&] {
      Slot slot = database.find("zset");
      database.erase(slot);
    });
  }
}

void idle_server(benchmark::State& state) {
  constexpr int kServers = 100;
  Server().connect().call("PING");  // So that the code's own pages are not counted.
  while (state.KeepRunning()) {
    const double before = resident_bytes();
    const std::vector<Server> servers(kServers);
    for (const Server& server : servers) server.connect().call("PING");
    state.counters["KiB_each"] = (resident_bytes() - before) / kServers / 1024;
  }
}

BENCHMARK(idle_server)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(growth<key>)->Arg(kMillion)->Arg(10 * kMillion)->Iterations(1);
BENCHMARK(growth<scored_member>)->Arg(kMillion)->Arg(10 * kMillion)->Iterations(1);
BENCHMARK(expiry_of_a_million_keys)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(unlink_of_a_million_members)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace inlay::detail
