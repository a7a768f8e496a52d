// Eight processes count, lock and work a queue in one folder, whose owner is killed again and
// again. INLAY_FOLDER_KILLS sets how often, and INLAY_FOLDER_SEED the seed.

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <random>

#include "inlay/recipes.hpp"
#include "server/api/store/folder.hpp"
#include "server/api/store/owner_record.hpp"
#include "tests/server/api/store/folder_fixture.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kWorkers = 8;
constexpr std::size_t kCapacity = 1 << 24;

WorkQueueOptions queue_options() {
  return {
      .group = "workers", .visibility_timeout = 200ms, .max_attempts = 1'000'000, .retention = 0s};
}

// What the processes have been told, in memory that they share and that starts as zeros.
struct Ledger {
  template <class T>
  using Table = std::array<std::atomic<T>, kCapacity>;

  std::atomic<bool> is_over;
  std::atomic<std::uint64_t> steps;
  std::atomic<std::int64_t> numbers, unknown_numbers, jobs, locks;
  Table<bool> is_given, is_pushed, is_done;

  // Leases outlast the test, so no second holder is ever right. A process that is killed while it
  // may have the lock therefore keeps it, and the others go on to the lock of the next round.
  std::atomic<std::size_t> round;
  std::array<std::atomic<bool>, kWorkers> may_have_lock;
  Table<bool> is_held;
  Table<std::int64_t> fencing_token;
};

void require(bool condition, const char* failure) {
  if (!condition) throw std::runtime_error(failure);
}

void count(const Store& store, Ledger& ledger) {
  try {
    const auto number = static_cast<std::size_t>(store.call("INCR", "n").integer());
    require(!ledger.is_given.at(number).exchange(true), "a number was given twice");
    ++ledger.numbers;
  } catch (const OutcomeUnknown&) {
    ++ledger.unknown_numbers;
  }
}

void hold_lock(const Store& store, Ledger& ledger, std::size_t worker) {
  const std::size_t round = ledger.round;
  Lock lock(store, "lock-" + std::to_string(round), {.lease = 24h});
  ledger.may_have_lock[worker] = true;
  if (lock.try_lock_for(2ms)) {
    require(!ledger.is_held.at(round).exchange(true), "a lock had two holders");
    const std::int64_t token = lock.fencing_token();
    require(ledger.fencing_token[round].exchange(token) < token, "a fencing token went back");
    require(lock.held(), "a lock was lost");
    ++ledger.locks;
    ledger.is_held[round] = false;
    require(lock.unlock(), "an unlock failed");
  }
  ledger.may_have_lock[worker] = false;
}

void push_job(WorkQueue& queue, Ledger& ledger) {
  const auto id = static_cast<std::size_t>(ledger.jobs++);
  queue.push(std::to_string(id));
  ledger.is_pushed.at(id) = true;
}

void work_on_job(WorkQueue& queue, Ledger& ledger) {
  const std::optional<Job> job = queue.take(2ms);
  if (!job) return;
  ledger.is_done.at(std::stoul(job->payload)) = true;
  queue.ack(*job);
}

void run_worker(const std::string& url, Ledger& ledger, std::size_t worker, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  // The AOF is rewritten often, so that some kills fall into a rewrite.
  const Store store = open(url, {.directives = {"auto-aof-rewrite-min-size 64kb"},
                                 .timeouts = {.connect_timeout = 60s, .call_timeout = 60s}});
  WorkQueue queue(store, "jobs", queue_options());
  for (; !ledger.is_over; ++ledger.steps) {
    switch (random() % 8) {
      case 0:
      case 1: hold_lock(store, ledger, worker); break;
      case 2: push_job(queue, ledger); break;
      case 3:
      case 4: work_on_job(queue, ledger); break;
      default: count(store, ledger);
    }
  }
}

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? std::stoull(text) : otherwise;
}

using KillTest = FolderTest;

TEST_F(KillTest, EightProcessesLoseAndRepeatNothingWhileOwnersAreKilled) {
  const std::uint64_t kills = setting("INLAY_FOLDER_KILLS", 25);
  const std::uint64_t seed = setting("INLAY_FOLDER_SEED", 1);
  SCOPED_TRACE("INLAY_FOLDER_SEED=" + std::to_string(seed));
  std::mt19937_64 random(seed);

  void* memory = ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::shared_ptr<void> mapping(memory, [](void* start) { ::munmap(start, sizeof(Ledger)); });
  Ledger& ledger = *static_cast<Ledger*>(memory);

  const detail::Folder folder(folder_);
  std::array<std::optional<ForkedProcess>, kWorkers> workers;
  const auto start = [&](std::size_t worker) {
    workers[worker].emplace(
        [&, own_seed = random()](const Line&) { run_worker(url_, ledger, worker, own_seed); });
  };
  const auto has_failed = [&] {
    return std::ranges::any_of(workers, [](auto& worker) { return worker->has_ended(); });
  };
  for (std::size_t worker = 0; worker < kWorkers; ++worker) start(worker);

  for (std::uint64_t kill = 0; kill < kills; ++kill) {
    // One owner in four is killed as soon as it has the lock, which is mostly while it loads.
    const std::uint64_t enough = ledger.steps + (random() % 4 == 0 ? 0 : 1 + random() % 200);
    std::size_t owner = kWorkers;
    ASSERT_TRUE(eventually([&] {
      if (has_failed()) return true;
      if (ledger.steps < enough) return false;
      std::optional<pid_t> holder = folder.lock_holder();
      if (!holder) {  // Only Linux can tell.
        if (const auto record = detail::OwnerRecord::open(folder.socket_path()))
          holder = record->pid();
      }
      for (owner = 0; owner < kWorkers && workers[owner]->pid() != holder;) ++owner;
      return owner < kWorkers;
    })) << "no progress after kill "
        << kill;
    ASSERT_FALSE(has_failed()) << "after kill " << kill;
    ASSERT_EQ(workers[owner]->kill(), 128 + SIGKILL);
    if (ledger.may_have_lock[owner].exchange(false)) ++ledger.round;
    start(owner);
  }
  ledger.is_over = true;
  for (auto& worker : workers) EXPECT_EQ(worker->wait(), 0);

  const Store store = open(url_);
  // A killed process may have been given a number that it did not get to write down.
  const std::int64_t counter = std::stoll(store.call("GET", "n").string());
  EXPECT_GE(counter, ledger.numbers);
  EXPECT_LE(counter, ledger.numbers + ledger.unknown_numbers + static_cast<std::int64_t>(kills));

  WorkQueue queue(store, "jobs", queue_options());
  for (std::size_t id = 0; std::cmp_less(id, ledger.jobs.load()); ++id) {
    ASSERT_TRUE(eventually([&] {
      if (!ledger.is_pushed[id] || ledger.is_done[id]) return true;
      work_on_job(queue, ledger);
      return false;
    })) << "job "
        << id << " was lost";
  }
  EXPECT_GT(ledger.locks, 0);
  EXPECT_GT(ledger.jobs, 0);
  std::cout << kills << " kills: " << ledger.numbers << " numbers and " << ledger.unknown_numbers
            << " unknown, " << ledger.locks << " locks, " << ledger.jobs << " jobs\n";
}

}  // namespace
}  // namespace inlay::test
